package reporter

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/hicam/hicam/internal/reporting"
)

// keepSchedule ends a period at each window's end, and reports at each of the
// app's moments. The processes of an app share those moments, so that one flush
// of a reducer merges them all, while different apps spread over the interval.
func (r *Reporter) keepSchedule(ctx context.Context) {
	jitter := rand.N(reporting.MaxJitter(r.interval))
	offset := rand.N(r.interval) // until the app is known
	for {
		if app := r.sealer.app(); app != "" {
			offset = reporting.AppOffset(app, r.interval) + jitter
		}
		now := time.Now()
		report := reporting.NextOnGrid(now, r.interval, offset)
		windowEnd := reporting.NextOnGrid(now, r.pending.window, 0)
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
