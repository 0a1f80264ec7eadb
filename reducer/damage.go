package reducer

import (
	"fmt"
	"sync"

	"github.com/hicam/hicam/internal/damage"
	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/wire"
)

// Damage to the reducer's files costs only the records that it touches:
//
//	journal, held  the batches are lost, and their windows are named as a gap (highwater.go)
//	outbox         before the commit, the flush is written again from memory; after it,
//	               readers find the events' ids missing from what progress records list
//	ids            a batch that may be the retry of a forgotten one is counted, and its
//	               window is named as a gap
//	commit, id     each has a copy elsewhere
//	cursors        delivery starts again from the oldest record, and repeats are dropped
//
// A loss is stored before the reducer moves past it, so a crash cannot hide it.

// noteDamage logs and counts a finding.
func (r *Reducer) noteDamage(consequence string, args ...any) {
	r.metrics.damage.Inc()
	r.opts.Logger.Error("the reducer's data directory is damaged; "+consequence, args...)
}

// setAside notes damage to a log, and keeps the bytes that will be skipped.
func (r *Reducer) setAside(log string, e *seglog.CorruptError, consequence string) {
	name := damage.Name(log, e.From, e.Remains)
	r.noteDamage(consequence, "error", e, "bytes", e.To-e.From, "set_aside", damage.SetAside(r.opts.fs, r.opts.Dir, name, e.Remains))
}

func (r *Reducer) lossDetail(what, log string, e *seglog.CorruptError) string {
	return fmt.Sprintf("reducer %s lost %s to damage: %d bytes at position %d of %s", r.id, what, e.To-e.From, e.From, log)
}

// skipBatches gives up damaged records of the journal or of a held queue.
func (r *Reducer) skipBatches(log string, acknowledged extent, e *seglog.CorruptError) error {
	windows := acknowledged.windows
	if e.To > acknowledged.end || windows.from == 0 { // the mark is old or lost too
		windows = timeRange{0, r.latestBatchTime()}
	}
	if err := r.reportLoss(wire.Loss{From: windows.from, To: windows.to, Detail: r.lossDetail("acknowledged batches", log, e)}); err != nil {
		return fmt.Errorf("%w, and the loss cannot be recorded: %w", e, err)
	}
	r.setAside(log, e, "acknowledged batches are lost, and answers name a gap")
	return nil
}

// skipEvents gives up damaged records of the outbox.
func (r *Reducer) skipEvents(e *seglog.CorruptError) error {
	if err := r.reportOutboxLoss(e.From, e.To, r.lossDetail("events", "outbox", e)); err != nil {
		return fmt.Errorf("%w, and the loss cannot be recorded: %w", e, err)
	}
	r.setAside("outbox", e, "events are skipped, and answers that lack them name a gap")
	return nil
}

// forgottenIDs describes the batches whose ids a damaged log has lost.
type forgottenIDs struct {
	logEnd int64 // of the damage; once the log is trimmed up to here, they were due to be forgotten
	before int64 // their times are all earlier

	mu      sync.Mutex
	doubted map[int64]bool // the windows that have been reported, by their start
}

// skipIDs gives up damaged records of the log of ids.
func (r *Reducer) skipIDs(e *seglog.CorruptError) error {
	f := &r.forgotten
	f.logEnd, f.doubted = e.To, map[int64]bool{}
	for _, run := range r.history.snapshot() {
		for _, flush := range run.Flushes {
			for _, span := range flush.Spans {
				f.before = max(f.before, span.To)
			}
		}
	}
	if f.before == 0 {
		f.before = r.latestBatchTime()
	}
	r.setAside("ids", e, "batch ids are forgotten, and answers name a gap where a retry may have counted twice")
	return nil
}

// doubtIfForgotten is for a batch whose id is not remembered. If it may be the retry of
// one that damage has made the reducer forget, its window is named as a gap.
func (r *Reducer) doubtIfForgotten(b *batch) error {
	f := &r.forgotten
	datedBySender := b.HasTime && b.TimeMS == b.timeMS
	if f.logEnd <= r.idsStart.Load() || datedBySender && b.timeMS >= f.before {
		return nil
	}
	r.metrics.inDoubt.Inc()
	window := windowAround(b.timeMS, r.opts.Window)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.doubted[window.from] {
		return nil
	}
	detail := fmt.Sprintf("reducer %s lost batch ids to damage, so a retry may have counted twice", r.id)
	err := r.reportLoss(wire.Loss{From: window.from, To: window.to, Detail: detail})
	f.doubted[window.from] = err == nil
	return err
}
