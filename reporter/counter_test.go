package reporter

import (
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"
)

func TestNoIncrementIsLostToARaceWithAReport(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{Interval: time.Millisecond})
	shared := r.Counter("n", nil)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 20_000 {
				shared.Add(1)
				r.Counter("n", nil).Add(1)
				r.Add("n", nil, 1)
				if i%7 == 0 {
					r.handles.Drain()
				}
			}
		})
	}
	wg.Wait()
	must(t, r.shutdown(t.Context()))
	c.wantSums(map[string]string{"n": "240000"})
}

func TestAnIdleHandleIsNotKeptAndStillWorks(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{})
	kept, forgotten := r.Counter("kept", nil), r.Counter("forgotten", nil)
	forgotten.Add(1)
	kept.Add(1)
	ref := weak.Make(forgotten)
	runtime.GC()
	must(t, r.Sync(t.Context()))
	runtime.GC()
	if ref.Value() != nil || r.pending.len() != 0 {
		t.Error("an idle series still holds memory")
	}
	kept.Add(1)
	must(t, r.shutdown(t.Context()))
	c.wantSums(map[string]string{"kept": "2", "forgotten": "1"})
}

func TestSumsPastInt64LoseNothing(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{})
	large, small := r.Counter("large", nil), r.Counter("small", nil)
	for range 3 {
		r.Add("up", nil, math.MaxInt64)
		r.Add("down", nil, math.MinInt64)
		large.Add(math.MaxInt64)
	}
	for range 1<<23 + 1 {
		small.Add(1 << 40)
	}
	must(t, r.shutdown(t.Context()))
	c.wantSums(map[string]string{
		"up": "27670116110564327421", "large": "27670116110564327421",
		"down": "-27670116110564327424", "small": "9223373136366403584",
	})
}

func TestAddingToAKnownSeriesAllocatesNothing(t *testing.T) {
	r := newCluster(t, "a").reporter(Options{Interval: time.Hour, Window: 24 * time.Hour})
	path := tags{"path": "hdfs://nn1/warehouse/trips", "op": "read"}
	handle := r.Counter("n", path)
	if n := testing.AllocsPerRun(1000, func() {
		handle.Add(1)
		r.handles.Drain()
		r.Add("n", path, 1)
		r.ReportTimer("t", path, time.Second)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// meteredLog counts what is written to it, as a metered file does.
type meteredLog struct {
	bytes *Counter
	lines chan string
}

func (l *meteredLog) Write(line []byte) (int, error) {
	l.bytes.Add(int64(len(line)))
	l.lines <- string(line)
	return len(line), nil
}

func TestUseAfterCloseIsLoggedOnceEvenFromInsideTheLog(t *testing.T) {
	log := &meteredLog{lines: make(chan string, 8)}
	logger := slog.New(slog.NewTextHandler(log, nil))
	r := newCluster(t, "a").reporter(Options{Logger: logger})
	log.bytes = r.Counter("n", nil)
	must(t, r.shutdown(t.Context()))
	logger.Info("first")
	if lines := <-log.lines + <-log.lines; !strings.Contains(lines, "after Close") {
		t.Errorf("log is %q", lines)
	}
	r.Add("n", nil, 1)
	logger.Info("last")
	if line := <-log.lines; !strings.Contains(line, "last") {
		t.Errorf("log goes on with %q", line)
	}
}

func TestABurstPastThePendingLimitIsNotDropped(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{MaxPendingBytes: 50_000})
	want := map[string]string{}
	for i := range 20_000 {
		path := tags{"path": fmt.Sprint(i)}
		r.Add("n", path, 1)
		r.Counter("n", path).Add(2)
		want[seriesName("n", path)] = "3"
	}
	must(t, r.shutdown(t.Context()))
	c.wantSums(want)
}

func BenchmarkAdd(b *testing.B) {
	r, err := start(Options{ZooKeeper: "unused", Logger: slog.New(slog.DiscardHandler)},
		func(Options, *client) (directory, error) { return &cluster{}, nil })
	must(b, err)
	defer r.stop()
	path := tags{"path": "hdfs://nn1/warehouse/trips/day=2026-12-25", "op": "read"}
	b.Run("handle", func(b *testing.B) {
		for handle := r.Counter("fs.bytes", path); b.Loop(); {
			handle.Add(4096)
		}
	})
	b.Run("tags", func(b *testing.B) {
		for b.Loop() {
			r.Add("fs.bytes", path, 4096)
		}
	})
	b.Run("timer", func(b *testing.B) {
		for b.Loop() {
			r.ReportTimer("fs.latency_seconds", path, time.Millisecond)
		}
	})
}
