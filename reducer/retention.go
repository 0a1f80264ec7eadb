package reducer

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/config"
)

// A batch's time may be this far ahead of the clock.
const maxAhead = time.Hour

// RetentionPolicy says what becomes of a batch that is dated past the retention in the
// configuration, so that HiCam's stores would delete it.
type RetentionPolicy int

const (
	// IgnoreRetention takes the batch like any other.
	IgnoreRetention RetentionPolicy = iota
	// WarnPastRetention takes it with a warning in the reply.
	WarnPastRetention
	// RefusePastRetention is for a reducer whose only sink is the stores. It refuses the
	// batch, unless the archive would keep it.
	RefusePastRetention
)

// A retentionLimit is for how long a store keeps some kinds of points. A day is deleted
// once all of it is older.
type retentionLimit struct {
	setting  string
	age      time.Duration
	zone     *time.Location
	archived bool // before it is deleted
}

type retentionLimits struct{ metrics, sets retentionLimit }

func retentionOf(c *config.Config) retentionLimits {
	return retentionLimits{
		metrics: retentionLimit{"retention.days", time.Duration(c.Retention.Days), c.Location(), c.Archive.Dir != ""},
		sets:    retentionLimit{"retention.sets", time.Duration(c.Retention.Sets), c.Location(), false},
	}
}

// on returns the limits on the kinds of points that a batch has.
func (all retentionLimits) on(b *batch) []retentionLimit {
	limits := make([]retentionLimit, 0, 2)
	if len(b.Sets) > 0 {
		limits = append(limits, all.sets)
	}
	if len(b.Points) > len(b.Sets) {
		limits = append(limits, all.metrics)
	}
	return limits
}

func (l retentionLimit) firstDay(now time.Time) string {
	return now.Add(-l.age).In(l.zone).Format(time.DateOnly)
}

// excludes reports whether the day of t is deleted by now.
func (l retentionLimit) excludes(t, now time.Time) bool {
	return now.Sub(t) > l.age && t.In(l.zone).Format(time.DateOnly) < l.firstDay(now)
}

// date fixes the times in a batch's envelope, and returns a warning for its sender
// or a refusal. The batch must have its home.
func (r *Reducer) date(b *batch, sender string) (warning string, err error) {
	now := r.clock.Read()
	b.receivedMS, b.timeMS = now.Wall.UnixMilli(), now.Wall.UnixMilli()
	if !b.HasTime {
		return "", nil
	}
	// After the clock was set back, it is the sender's time that is right.
	if b.TimeMS > now.Latest().Add(maxAhead).UnixMilli() {
		warning = "time is more than an hour ahead of the reducer's clock, so the batch counts at its arrival time"
		r.metrics.future.Inc()
		r.warnings.warn("future", "a batch's "+warning, "from", sender)
		return warning, nil
	}
	b.timeMS = b.TimeMS
	warning, err = r.checkRetention(b, now)
	if err != nil || warning != "" {
		r.metrics.pastRetention.Inc()
	}
	if err != nil {
		return "", err
	}
	if warning != "" {
		r.warnings.warn("past retention", "a batch's "+warning, "from", sender)
	}
	return warning, nil
}

// checkRetention judges a batch's time, bearing in mind that it may be this
// server's clock that is wrong:
//
//   - Past retention by the wall clock, the batch gets a warning.
//   - If it is also past by the steady time, which the stores go by, and would be kept
//     nowhere else, it is refused.
//   - Clients drop a batch on a 400, so that takes a clock that there is no reason to
//     doubt. Otherwise it is a 503, and they keep the batch while the clock is mended.
//
// Only a batch's home refuses, since no other knows whether it was counted before.
func (r *Reducer) checkRetention(b *batch, now clock.Reading) (warning string, err error) {
	if r.opts.Retention == IgnoreRetention {
		return "", nil
	}
	t := time.UnixMilli(b.timeMS).UTC()
	mayRefuse := r.opts.Retention == RefusePastRetention && b.home == r.id
	for _, limit := range r.rules.Load().retention.on(b) {
		if !limit.excludes(t, now.Wall) {
			continue
		}
		cause := fmt.Sprintf("%s is past %s: by the reducer's clock it is %s, and days are kept from %s on",
			t.Format(time.RFC3339), limit.setting, now.Wall.UTC().Format(time.RFC3339), limit.firstDay(now.Wall))
		switch {
		case !mayRefuse || limit.archived || !limit.excludes(t, now.Steady):
			warning = "time " + cause + "; the batch is counted, but HiCam's store will not keep it"
		case now.MayBeNow(t) || !limit.excludes(t, now.Expected):
			err = refuse(http.StatusServiceUnavailable, "clock", "time: %s; that clock is new or has jumped, and may be wrong, so retry", cause)
		default:
			return "", refuse(http.StatusBadRequest, "past_retention", "time: %s; check the sender's clock, or raise that setting", cause)
		}
	}
	return warning, err
}

// refuseUnlessCounted returns the refusal, except for a retry of a batch that was
// counted: its sender is still owed the acknowledgement.
func (r *Reducer) refuseUnlessCounted(ctx context.Context, b *batch, refusal error) (duplicate bool, err error) {
	if len(b.ID) == 0 {
		return false, refusal
	}
	key := keyOf(b.ID)
	duplicate, err = r.claim(ctx, key, b)
	if duplicate || err != nil {
		return duplicate, err
	}
	r.unclaim(key)
	return false, refusal
}
