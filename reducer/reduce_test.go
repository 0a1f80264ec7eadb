package reducer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/wire"
)

// counters makes a batch from lines of "name key=value,... value".
func counters(lines string) wire.Batch {
	b := wire.Batch{Time: batchtest.Epoch}
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		c := wire.Counter{Tags: map[string]string{}}
		var tags string
		must(fmt.Sscan(line, &c.Name, &tags, &c.Value))
		for tag := range strings.SplitSeq(tags, ",") {
			key, value, _ := strings.Cut(tag, "=")
			c.Tags[key] = value
		}
		b.Counters = append(b.Counters, c)
	}
	return b
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct{ yaml, in, out string }{
		"defaults": {"", `
fs.bytes app=a,container=1,host=h,path=/t/day=1/h=2 9007199254740992
fs.bytes app=a,container=2,host=h,path=/t/day=1/h=2 1
fs.calls app=a,container=2,host=h,path=/t/,dataset=mine 1`, `
fs.bytes app=a,dataset=/t,path=/t/day=1/h=2 9007199254740993
fs.bytes_by_host app=a,host=h 9007199254740993
fs.calls app=a,dataset=mine,path=/t/ 1`},

		"a sum past int64 becomes two events": {"", `
n k=up 9223372036854775807
n k=up 1
n k=down -9223372036854775808
n k=down -1`, `
n k=up 9223372036854775807
n k=down -9223372036854775808
n k=up 1
n k=down -1`},

		"a rule that drops app merges apps": {"rules: [{match: n, by: [user], as: m}]", `
n app=a,user=u 1
n app=b,user=u 2`, `
m user=u 3`},

		"zones": {`{rules: [{match: n, by: [src_zone, dst_zone, cross_zone]}], zones: {hosts: {h: dca}, paths: {"gs://": gcp}}}`, `
n host=h,op=read,path=gs://b 1
n host=h,op=write,path=gs://b 2
n host=h,zone=gcp,op=read,path=gs://b 3
n host=h,op=read,path=s3://b 4
n host=h,op=read,path=s3://b,src_zone=dca 5`, `
n cross_zone=true,dst_zone=dca,src_zone=gcp 1
n cross_zone=true,dst_zone=gcp,src_zone=dca 2
n cross_zone=false,dst_zone=gcp,src_zone=gcp 3
n cross_zone=unknown,dst_zone=dca,src_zone=unknown 4
n cross_zone=false,dst_zone=dca,src_zone=dca 5`},

		"past its cap, an app keeps its bill and other apps stay exact": {"max_series_per_app: 2", `
n app=a,user=u,op=read,zone=z,path=/1 1
n app=a,user=u,op=read,zone=z,path=/2 2
n app=a,user=u,op=read,zone=z,path=/3,task=9 4
n app=a,user=u,op=read,zone=z,path=/4 8
n app=a,user=u,op=write,zone=z,path=/1 16
n app=a,user=u,op=read,zone=z,path=/1 32
n app=b,path=/3 64`, `
n app=a,dataset=/1,op=read,path=/1,user=u,zone=z 33
n app=a,dataset=/2,op=read,path=/2,user=u,zone=z 2
n app=a,dataset=(other),op=read,path=(other),task=9,user=u,zone=z 4
n app=a,dataset=(other),op=read,path=(other),user=u,zone=z 8
n app=a,dataset=(other),op=write,path=(other),user=u,zone=z 16
n app=b,dataset=/3,path=/3 64`},

		"an output without the folded tag stays exact": {"max_series_per_app: 1", `
fs.bytes app=a,host=h,path=/t/d=1 1
fs.bytes app=a,host=h,path=/t/d=2 2`, `
fs.bytes app=a,dataset=/t,path=/t/d=1 1
fs.bytes_by_host app=a,host=h 3
fs.bytes app=a,dataset=/t,path=(other) 2`},

		"the cap follows the sender where a rule drops app": {"{max_series_per_app: 1, rules: [{match: n, by: [path]}]}", `
n app=a,path=/1 1
n app=a,path=/2 2
n app=b,path=/3 4`, `
n path=/1 1
n path=(other) 2
n path=/3 4`},
	} {
		r, out := stepped(t, c.yaml)
		post(r, must(json.Marshal(counters(c.in)))).expect(t, 200, "")
		must(0, flush(r))
		if got := strings.TrimSpace(out.text()); got != strings.TrimSpace(c.out) {
			t.Errorf("%s: got\n%s\nwant%s", name, got, c.out)
		}
	}
}

