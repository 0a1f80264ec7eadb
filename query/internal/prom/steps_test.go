package prom

import (
	"fmt"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func TestASteadyFlowHasASteadyRateWhenTheClocksChange(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	// Windows of an hour stand in for rolled-up hours, each of which would take a transaction.
	for retention, kept := range map[string]time.Duration{"{windows: 1h, hours: 1d}": day, "{windows: 400d, hours: 400d}": time.Hour} {
		r := newRig(t, "time_zone: America/New_York\nretention: "+retention)
		zone := r.opts.Config().Location()
		changes := []time.Time{time.Date(2026, 3, 8, 0, 0, 0, 0, zone), time.Date(2026, 11, 1, 0, 0, 0, 0, zone)}
		var events []wire.Event
		for _, change := range changes {
			for at := change.AddDate(0, 0, -4); at.Before(change.AddDate(0, 0, 3)); at = at.Add(time.Hour) {
				e := counter("n", at, 36_000)
				e.WindowMS = time.Hour.Milliseconds()
				events = append(events, e)
			}
		}
		r.commit(events...)
		r.rollUp("n", time.UnixMilli(events[len(events)-1].WindowStart), kept)
		for _, change := range changes {
			for _, start := range []time.Time{change.Add(-day), change.Truncate(day)} {
				for _, query := range []string{"rate(n[1d])", "rate(n[2d])"} {
					r.equal(fmt.Sprint(query, " by ", kept, " from ", start), r.over(start, start.Add(2*day), day, query), "{} 10 10 10")
				}
			}
			r.equal("an instant", r.at(change.AddDate(0, 0, 1), "rate(n[1d])"), "{} 10")
		}
	}
}
