package reporter

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"
)

// nextOnGrid returns the first moment after now that is offset past a multiple
// of step, counted from the Unix epoch as a reducer's windows are.
func nextOnGrid(now time.Time, step, offset time.Duration) time.Time {
	past := ((time.Duration(now.UnixNano())-offset)%step + step) % step
	return now.Round(0).Add(step - past)
}

// appOffset is how far into each interval the processes of an app report.
func appOffset(app string, interval time.Duration) time.Duration {
	return time.Duration(xxhash.Sum64String(app) % uint64(interval))
}

// keepSchedule ends a period at each window's end, and reports at each of the
// app's moments. The processes of an app share those moments, so that one flush
// of a reducer merges them all, while different apps spread over the interval.
func (r *Reporter) keepSchedule(ctx context.Context) {
	jitter := rand.N(min(time.Second, r.interval/4))
	offset := rand.N(r.interval) // until the app is known
	for {
		if app := r.sealer.app(); app != "" {
			offset = appOffset(app, r.interval) + jitter
		}
		now := time.Now()
		report := nextOnGrid(now, r.interval, offset)
		windowEnd := nextOnGrid(now, r.pending.window, 0)
		r.pending.roll(now) // a window may have ended during the last turn
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(report.Sub(now), windowEnd.Sub(now))):
		case <-r.crowded:
		}
		r.handles.Drain()
		r.pending.roll(time.Now())
		if r.pending.crowded() {
			r.makeRoom()
		}
		if !time.Now().Before(report) {
			r.seal()
			r.ledger.logNews(logEvery)
		}
	}
}

// seal turns all pending series into batches, unless the queue is full.
func (r *Reporter) seal() bool {
	r.sealing.Lock()
	defer r.sealing.Unlock()
	if r.queue.full() {
		return false
	}
	now := time.Now()
	r.sealer.seal(r.pending.take(now), r.ledger.takeUnreported(), now, r.queue.push)
	r.pending.release()
	return true
}

// makeRoom frees pending memory by an early report or, failing that, by merging
// windows. It reports whether either was possible.
func (r *Reporter) makeRoom() bool {
	if r.seal() {
		return true
	}
	n := r.pending.collapse()
	r.ledger.note(mergedWindows, int64(n))
	return n > 0
}