func TestATagIsTheSameOnTheBatchAndOnThePoint(t *testing.T) {
	r, out := stepped(t, "")
	post(r, `{"time":"2020-01-01T00:00:59.999Z","tags":{"app":"a","user":"u"},"counters":[{"name":"n","value":1,"tags":{"user":""}}]}`).expect(t, 200, "")
	post(r, `{"time":"2020-01-01T01:00:00+01:00","tags":{"app":"b"},"counters":[{"name":"n","value":2,"tags":{"user":"u","app":"a"}}]}`).expect(t, 200, "")
	must(0, flush(r))
	if got := out.text(); got != "n app=a,user=u 3\n" || out.events()[0].WindowStart != 1577836800000 {
		t.Fatal(out.lines)
	}
}

func TestALongRunStopsExactlyAtTheCap(t *testing.T) {
	r, out := stepped(t, "max_series_per_app: 700")
	b := wire.Batch{Tags: map[string]string{"app": "a"}}
	for i := range 2000 {
		b.Counters = append(b.Counters, wire.Counter{Name: "n", Tags: map[string]string{"path": fmt.Sprintf("/%d/day=%d", i%1000/7, i%1000)}, Value: 1})
	}
	send(r, b).expect(t, 200, "")
	must(0, flush(r))
	for i, e := range out.events() {
		want := fmt.Sprintf("map[app:a dataset:/%d path:/%[1]d/day=%d] 2", i/7, i)
		if i >= 700 {
			// The other 300 paths are seven to a dataset, but for the last six.
			want = fmt.Sprintf("map[app:a dataset:/%d path:(other)] %d", i-600, 2*min(7, 1000-7*(i-600)))
		}
		if got := fmt.Sprint(e.Tags, e.Value); got != want || len(out.lines) != 743 {
			t.Fatalf("event %d of %d: got %s, want %s", i, len(out.lines), got, want)
		}
	}
}

func TestAnAppPastItsCapTakesNoMoreMemory(t *testing.T) {
	r, _ := stepped(t, "max_series_per_app: 10")
	var settled int64
	for i := range 2000 {
		send(r, counters(fmt.Sprintf("name app=a,path=/%d,key%[1]d=v 1", i))).expect(t, 200, "")
		if i == 20 {
			settled = r.live.bytes()
		}
	}
	if r.live.bytes() != settled {
		t.Fatalf("grew from %d to %d bytes", settled, r.live.bytes())
	}
}

func TestPinnedIDTypes(t *testing.T) {
	r, out := stepped(t, "sets: {users: integer}")
	var partial bytes.Buffer
	must(setOf("uuid", "123e4567-e89b-12d3-a456-426614174000").WriteTo(&partial))
	post(r, `{"sets":[{"name":"users","ids":"uuid"}]}`).expect(t, 400, "sets[0].ids: the configuration pins this set to integer, not uuid")
	post(r, `{"sets":[{"name":"x"},{"name":"users","members":[1,"ana"]}]}`).expect(t, 400, "sets[1].members[1]: ")
	send(r, wire.Batch{Sets: []wire.Set{{Name: "users", Partial: partial.Bytes()}}}).expect(t, 400, "sets[0].partial: it holds uuid ids")
	send(r, wire.Batch{Sets: []wire.Set{{Name: "x", Partial: partial.Bytes()[:9]}}}).expect(t, 400, "sets[0].partial: ")
	post(r, `{"sets":[{"name":"users","members":[123,"123",7]},{"name":"free","members":["ana"]}]}`).expect(t, 200, "")

	// What was acknowledged keeps its type, whatever is pinned after a crash.
	opts := r.opts
	opts.Rules = must(ParseRules("test", []byte("sets: {users: uuid, free: integer}")))
	must(0, flush(must(open(opts))))
	var got []string
	for _, e := range out.events() {
		got = append(got, fmt.Sprintf("%s %s %d", e.Name, e.IDs, must(bitmapagg.Read(bytes.NewReader(e.Partial))).Count()))
	}
	if fmt.Sprint(got) != "[users integer 2 free hash64 1]" {
		t.Fatal(got)
	}
}

