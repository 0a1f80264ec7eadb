package main

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Each measure ends by comparing the server's output with what it acknowledged.
func TestTinyTrials(t *testing.T) {
	binary, err := buildHicam(t.Context(), "", t.TempDir())
	must(t, err)
	flags := trialFlags{Hicam: binary, HicamArg: []string{"--flush-interval=200ms"}}

	t.Run("soak", func(t *testing.T) {
		t.Parallel()
		r, err := (&soakCmd{Duration: 1200 * time.Millisecond, Rate: 50, trialFlags: flags}).measure(t.Context())
		must(t, err)
		if !strings.Contains(r.report(), "| 1.2s | 30 | 1,500 |") || r.periods[0].mean(rssOf) < 1<<20 {
			t.Error(r.report())
		}
	})
	t.Run("crowd", func(t *testing.T) {
		t.Parallel()
		r, err := (&crowdCmd{Reporters: 30, Points: 20, Interval: 500 * time.Millisecond, Duration: 2 * time.Second, trialFlags: flags}).measure(t.Context())
		must(t, err)
		if r.connections < 30 || len(r.acks) == 0 {
			t.Error(r.report())
		}
	})
	for _, format := range []string{"json", "protobuf"} {
		t.Run("overload as "+format, func(t *testing.T) {
			t.Parallel()
			r, err := (&overloadCmd{Factor: 2, Duration: time.Second, Format: format, Series: 2000, trialFlags: flags}).measure(t.Context())
			must(t, err)
			if all := r.overloaded(); len(all.taken) == 0 || all.failed > 0 {
				t.Error(r.report(), all.failure)
			}
		})
	}
}

// failing returns the places of the claims that do not hold.
func failing(claims []claim) (places []int) {
	for i, c := range claims {
		if !c.holds {
			places = append(places, i)
		}
	}
	return places
}

func TestSoakTellsALeakFromACacheThatFills(t *testing.T) {
	for _, c := range []struct {
		rss, heap, ids [soakPeriods]float64
		want           []int
	}{
		{[...]float64{1, 50, 90, 100, 103, 104}, [...]float64{9, 9, 9, 9, 9, 8}, [...]float64{1, 2, 2, 2, 2, 2}, nil},
		{[...]float64{91, 94, 97, 100, 103, 106}, [...]float64{9, 9, 9, 9, 9, 9}, [...]float64{1, 2, 3, 4, 5, 6}, []int{0, 2}},
		{[...]float64{99, 99, 99, 99, 99, 99}, [...]float64{4, 5, 6, 7, 8, 9}, [...]float64{2, 2, 2, 2, 2, 2}, []int{1}},
	} {
		var r soakResult
		for i := range soakPeriods {
			r.periods = append(r.periods, period{{rss: c.rss[i], heap: c.heap[i], batchIDs: c.ids[i]}})
		}
		if got := failing(r.claims(5)); !slices.Equal(got, c.want) {
			t.Errorf("%v: claims %v fail", c, got)
		}
	}
}

func TestTotalsDiffer(t *testing.T) {
	acked := totals{"a": 1, "b": 2}
	must(t, totals{"a": 1, "b": 2}.differ(acked))
	for _, got := range []totals{{"a": 1}, {"a": 2, "b": 1}, {"a": 1, "b": 2, "c": 1}} {
		if got.differ(acked) == nil {
			t.Errorf("%v passes", got)
		}
	}
}

func TestOverloadClaimsFail(t *testing.T) {
	quick := func(n int) waits { return slices.Repeat(waits{time.Millisecond}, n) }
	for name, c := range map[string]struct {
		spoil func(*stage)
		want  []int
	}{
		"borne":         {func(*stage) {}, nil},
		"no answer":     {func(s *stage) { s.failed, s.failure = 1, errors.New("timeout") }, []int{0}},
		"slow refusals": {func(s *stage) { s.refused = slices.Repeat(waits{2 * time.Second}, 100) }, []int{1}},
		"collapse":      {func(s *stage) { s.taken = nil }, []int{2}},
		"memory grows":  {func(s *stage) { s.period[0].rss = 120 }, []int{3}},
	} {
		r := overloadResult{capacity: &stage{length: time.Second, answers: answers{taken: quick(100)}}, elapsed: 3 * time.Second}
		for i := range r.stages {
			r.stages[i] = &stage{period: period{{rss: 100}}, answers: answers{taken: quick(90), refused: quick(110)}}
		}
		c.spoil(r.stages[2])
		if got := failing(r.claims()); !slices.Equal(got, c.want) {
			t.Errorf("%s: claims %v fail", name, got)
		}
	}
}

func TestOnlyARefusalWithRetryAfterPasses(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, _ *http.Request) {
		n := requests.Add(1)
		if n <= 3 {
			res.Header().Set("Retry-After", "1")
		}
		res.WriteHeader([]int{429, 503, 500, 429, 200}[n-1])
	}))
	defer server.Close()
	f, err := newFlood(server.URL, 1000, "json")
	must(t, err)
	var s stage
	for range 5 {
		f.send(t.Context(), &s, time.Now())
	}
	if len(s.refused) != 2 || s.failed != 2 || len(s.taken) != 1 {
		t.Errorf("%+v", s.answers)
	}
}

func TestStopwatchTimesABatchFromItsFirstAttempt(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			res.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	watch := &stopwatch{Transport: new(http.Transport), unanswered: map[uint64]time.Time{}}
	for _, body := range []string{"refused at first", "taken", "refused at first"} {
		res, err := (&http.Client{Transport: watch}).Post(server.URL, "", bytes.NewReader([]byte(body)))
		must(t, err)
		must(t, res.Body.Close())
	}
	if a := watch.answered; watch.failures != 1 || len(a) != 2 || !a[1].sent.Before(a[0].sent) || a[1].wait < a[0].wait {
		t.Errorf("%d failures, and %v", watch.failures, a)
	}
}

func TestPercentile(t *testing.T) {
	var w waits
	for n := range time.Duration(200) {
		w = append(w, 200-n)
	}
	if got := (waits{w.percentile(50), w.percentile(99), w.percentile(100), w[:1].percentile(50)}); !slices.Equal(got, waits{100, 198, 200, 200}) {
		t.Error(got)
	}
}
