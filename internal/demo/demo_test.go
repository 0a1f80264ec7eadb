package demo

import (
	"testing"
	"time"
)

// The whole demo is run in e2e/.

func TestHistoryHasNoGapAndNoStretchSpansMidnight(t *testing.T) {
	for _, start := range []time.Time{time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 1, 0, 41, 7, 5, time.UTC)} {
		reached := start
		for from, to := range (&simulation{start: start}).stretches() {
			if !to.Equal(reached) || !from.Before(to) || from.Day() != to.Add(-1).Day() {
				t.Fatalf("%v to %v comes before %v", from, to, reached)
			}
			reached = from
		}
		if start.Sub(reached) < historyDays*day {
			t.Errorf("the history starts at %v", reached)
		}
	}
}
