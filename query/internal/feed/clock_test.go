package feed

import (
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func TestASilentReducerIsMissedAfterTheClocksAreSetBack(t *testing.T) {
	present := time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)
	ahead, r := present.Add(24*time.Hour), roster{}
	status := &wire.Status{Through: ahead.UnixMilli(), FlushIntervalMS: 5000, HoldLimitMS: time.Hour.Milliseconds()}
	r.hear(wire.Progress{Reducer: "a", Run: "run", Time: ahead.UnixMilli(), Status: status}, true, ahead)
	r.judge(ahead, time.Hour)

	// The reducer is killed, perhaps with batches that it has acknowledged.
	r.forgetFuture(present)
	for _, since := range []time.Duration{0, time.Minute} {
		if v := r.judge(present.Add(since), time.Hour); !v.through.IsZero() || len(v.awaited) != 1 {
			t.Fatalf("%v after the correction: %+v", since, v)
		}
	}
	v := r.judge(present.Add(2*time.Hour), time.Hour)
	if len(v.overdue) != 1 || v.overdue[0].From.After(present) || v.overdue[0].To.Before(present) {
		t.Errorf("past the hold limit: %+v", v)
	}
}
