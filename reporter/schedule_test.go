package reporter

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

// pointsPerEvent runs 50 containers that start at different times, and returns
// how many points a reducer that flushes every 5 s would merge into one event.
func pointsPerEvent(t *testing.T, tagsOf func(container int) tags) (ratio float64) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		rng := rand.New(rand.NewPCG(1, 2))
		var counters []*Counter
		for i := range 50 {
			time.Sleep(time.Duration(rng.Int64N(int64(3 * time.Second))))
			counters = append(counters, c.reporter(Options{Interval: time.Minute, Tags: tagsOf(i)}).Counter("n", nil))
		}
		for range 60 {
			for _, n := range counters {
				n.Add(1)
			}
			time.Sleep(3 * time.Second)
		}
		events := map[[2]int64]bool{}
		for _, b := range c.batches() {
			events[[2]int64{b.at.Unix() / 5, b.Time.Unix() / 60}] = true
		}
		ratio = float64(len(c.batches())) / float64(len(events))
	})
	return ratio
}

func TestContainersOfAnAppReportTogether(t *testing.T) {
	aligned := 0.0
	for app := range 4 {
		// A second of jitter straddles at most two flushes.
		ratio := pointsPerEvent(t, func(int) tags { return tags{"app": fmt.Sprint("application_", app)} })
		if aligned += ratio / 4; ratio < 25 {
			t.Errorf("%.1f points an event, want at least 25", ratio)
		}
	}
	free := pointsPerEvent(t, func(int) tags { return nil })
	t.Logf("points an event: %.1f aligned, %.1f free-running", aligned, free)
	if aligned < 5*free {
		t.Errorf("%.1f points an event aligned, against %.1f free-running", aligned, free)
	}
}

func TestAppsSpreadOverTheInterval(t *testing.T) {
	if ratio := pointsPerEvent(t, func(i int) tags { return tags{"app": fmt.Sprint(i)} }); ratio > 6 {
		t.Errorf("%.1f of 50 apps report within the same 5 s", ratio)
	}
}

func TestAnAppOnTheSeriesAloneStillAligns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b", "c")
		app := c.appAt("b")
		var reporters []*Reporter
		for range 10 {
			reporters = append(reporters, c.reporter(Options{Interval: time.Minute}))
		}
		for range 2 {
			for _, r := range reporters {
				r.Add("n", app, 1)
			}
			time.Sleep(2 * time.Minute)
		}
		b := c.batches()
		for _, p := range b {
			if p.home != "b" {
				t.Errorf("home is %s, want b", p.home)
			}
		}
		// Modulo the interval: the jitter may straddle the moment of the Add.
		for _, p := range b[10:] {
			if gap := p.at.Sub(b[10].at); gap > time.Second && gap < 59*time.Second {
				t.Errorf("second reports are %v apart", gap)
			}
		}
	})
}

func TestEachAmountIsBilledToItsOwnWindow(t *testing.T) {
	for _, tc := range []struct{ interval, window time.Duration }{
		{10 * time.Second, time.Minute}, {time.Minute, time.Minute}, {15 * time.Minute, time.Minute}, {17 * time.Second, 7 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, "a")
			r := c.reporter(Options{Interval: tc.interval, Window: tc.window})
			handle := r.Counter("n", nil)
			window := func(at time.Time) int64 { return at.UnixMilli() / tc.window.Milliseconds() }
			want, got := map[int64]int64{}, map[int64]int64{}
			time.Sleep(time.Millisecond)
			for range 2000 {
				handle.Add(1)
				r.Add("n", nil, 1000)
				want[window(time.Now())] += 1001
				time.Sleep(998 * time.Millisecond)
			}
			must(t, r.shutdown(t.Context()))
			for _, b := range c.batches() {
				got[window(b.Time)] += b.Counters[0].Value
			}
			if !maps.Equal(got, want) {
				t.Errorf("%+v: windows have\n%v\nwant\n%v", tc, got, want)
			}
		})
	}
}

func TestAPeriodIsStampedInsideItsWindowWhateverTheClockDoes(t *testing.T) {
	start := time.Date(2026, 1, 1, 10, 0, 20, 0, time.UTC)
	for jump, want := range map[time.Duration]time.Duration{
		10 * time.Second: 5 * time.Second,
		3 * time.Hour:    20 * time.Second,
		-3 * time.Hour:   20 * time.Second,
	} {
		a := newAccumulator(time.Minute, 1<<20, start)
		_, err := a.add([]byte("key"), sample{n: 1})
		must(t, err)
		if got := a.take(start.Add(jump))[0].middle(); !got.Equal(start.Add(want)) {
			t.Errorf("taken %v later, it is stamped %v", jump, got)
		}
	}
}
