package reporter

import (
	"maps"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/uber-go/tally/v4"
)

func (c *cluster) histogram(name string) map[bounds]int64 {
	h := map[bounds]int64{}
	for _, b := range c.batches() {
		for _, p := range b.Histograms {
			for _, k := range p.Buckets {
				if p.Name == name {
					h[bounds{*k.GT, k.LE}] += k.Count
				}
			}
		}
	}
	return h
}

func TestATallyScopeArrivesWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		r := c.reporter(Options{})
		scope, closer := tally.NewRootScope(tally.ScopeOptions{Prefix: "job", Reporter: r}, time.Second)
		if caps := scope.Capabilities(); !caps.Reporting() || !caps.Tagging() {
			t.Error("the scope lacks a capability")
		}
		for range 30 {
			scope.Tagged(tags{"path": "hdfs://nn/a b/é=1"}).Counter("bytes").Inc(10)
			time.Sleep(700 * time.Millisecond)
		}
		synctest.Wait() // a tick falls on this instant, and Tally's Close does not wait for one
		scope.Gauge("open").Update(3)
		scope.Gauge("nan").Update(math.NaN())
		scope.Gauge("inf").Update(math.Inf(1))
		scope.Timer("call").Record(time.Second)
		for _, v := range []float64{0, 5, 5, 99} {
			scope.Histogram("size", tally.ValueBuckets{1, 10}).RecordValue(v)
			scope.Histogram("wait", tally.DurationBuckets{time.Millisecond, 11180 * time.Microsecond}).RecordDuration(time.Duration(v) * time.Millisecond)
		}
		r.Add("beside_the_scope", nil, 1)
		must(t, closer.Close())

		c.wantSums(map[string]string{
			seriesName("job.bytes", tags{"path": "hdfs://nn/a b/é=1"}): "300", "beside_the_scope": "1", dropped("invalid"): "2",
		})
		gauges := map[string]float64{}
		for _, b := range c.batches() {
			for _, g := range b.Gauges {
				gauges[g.Name] = g.Value
			}
		}
		if !maps.Equal(gauges, map[string]float64{"job.open": 3}) {
			t.Errorf("gauges are %v, want job.open alone", gauges)
		}
		inf := math.Inf(1)
		for name, want := range map[string]map[bounds]int64{
			"job.size": {{-inf, 1}: 1, {1, 10}: 2, {10, inf}: 1},
			"job.wait": {{-inf, 0.001}: 1, {0.001, 0.01118}: 2, {0.01118, inf}: 1},
			"job.call": {{0.9576032806985737, 1}: 1},
		} {
			if got := c.histogram(name); !maps.Equal(got, want) {
				t.Errorf("%s has %v, want %v", name, got, want)
			}
		}
	})
}

func TestTallysCloserKeepsTheDeadlineAndSaysWhatIsLeft(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{0: 15 * time.Second, time.Second: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r := newCluster(t).reporter(Options{CloseTimeout: timeout})
			scope, closer := tally.NewRootScope(tally.ScopeOptions{Reporter: r}, time.Second)
			scope.Counter("n").Inc(1)
			began := time.Now()
			wantError(t, closer.Close(), "1 points not delivered")
			wantError(t, r.Close(), "1 points not delivered")
			if took := time.Since(began); took != want {
				t.Errorf("closing took %v, want %v", took, want)
			}
		})
	}
}

func TestATickThatOverlapsCloseIsDeliveredOrCounted(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{})
	const calls = 20_000
	var wg sync.WaitGroup
	running := make(chan struct{})
	wg.Go(func() {
		for i := range calls {
			r.ReportTimer("t", nil, time.Second)
			r.Flush()
			if i == 100 {
				close(running)
			}
		}
	})
	<-running
	_ = r.shutdown(t.Context()) // it names the late calls so far
	wg.Wait()
	if sent, late := c.histogram("t")[timerBucket(time.Second)], r.ledger.sync().total[droppedLate]; sent <= 100 || sent+late != calls {
		t.Errorf("%d delivered and %d counted as late, of %d", sent, late, calls)
	}
}

func TestTimerBucketsAreWithinTheStatedError(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	times := []time.Duration{1, time.Second / 2, time.Second, time.Second + 1, math.MaxInt64}
	for range 50_000 {
		times = append(times, 1+time.Duration(rng.Int64()>>rng.IntN(63)))
	}
	for _, d := range times {
		b, s := timerBucket(d), seconds(d)
		if s <= b.gt || s > b.le || math.Abs((b.gt+b.le)/2-s) > 0.025*s {
			t.Fatalf("%v is in %v", d, b)
		}
	}
	for _, d := range []time.Duration{0, -time.Second} {
		if b := timerBucket(d); b != (bounds{math.Inf(-1), 0}) {
			t.Errorf("%v is in %v", d, b)
		}
	}
}

func TestOddHistogramSamplesCostNothingElse(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{Interval: time.Hour})
	r.ReportHistogramValueSamples("h", nil, nil, 0, math.NaN(), 1)
	r.ReportHistogramValueSamples("h", nil, nil, 2, 1, 1)
	r.ReportHistogramValueSamples("h", nil, nil, 0, 1, -1)
	r.ReportHistogramValueSamples("h", nil, nil, 0, 1, math.MaxInt64)
	r.ReportHistogramValueSamples("h", nil, nil, 0, 1, 5)
	must(t, r.shutdown(t.Context()))
	c.wantSums(map[string]string{dropped("invalid"): "3"})
	if got := uint64(c.histogram("h")[bounds{0, 1}]); got != math.MaxInt64+5 {
		t.Errorf("count is %d", got)
	}
}
