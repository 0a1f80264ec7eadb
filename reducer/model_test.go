package reducer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/wire"
)

// totals is the naive model: maps keyed by a series and its window, as JSON.
type totals struct {
	sums    map[string]*big.Int
	floats  map[string]float64
	members map[string]bool
}

func newTotals() *totals {
	return &totals{map[string]*big.Int{}, map[string]float64{}, map[string]bool{}}
}

func (m *totals) add(e wire.Event, members *bitmapagg.Set) {
	key := string(must(json.Marshal([]any{e.Kind, e.IDs, e.Name, e.WindowStart, e.WindowMS, e.Tags})))
	sum := func(key string, n int64) {
		m.sums[key] = new(big.Int).Add(cmp.Or(m.sums[key], new(big.Int)), big.NewInt(n))
	}
	switch e.Kind {
	case wire.KindCounter:
		sum(key, e.Value)
	case wire.KindGauge:
		if m.sums[key] != nil {
			e.Min, e.Max = min(e.Min, m.floats[key+"min"]), max(e.Max, m.floats[key+"max"])
		}
		m.floats[key+"min"], m.floats[key+"max"], m.floats[key+"sum"] = e.Min, e.Max, e.Sum+m.floats[key+"sum"]
		sum(key, e.Count)
	case wire.KindHistogram:
		for _, k := range e.Buckets {
			sum(key+string(must(json.Marshal(wire.Bucket{GT: k.GT, LE: k.LE}))), k.Count)
		}
	case wire.KindSet:
		for _, member := range listMembers(members) {
			m.members[key+member] = true
		}
	}
}

func listMembers(s *bitmapagg.Set) (list []string) {
	switch s.Type() {
	case bitmapagg.UUID:
		for id := range must(s.UUIDs()) {
			list = append(list, fmt.Sprint(id))
		}
	case bitmapagg.Integer:
		for id := range must(s.Integers()) {
			list = append(list, fmt.Sprint(id))
		}
	default:
		for id := range must(s.Hashes()) {
			list = append(list, fmt.Sprint(id))
		}
	}
	return list
}

func setOf(ids string, members ...string) *bitmapagg.Set {
	s := bitmapagg.New(must(bitmapagg.ParseIDType(ids)))
	must(0, s.AddAll(members))
	return s
}

// naiveRules turns a point, with the batch's tags merged in, into its outputs.
type naiveRules func(e wire.Event, emit func(name string, keep func(key string) bool), collect func(name, tag string, by ...string))

func except(keys ...string) func(string) bool {
	return func(key string) bool { return !slices.Contains(keys, key) }
}

func orDerived(tags map[string]string, key, value string) {
	if value = cmp.Or(tags[key], value); value != "" {
		tags[key] = value
	}
}

var partition = regexp.MustCompile(`(?s)(?:^(/)|^|/)[^/]*=.*`)

func naiveDefaults(e wire.Event, emit func(string, func(string) bool), _ func(string, string, ...string)) {
	emit(e.Name, except("container", "host"))
	if e.Name == "fs.bytes" {
		emit("fs.bytes_by_host", except("container", "path", "dataset"))
	}
}

const richConfig = `
rules:
  - {match: fs.calls, by: [owner, cross_zone, dataset]}
  - {match: fs.calls, as: calls_by_host, by: [app, host]}
  - {match: "fs.*", distinct: user, as: readers, by: [dataset]}
  - {match: "*s.calls", without: []}
  - {match: users, as: people, without: [op]}
zones:
  hosts: {"dca-*": dca, phx-1: phx}
  paths: {"hdfs://nn1": dca, "gs://": gcp}
owners:
  users: {etl: data}
  apps: {"ads-*": ads}
`

