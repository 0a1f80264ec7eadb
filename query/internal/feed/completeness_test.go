package feed

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

func wantComplete(t *testing.T, s ask.Feed) {
	t.Helper()
	if s.CatchingUp || s.Stalled || len(s.Gaps)+len(s.Unknown) > 0 || time.Since(s.AsOf) > 3*time.Second {
		t.Fatalf("not complete at %v: %+v", time.Now(), s)
	}
}

func wantAwaited(t *testing.T, s ask.Feed, phrase string) {
	t.Helper()
	if !s.Stalled || !strings.Contains(s.Waiting(), phrase) || len(s.Gaps) > 0 {
		t.Fatalf("want a stall because %q: %+v", phrase, s)
	}
}

func TestTheFeedKeepsItsPromiseThroughAnyFaults(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				random, w := rand.New(rand.NewPCG(seed, 1)), newWorld(t)
				reducers := []*naiveReducer{w.reducer("a"), w.reducer("b"), w.reducer("c")}
				downUntil := map[*naiveReducer]time.Time{}
				for range 700 {
					time.Sleep(time.Duration(1+random.IntN(700)) * time.Millisecond)
					w.state()
					r, other := reducers[random.IntN(3)], reducers[random.IntN(3)]
					switch step := random.IntN(100); {
					case time.Now().Before(downUntil[r]):
					case step < 15:
						r.take(&r.counted, time.Duration(random.IntN(50))*time.Minute)
					case step < 22:
						r.take(&r.held, time.Duration(random.IntN(50))*time.Minute)
					case step < 37 && time.Now().After(downUntil[other]):
						r.handOver(other)
					case step < 52:
						r.deliver()
					case step < 93:
						r.state(false)
					case step < 94:
						downUntil[r] = time.Now().Add(time.Duration(random.IntN(200)) * time.Second)
					case step < 95:
						w.start()
					case step < 96 && seed%2 == 0:
						w.change(func() { w.expired = len(w.events) })
					default:
						w.change(func() { w.throttled = random.IntN(3) == 0 })
					}
				}
				w.change(func() { w.throttled = false })
				for _, r := range reducers {
					r.handOver(reducers[0])
				}
				end := w.run(30*time.Second, reducers...)
				if seed%2 == 0 {
					end.Gaps = nil // state has checked that they cover what expired
				}
				wantComplete(t, end)
			})
		})
	}
}

func TestAReducerIsNamedThenAGapThenForgiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		a, b := w.reducer("a"), w.reducer("b")
		wantComplete(t, w.run(5*time.Second, a, b))
		a.take(&a.counted, 0)
		wantAwaited(t, w.run(20*time.Second, b), "reducer a has been silent since 2000-01-01T00:00:04Z")

		// Neither a restart nor the loss of the records makes it forget.
		w.stop()
		w.records = nil
		w.start()
		wantAwaited(t, w.run(5*time.Second, b), "reducer a has been silent")

		for range 2 {
			s := w.run(2*time.Minute, b)
			if s.Stalled || time.Since(s.AsOf) > 3*time.Second || len(s.Gaps) != 1 || !strings.Contains(s.Gaps[0].Detail, "past the hold limit") {
				t.Fatalf("past the hold limit: %+v", s)
			}
			w.start()
		}
		wantComplete(t, w.run(5*time.Second, a, b))

		a.state(true)
		wantComplete(t, w.run(5*time.Minute, b))
	})
}

func TestAnswersWaitForWhatIsHeldOrUndelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		holder, home := w.reducer("holder"), w.reducer("home")
		holder.take(&holder.held, 0)
		wantAwaited(t, w.run(3*time.Second, holder, home), "reducer holder holds batches for other")

		// The holder is gone for good once it has handed over, but the home cannot deliver.
		holder.handOver(home)
		holder.state(true)
		for range 20 {
			home.state(false)
			w.run(time.Second)
		}
		wantAwaited(t, w.state(), "reducer home has not delivered what it acknowledged since")
		wantComplete(t, w.run(3*time.Second, home))
	})
}

