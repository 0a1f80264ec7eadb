package sets

import (
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

var (
	benchMembers = flag.Int("members", 2_000_000, "members of today's set")
	benchFlush   = flag.Int("flush", 50_000, "members in one commit, a tenth of them new")
	benchFlushes = flag.Int("flushes", 60, "commits in the hour; the default flush interval makes 720")
	benchSeries  = flag.Int("series", 1, "series, among which the members are divided")
	benchIDs     = flag.String("ids", "hash64", "the id type")
)

// BenchmarkStore imports today's members, commits an hour of flushes on top, and asks. Run it with
// -benchtime=1x: it reports the median and the 99th percentile of its own repetitions.
func BenchmarkStore(b *testing.B) {
	ids, err := bitmapagg.ParseIDType(*benchIDs)
	r := newRig(b, ids, "2026-12-25T10:00:00Z")
	r.must(err)
	opts := r.options(b.TempDir())
	opts.MemoryBytes, opts.Logger = 0, slog.Default()
	r.Store, err = Open(opts)
	r.must(err)
	defer func() { r.must(r.Close()) }()

	files, handler := r.shardFiles(*benchMembers), r.ImportHandler(r.feed)
	start := time.Now()
	for shard, f := range files {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, fmt.Sprint("/?name=users&day=2026-12-25&tag=shard=", shard), f))
		if r.must(f.Close()); w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
	}
	b.ReportMetric(time.Since(start).Seconds(), "import-s")
	for st, changed := r.current(); st.Sets[setID{"users", ids}].loose(); st, changed = r.current() {
		<-changed
	}
	b.ReportMetric(time.Since(start).Seconds(), "ready-s")

	rng, members, today := rand.New(rand.NewPCG(1, 2)), *benchMembers, Selection{Name: "users"}
	var events []wire.Event
	measure(b, "commit", *benchFlushes, func() {
		r.setClock(r.now().Add(time.Hour / time.Duration(*benchFlushes)))
		flushed := span(members, members+*benchFlush/10)
		for len(flushed) < *benchFlush {
			flushed = append(flushed, rng.IntN(members))
		}
		members, events = members+*benchFlush/10, r.spread(flushed)
	}, func() { r.commit(events...) })

	count := func(q Question, want int) func() {
		return func() {
			a, err := r.Count(b.Context(), q)
			r.must(err)
			var sum uint64
			for _, row := range a.Rows {
				sum += row.Count
			}
			if short := want - int(sum); want > 0 && (short < 0 || short > 1) { // two hashes may collide
				b.Fatalf("got %d, want %d", sum, want)
			}
		}
	}
	nothing := func() {}
	measure(b, "count", 1000, nothing, count(Question{Selection: today}, members))
	measure(b, "count-quarter-by-tag", 1000, nothing, count(Question{Selection: r.over("2026-10-01", "2026-12-31"), By: []string{"shard"}}, members))
	measure(b, "online-5m", 1, nothing, count(Question{Selection: Selection{Name: "users", From: r.now().Add(-5 * time.Minute)}}, 0))
	contains := func(sel Selection, offset int, want func(n int) bool) func() {
		return func() {
			n := offset + rng.IntN(members)
			if m, err := r.Contains(b.Context(), sel, member(n)); err != nil || m.Contains != want(n) {
				b.Fatal(n, m, err)
			}
		}
	}
	measure(b, "contains", 2000, nothing, contains(today, 0, func(int) bool { return true }))
	measure(b, "contains-absent", 2000, nothing, contains(today, members, func(int) bool { return false }))
	today.Where = []ask.Matcher{{Tag: "shard", Op: ask.Equal, Value: "0"}}
	measure(b, "contains-where", 2000, nothing, contains(today, 0, func(n int) bool { return n%*benchSeries == 0 }))

	var heap runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&heap)
	b.ReportMetric(float64(heap.HeapAlloc)/(1<<20), "live-heap-MiB")
	b.ReportMetric(0, "ns/op")
}

func measure(b *testing.B, name string, times int, prepare, work func()) {
	took := make([]time.Duration, times)
	for i := range took {
		prepare()
		start := time.Now()
		work()
		took[i] = time.Since(start)
	}
	slices.Sort(took)
	if b.ReportMetric(took[times/2].Seconds()*1000, name+"-ms"); times > 1 {
		b.ReportMetric(took[times*99/100].Seconds()*1000, name+"-p99-ms")
	}
}

func (t *set) loose() bool {
	for _, sh := range t.Shelves {
		if sh.Loose {
			return true
		}
	}
	return false
}

// shardFiles returns a partial for each series, open at its start.
func (r *rig) shardFiles(members int) (files []*os.File) {
	dir := r.t.TempDir()
	for shard := range *benchSeries {
		s := bitmapagg.New(r.ids)
		for n := shard; n < members; n += *benchSeries {
			if err := s.Add(member(n)); err != nil {
				r.t.Fatal(err)
			}
		}
		f, err := os.CreateTemp(dir, "")
		r.must(err)
		_, err = s.WriteTo(io.NewOffsetWriter(f, 0))
		r.must(err)
		files = append(files, f)
	}
	return files
}

func (r *rig) spread(members []int) (events []wire.Event) {
	shards := make([][]int, *benchSeries)
	for _, n := range members {
		shards[n%len(shards)] = append(shards[n%len(shards)], n)
	}
	for i, members := range shards {
		events = append(events, r.event(r.now(), tags{"shard": fmt.Sprint(i)}, members))
	}
	return events
}