func naiveRich(e wire.Event, emit func(string, func(string) bool), collect func(string, string, ...string)) {
	tags := e.Tags
	orDerived(tags, "zone", map[string]string{"dca-1": "dca", "phx-1": "phx"}[tags["host"]])
	orDerived(tags, "owner", cmp.Or(map[string]string{"ads-7": "ads"}[tags["app"]], map[string]string{"etl": "data"}[tags["user"]]))
	if scheme, _, _ := strings.Cut(tags["path"], ":"); scheme != "" {
		data, compute := cmp.Or(map[string]string{"hdfs": "dca", "gs": "gcp"}[scheme], "unknown"), cmp.Or(tags["zone"], "unknown")
		link := cmp.Or(map[string][2]string{"read": {data, compute}, "write": {compute, data}}[tags["op"]], [2]string{"unknown", "unknown"})
		tags["src_zone"], tags["dst_zone"], tags["cross_zone"] = link[0], link[1], fmt.Sprint(link[0] != link[1])
		if slices.Contains(link[:], "unknown") {
			tags["cross_zone"] = "unknown"
		}
	}
	switch e.Name {
	case "fs.calls":
		emit(e.Name, func(key string) bool { return key == "owner" || key == "cross_zone" || key == "dataset" })
		emit("calls_by_host", func(key string) bool { return key == "app" || key == "host" })
		collect("readers", "user", "dataset")
	case "fs.bytes":
		naiveDefaults(e, emit, collect)
		collect("readers", "user", "dataset")
	case "users":
		emit("people", except("op"))
	}
}

func (m *totals) addBatch(b wire.Batch, rules naiveRules) {
	point := func(e wire.Event, members *bitmapagg.Set) {
		e.WindowStart, e.WindowMS = b.Time.Truncate(time.Minute).UnixMilli(), 60_000
		tags := map[string]string{}
		maps.Copy(tags, b.Tags)
		maps.Copy(tags, e.Tags)
		orDerived(tags, "dataset", partition.ReplaceAllString(tags["path"], "$1"))
		e.Tags = tags
		output := func(e wire.Event, name string, keep func(string) bool, members *bitmapagg.Set) {
			e.Name, e.Tags = name, maps.Clone(tags)
			maps.DeleteFunc(e.Tags, func(key, _ string) bool { return !keep(key) })
			m.add(e, members)
		}
		rules(e, func(name string, keep func(string) bool) { output(e, name, keep, members) }, func(name, tag string, by ...string) {
			if set := e; tags[tag] != "" {
				set.Kind, set.IDs = wire.KindSet, "hash64"
				output(set, name, func(key string) bool { return slices.Contains(by, key) }, setOf("hash64", tags[tag]))
			}
		})
	}
	for _, p := range b.Counters {
		point(wire.Event{Kind: wire.KindCounter, Name: p.Name, Tags: p.Tags, Value: p.Value}, nil)
	}
	for _, p := range b.Gauges {
		point(wire.Event{Kind: wire.KindGauge, Name: p.Name, Tags: p.Tags, Min: p.Value, Max: p.Value, Sum: p.Value, Count: 1}, nil)
	}
	for _, p := range b.Histograms {
		point(wire.Event{Kind: wire.KindHistogram, Name: p.Name, Tags: p.Tags, Buckets: p.Buckets}, nil)
	}
	for _, p := range b.Sets {
		ids := cmp.Or(p.IDs, "hash64")
		point(wire.Event{Kind: wire.KindSet, Name: p.Name, Tags: p.Tags, IDs: ids}, setOf(ids, p.Members...))
	}
}

func totalsOf(events []wire.Event) *totals {
	m := newTotals()
	for _, e := range events {
		var members *bitmapagg.Set
		if e.Kind == wire.KindSet {
			members = must(bitmapagg.Read(bytes.NewReader(e.Partial)))
		}
		m.add(e, members)
	}
	return m
}

// diff returns one difference, or "".
func (m *totals) diff(want *totals) string {
	return cmp.Or(diffMaps(m.sums, want.sums), diffMaps(m.floats, want.floats), diffMaps(m.members, want.members))
}

func diffMaps[V any](got, want map[string]V) string {
	for _, keys := range []map[string]V{got, want} {
		for key := range keys {
			if fmt.Sprint(got[key]) != fmt.Sprint(want[key]) {
				return fmt.Sprintf("%s: got %v, want %v", key, got[key], want[key])
			}
		}
	}
	return ""
}