func TestAGapIsInTheWindowsOfTheMissingEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.reducer("a")
		r.take(&r.counted, 0)
		w.run(5*time.Second, r)
		w.stop()
		r.take(&r.counted, 3*time.Hour)
		r.take(&r.counted, 3*time.Hour)
		r.deliver()
		w.expired = len(w.events)
		for range 2 {
			w.start()
			s, window := w.run(5*time.Second, r), w.batches[1].window
			if len(s.Gaps) != 1 || !s.Gaps[0].From.Equal(window) || !s.Gaps[0].To.Equal(window.Add(time.Minute)) || !strings.HasPrefix(s.Gaps[0].Detail, "2 of the events from reducer a") {
				t.Fatalf("want a gap of one window at %v: %+v", window, s)
			}
		}
		// Someone copies the events back.
		w.change(func() { w.events = append(w.events, w.events[1:3]...) })
		wantComplete(t, w.run(3*time.Second, r))
	})
}

func TestLostOffsetsStayAGapUnlessTheRecordsAccountForThem(t *testing.T) {
	for _, recordsLost := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			r := w.reducer("a")
			w.run(5*time.Second, r)
			w.stop()
			if recordsLost {
				w.records = nil
			}
			w.start()
			w.feed.mu.Lock()
			w.feed.account.addOffsets(&sink.GapError{Before: time.Now()}, time.Now())
			w.feed.mu.Unlock()
			if s := w.run(5*time.Second, r); (len(s.Gaps) == 1) != recordsLost {
				t.Fatalf("with the records lost: %v; %+v", recordsLost, s)
			}
		})
	}
}

func TestAThrottledFeedIsNotCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.reducer("a")
		w.run(5*time.Second, r)
		w.change(func() { w.throttled = true })
		r.take(&r.counted, 0)
		w.start()
		if s := w.run(20*time.Second, r); !s.CatchingUp || !s.Stalled || len(s.Gaps) > 0 {
			t.Fatalf("%+v", s)
		}
		w.change(func() { w.throttled = false })
		wantComplete(t, w.run(3*time.Second, r))
	})
}

func TestCompletenessIsUnknownWithoutRecords(t *testing.T) {
	for detail, spoil := range map[string]func(*world){
		"may not read":             func(w *world) { w.change(func() { w.denied = true }) },
		"reducer mute was running": func(w *world) { w.change(func() { w.listed = []string{"mute"} }) },
		"came with no progress": func(w *world) {
			mute := &naiveReducer{world: w, id: "mute"}
			mute.take(&mute.counted, 0)
			mute.deliver()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			r := w.reducer("a")
			w.run(3*time.Second, r)
			spoil(w)
			for range 2 {
				s := w.run(20*time.Second, r)
				if s.Stalled || len(s.Unknown) != 1 || !strings.Contains(s.Unknown[0].Detail, detail) || time.Since(s.AsOf) > 3*time.Second {
					t.Fatalf("want a doubt with %q: %+v", detail, s)
				}
				w.start()
			}
			w.change(func() { w.denied = false })
			wantComplete(t, w.run(40*time.Second, r, w.reducer("mute")))
		})
	}
}

func TestAReducerThatReturnsWithoutRecordsIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.reducer("a")
		w.change(func() { w.listed = []string{"a"} })
		w.run(2*time.Second, r)
		r.state(true)
		wantComplete(t, w.run(5*time.Second)) // ZooKeeper is late
		w.change(func() { w.listed = nil })
		wantComplete(t, w.run(time.Minute))
		w.change(func() { w.listed = []string{"a"} })
		r.take(&r.counted, 0)
		if s := w.run(3 * time.Second); len(s.Unknown) != 1 {
			t.Fatalf("%+v", s)
		}
	})
}

func TestAReducersFastClockVouchesForNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := &naiveReducer{world: w, id: "a", holdLimit: time.Hour, ahead: 2 * time.Second}
		wantComplete(t, w.run(5*time.Second, r))
		r.ahead = 24 * time.Hour
		wantAwaited(t, w.run(20*time.Second, r), "has a clock that is 24h0m0s ahead")
		r.take(&r.counted, 0)
		wantAwaited(t, w.run(20*time.Second), "silent")
		w.stop()
		w.store = &batchStore{has: map[int64]bool{}} // a new process finds only records from the future
		w.start()
		if s := w.run(20 * time.Second); !s.AsOf.IsZero() || !s.Stalled {
			t.Fatalf("%+v", s)
		}
	})
}

func TestADoubtLastsUntilAnswersGoByTheRecordThatEndsIt(t *testing.T) {
	for name, silence := range map[string]func(*world, *naiveReducer){
		"unheard":   func(w *world, _ *naiveReducer) { w.change(func() { w.listed = []string{"a"} }) },
		"lingering": func(w *world, r *naiveReducer) { w.change(func() { w.listed = []string{"a"} }); r.state(true) },
		"denied":    func(w *world, _ *naiveReducer) { w.change(func() { w.denied = true }) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				r := &naiveReducer{world: w, id: "a", holdLimit: time.Hour}
				silence(w, r)
				w.run(28 * time.Second)
				r.take(&r.counted, 0)
				w.run(time.Second)

				w.change(func() { w.denied, w.throttled = false, true })
				r.state(false)
				w.run(10 * time.Second)
				w.change(func() { w.throttled = false })
				wantComplete(t, w.run(5*time.Second, r))
			})
		})
	}
}

func TestAnOutageIsNotTakenForAClockThatWasSetBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.reducer("a")
		w.run(3*time.Second, r)
		w.change(func() { w.cutOff = true })
		w.run(3*time.Minute, r)
		lastRecord := time.Now().Add(-time.Second)
		w.change(func() { w.cutOff = false })
		if s := w.run(3 * time.Second); s.Stalled || len(s.Gaps) > 0 || !s.AsOf.Equal(lastRecord) {
			t.Errorf("after the outage: %+v", s)
		}
		if s := w.run(3 * time.Minute); len(s.Gaps) != 1 || !s.Gaps[0].From.Equal(lastRecord.Add(-lateness)) {
			t.Errorf("once the reducer is overdue: %+v", s)
		}
	})
}

func TestAnEventOfAnImpossibleTimeStopsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.reducer("a")
		w.change(func() {
			w.events = append(w.events, wire.Event{ID: "stranger-0", Value: -1, WindowStart: time.Now().UnixMicro(), WindowMS: 60_000})
		})
		r.take(&r.counted, 0)
		wantComplete(t, w.run(5*time.Second, r))
	})
}

func TestAReducerThatRestartsWithTheFeedIsNoticedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		r := w.reducer("a")
		w.change(func() { w.listed = []string{"a"} })
		w.run(2*time.Second, r)
		r.state(true)
		w.start()
		r.take(&r.counted, 0)
		if s := w.run(3 * time.Second); len(s.Unknown) != 1 {
			t.Fatalf("%+v", s)
		}
		wantComplete(t, w.run(3*time.Second, r))
	})
}

func TestAReducersGapLastsUntilAnswersGoByItAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		a, b := &naiveReducer{world: w, id: "a", holdLimit: time.Minute, ahead: 24 * time.Hour}, w.reducer("b")
		w.run(3*time.Second, a, b)
		a.take(&a.counted, 0)
		if s := w.run(2*time.Minute, b); len(s.Gaps) != 1 || s.Stalled {
			t.Fatalf("past the hold limit: %+v", s)
		}
		a.holdLimit = time.Hour
		a.state(false) // it is back, and its clock keeps it from saying how far it is
		if s := w.run(3*time.Second, b); len(s.Gaps) != 1 || !s.Stalled {
			t.Fatalf("with the reducer back: %+v", s)
		}
		a.ahead = 0
		wantComplete(t, w.run(5*time.Second, a, b))
	})
}
