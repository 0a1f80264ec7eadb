package reducer

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/wire"
)

type tags = map[string]string

// sendCounters sends a 1 for each of n series of one app.
func sendCounters(t *testing.T, r *Reducer, n int, series func(i int) (name string, _ tags)) {
	t.Helper()
	var all []wire.Counter
	for i := range n {
		name, tags := series(i)
		all = append(all, wire.Counter{Name: name, Tags: tags, Value: 1})
	}
	for part := range slices.Chunk(all, n/100) { // protobuf keeps no order within a batch
		send(r, wire.Batch{Time: batchtest.Epoch, Tags: tags{"app": "a", "host": "h"}, Counters: part}).expect(t, 200, "")
	}
}

func sumBy(events []wire.Event, name, key string) map[string]int64 {
	sums := map[string]int64{}
	for _, e := range events {
		if e.Name == name {
			sums[e.Tags[key]] += e.Value
		}
	}
	return sums
}

func TestPartitionsPastTheCapKeepTheirTableThroughACrash(t *testing.T) {
	t.Parallel()
	r, out := stepped(t, "")
	sendCounters(t, r, 120_000, func(i int) (string, tags) {
		return "fs.bytes", tags{"op": "read", "path": fmt.Sprint("hdfs://nn1/trips/part=", i)}
	})
	must(0, flush(must(open(r.opts))))
	events := out.events()
	if got := sumBy(events, "fs.bytes", "dataset"); !maps.Equal(got, map[string]int64{"hdfs://nn1/trips": 120_000}) {
		t.Errorf("by dataset: %v", got)
	}
	if got := sumBy(events, "fs.bytes_by_host", "host"); !maps.Equal(got, map[string]int64{"h": 120_000}) {
		t.Errorf("by host: %v", got)
	}
	if folded := sumBy(events, "fs.bytes", "path")["(other)"]; folded != 20_001 || len(events) != 100_001 {
		t.Errorf("%d paths are folded, in %d events", folded, len(events))
	}
}

func TestASetPastTheCapKeepsItsRegion(t *testing.T) {
	r, out := stepped(t, "max_series_per_app: 1000")
	b := wire.Batch{Tags: tags{"app": "a"}}
	for i := range 1200 {
		b.Sets = append(b.Sets, wire.Set{Name: "users", Tags: tags{"region": "eu", "shard": fmt.Sprint(i)}, Members: []string{fmt.Sprint(i)}})
	}
	send(r, b).expect(t, 200, "")
	must(0, flush(r))
	inEU := bitmapagg.New(bitmapagg.Hash64)
	for _, e := range out.events() {
		if e.Tags["region"] == "eu" {
			must(0, inEU.Merge(must(bitmapagg.Read(bytes.NewReader(e.Partial)))))
		}
	}
	if inEU.Count() != 1200 || len(out.lines) != 1001 {
		t.Fatalf("%d members in %d events", inEU.Count(), len(out.lines))
	}
}

func TestOnlyTagsWithManyValuesAreFolded(t *testing.T) {
	const points = 6000
	for name, c := range map[string]struct {
		rules      string
		tags       func(i int) tags // beside a region
		folded     []string
		mostEvents int
	}{
		"two ids":                      {"", func(i int) tags { return tags{"span": fmt.Sprint(i), "trace": fmt.Sprint(i)} }, []string{"span", "trace"}, 1003},
		"one of a product":             {"", func(i int) tags { return tags{"x": fmt.Sprint(i % 100), "y": fmt.Sprint(i / 100)} }, []string{"x"}, 1200},
		"tables without partitions":    {"", func(i int) tags { return tags{"path": fmt.Sprint("/t", i)} }, []string{"dataset", "path"}, 1003},
		"a few hundred tables":         {"", func(i int) tags { return tags{"path": fmt.Sprintf("/t%d/d=%d", i%300, i)} }, []string{"path"}, 1300},
		"under a rule that drops app":  {"rules: [{match: n, by: [region, task]}]", func(i int) tags { return tags{"task": fmt.Sprint(i)} }, []string{"task"}, 1003},
		"a billing tag, which is kept": {"", func(i int) tags { return tags{"user": fmt.Sprint(i)} }, nil, points},
		"one tag after another":        {"", func(i int) tags { return tags{fmt.Sprint("k", i/3000): fmt.Sprint(i)} }, []string{"k0", "k1"}, 1506},
		"one of twelve in each series": {"", func(i int) tags { return tags{fmt.Sprintf("k%x", i%12): fmt.Sprint(i)} },
			[]string{"k1", "k2", "k3", "k4", "k5", "k6", "k7", "k8", "k9", "ka", "kb"}, 2200},
	} {
		r, out := stepped(t, "max_series_per_app: 1000\n"+c.rules)
		sendCounters(t, r, points, func(i int) (string, tags) {
			all := c.tags(i)
			all["region"] = fmt.Sprint(i % 3)
			return "n", all
		})
		must(0, flush(r))
		events, folded := out.events(), map[string]bool{}
		for _, e := range events {
			for key, value := range e.Tags {
				if value == "(other)" {
					folded[key] = true
				}
			}
		}
		if got := slices.Sorted(maps.Keys(folded)); !slices.Equal(got, c.folded) || len(events) > c.mostEvents {
			t.Errorf("%s: folded %v, in %d events", name, got, len(events))
		}
		if got := sumBy(events, "n", "region"); !maps.Equal(got, map[string]int64{"0": points / 3, "1": points / 3, "2": points / 3}) {
			t.Errorf("%s: by region: %v", name, got)
		}
	}
}

func TestATableKeepsItsNameWhenLaterOnesLoseTheirs(t *testing.T) {
	r, out := stepped(t, "max_series_per_app: 100")
	sendCounters(t, r, 900, func(i int) (string, tags) {
		if i/300 == 1 {
			return "n", tags{"path": fmt.Sprint("/small", i)}
		}
		return "n", tags{"path": fmt.Sprint("/large/d=", i)}
	})
	must(0, flush(r))
	if got := sumBy(out.events(), "n", "dataset"); got["/large"] != 600 || got["(other)"] != 251 {
		t.Fatal(got)
	}
}

func TestAnAppThatInventsKeysKeepsItsBill(t *testing.T) {
	r, out := stepped(t, "max_series_per_app: 100")
	sendCounters(t, r, 1000, func(i int) (string, tags) { return "fs.bytes", tags{"user": "u", fmt.Sprint("key", i): "v"} })
	must(0, flush(r))
	events := out.events()
	if len(events) != 102 || sumBy(events, "fs.bytes", "user")["u"] != 1000 ||
		sumBy(events, "fs.bytes", "path")["(other)"] != 950 || sumBy(events, "fs.bytes_by_host", "host")["(other)"] != 950 {
		t.Fatal(out.text())
	}
}