func TestEventsAddUpToTheNaiveModelAndFitTheirSchemas(t *testing.T) {
	schemas := map[wire.Kind]*jsonschema.Schema{}
	for _, kind := range kinds {
		schemas[kind] = must(jsonschema.NewCompiler().Compile("../wire/schema/" + string(kind) + ".json"))
	}
	rng := rand.New(rand.NewPCG(2, 2))
	r, out := stepped(t, "")
	want := newTotals()
	for i := range 300 {
		// Reloads fall between and within flushes.
		yaml, naive := "", naiveDefaults
		if i/25%2 == 1 {
			yaml, naive = richConfig, naiveRich
		}
		r.SetRules(must(ParseRules("test", []byte(yaml))))
		b := batchtest.Random(rng, 30)
		if a := send(r, b).expect(t, 200, ""); a.Accepted != len(b.Counters)+len(b.Gauges)+len(b.Histograms)+len(b.Sets) {
			t.Fatalf("accepted %d of %+v", a.Accepted, b)
		}
		if want.addBatch(b, naive); i%60 == 59 {
			must(0, flush(r))
		}
	}
	events := out.events()
	if diff := totalsOf(events).diff(want); diff != "" || len(want.sums) < 1000 {
		t.Fatalf("of %d sums: %s", len(want.sums), diff)
	}
	for i, e := range events {
		if err := schemas[e.Kind].Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(out.lines[i])))); err != nil {
			t.Fatalf("%s: %v", out.lines[i], err)
		}
	}
}

// What the clients send: long runs that differ in path and op alone.
func TestRunsAcrossZonesAddUpToTheNaiveModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	// The distinct rule would send every point the general way.
	r, out := stepped(t, strings.Replace(richConfig, `"fs.*", distinct`, `none, distinct`, 1))
	want := newTotals()
	for i := range 120 {
		b := batchtest.Random(rng, i%3)
		ops := []int{2, 3, 2 * maxLinks}[rng.IntN(3)]
		name := []string{"fs.bytes", "fs.calls", "users"}[rng.IntN(3)]
		for range rng.IntN(2 * maxRun) {
			op := rng.IntN(ops)
			b.Counters = append(b.Counters, wire.Counter{Name: name, Value: rng.Int64N(1 << 30), Tags: map[string]string{
				"op":   cmp.Or(map[int]string{0: "read", 1: "write"}[op], fmt.Sprint("op", op)),
				"path": fmt.Sprintf("%s/t%d/day=%d", []string{"hdfs://nn1", "gs://lake", "s3://other"}[rng.IntN(3)], rng.IntN(3), rng.IntN(3)),
			}})
		}
		send(r, b).expect(t, 200, "")
		want.addBatch(b, func(e wire.Event, emit func(string, func(string) bool), _ func(string, string, ...string)) {
			naiveRich(e, emit, func(string, string, ...string) {})
		})
	}
	must(0, flush(r))
	if diff := totalsOf(out.events()).diff(want); diff != "" || len(r.folder.links.all) == 0 {
		t.Fatalf("with %d links in the last run: %s", len(r.folder.links.all), diff)
	}
}

func TestABatchWithMoreShapesThanAreCached(t *testing.T) {
	r, out := stepped(t, "")
	b := wire.Batch{Time: batchtest.Epoch}
	for i := range 3 * maxShapes {
		b.Counters = append(b.Counters, wire.Counter{Name: fmt.Sprint("n", i%(maxShapes+7)), Tags: map[string]string{"k": "v"}, Value: int64(i)})
	}
	send(r, b).expect(t, 200, "")
	must(0, flush(r))
	want := newTotals()
	want.addBatch(b, naiveDefaults)
	if diff := totalsOf(out.events()).diff(want); diff != "" || len(out.lines) != maxShapes+7 {
		t.Fatalf("%d events: %s", len(out.lines), diff)
	}
}
