package api

import (
	"fmt"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// flow is 10 a second, in windows of a width.
func flow(from, to time.Time, width time.Duration) (events []wire.Event) {
	for at := from.Truncate(width); at.Before(to); at = at.Add(width) {
		e := counter("n", at, int64(10*width.Seconds()))
		e.WindowMS = width.Milliseconds()
		events = append(events, e)
	}
	return events
}

func (r *rig) setZone(zone, retention string) *time.Location {
	r.config.Store(must(config.Parse("test", fmt.Appendf(nil, "time_zone: %s\nretention: %s", zone, retention))))
	return r.config.Load().Location()
}

func (r *rig) stepsOf(params ...string) (steps []string) {
	for _, row := range r.ask("/v1/sum?name=n", params...).Rows {
		steps = append(steps, fmt.Sprint(row.Time.Format(time.RFC3339), " ", row.Value, " ", row.PerSecond))
	}
	return steps
}

func TestStepsOfDaysFollowTheCalendarInEveryTier(t *testing.T) {
	for _, c := range []struct{ zone, change string }{
		{"America/New_York", "2026-03-08"},    // 23 hours
		{"America/St_Johns", "2026-11-01"},    // 25 hours, and half an hour off
		{"Australia/Lord_Howe", "2026-04-05"}, // 24 and a half
		{"America/Santiago", "2026-09-06"},    // without a midnight
	} {
		t.Run(c.zone, func(t *testing.T) {
			r, change := newRig(t, ""), must(time.Parse(time.DateOnly, c.change))
			zone := r.setZone(c.zone, "{windows: 400d, hours: 400d}")
			midnight := func(n int) time.Time { return ask.StartOfDay(change.Year(), change.Month(), change.Day()+n, zone) }
			r.commit(flow(midnight(-2), midnight(4), 30*time.Minute)...)
			check := func(tier string) {
				for _, days := range []int{1, 2, 3} {
					var want []string
					for n := -2; n < 4; n += days {
						want = append(want, fmt.Sprint(midnight(n).Format(time.RFC3339), " ", 10*int(midnight(n+days).Sub(midnight(n)).Seconds()), " 10"))
					}
					for _, from := range []time.Time{midnight(-2), midnight(-2).Add(15 * time.Hour)} {
						got := r.stepsOf("from="+stamp(from), "to="+stamp(midnight(4)), fmt.Sprintf("step=%dd", days))
						r.equal(fmt.Sprintf("%d days over %s from %v", days, tier, from), got, want)
					}
				}
			}
			check("windows")
			r.setZone(c.zone, "{windows: 1h, hours: 400d}")
			r.rollUp("n", midnight(3), midnight(4), time.Hour)
			check("hours")
			r.setZone(c.zone, "{windows: 1h, hours: 1h}")
			r.rollUp("n", midnight(-2), midnight(4), 24*time.Hour)
			check("days")
		})
	}
}

func TestAStepDoesNotCutARowThatLiesAcrossMidnight(t *testing.T) {
	r := newRig(t, "")
	zone := r.setZone("Australia/Adelaide", "{windows: 400d, hours: 400d}")
	r.commit(flow(time.Date(2026, 9, 30, 0, 0, 0, 0, zone), time.Date(2026, 10, 8, 0, 0, 0, 0, zone), time.Hour)...)
	r.equal("windows of an hour", r.stepsOf("from=2026-10-03", "to=2026-10-05T23:00:00+10:30", "step=1d"),
		"[2026-10-02T23:30:00+09:30 864000 10 2026-10-03T23:30:00+09:30 828000 10 2026-10-04T23:30:00+10:30 864000 10]")
}