// The sink checks each event's size.
func TestTheLargestSeriesStillFitKafkasLimit(t *testing.T) {
	r, out := stepped(t, "")
	b := wire.Batch{Time: batchtest.Epoch, Tags: map[string]string{"path": strings.Repeat("\x01", 4092)}}
	for i := range 15 {
		b.Tags[fmt.Sprint(i)] = strings.Repeat("\x01", 4094)
	}
	set := wire.Set{Name: "s"}
	for i := range 100_000 {
		set.Members = append(set.Members, fmt.Sprint(i))
	}
	b.Sets = []wire.Set{set}
	for i := range 3 {
		h := wire.Histogram{Name: "h"}
		for j := range wire.MaxBuckets {
			bound := -math.Pi * 1e-200 * float64(1+i*wire.MaxBuckets+j)
			h.Buckets = append(h.Buckets, wire.Bucket{GT: new(2 * bound), LE: bound, Count: math.MaxInt64})
		}
		b.Histograms = append(b.Histograms, h)
	}
	send(r, b).expect(t, 200, "")
	must(0, flush(r))
	var members uint64
	var buckets int
	for _, e := range out.events() {
		if buckets += len(e.Buckets); e.Kind == wire.KindSet {
			members += must(bitmapagg.Read(bytes.NewReader(e.Partial))).Count()
		}
	}
	if members != 100_000 || buckets != 3*wire.MaxBuckets || len(out.lines) < 6 {
		t.Fatalf("%d members and %d buckets in %d events", members, buckets, len(out.lines))
	}
}

func TestAGaugesSumStaysFinite(t *testing.T) {
	r, out := stepped(t, "")
	post(r, `{"gauges":[{"name":"g","value":1.5e308},{"name":"g","value":1.5e308}]}`).expect(t, 200, "")
	must(0, flush(r))
	if e := out.events(); len(e) != 2 || e[0].Sum != 1.5e308 || e[1].Count != 1 {
		t.Fatal(out.lines)
	}
}

func TestReducingAllocatesNothingPerPoint(t *testing.T) {
	r, _ := stepped(t, "{zones: {hosts: {h: dca}}, owners: {users: {u: o}}}")
	in := wire.Batch{Tags: map[string]string{"app": "a", "host": "h", "user": "u"}}
	for i := range 1000 {
		in.Counters = append(in.Counters, wire.Counter{Name: "fs.bytes", Tags: map[string]string{"op": "read", "path": fmt.Sprint("/t/d=", i)}})
	}
	var b batch
	must(0, b.DecodeProto(in.AppendProto(nil)))
	if n := testing.AllocsPerRun(5, func() { r.count(&b, 1) }); n > 5 {
		t.Fatalf("%v allocations", n)
	}
}

func TestNilRulesAreTheDefaults(t *testing.T) {
	r, out := stepped(t, "rules: [{match: n, as: m}]")
	r.SetRules(nil)
	post(r, `{"tags": {"app": "a", "host": "h"}, "counters": [{"name": "n", "value": 1}]}`).expect(t, 200, "")
	must(0, flush(r))
	if got := out.text(); got != "n app=a 1\n" {
		t.Errorf("got %q", got)
	}
}
