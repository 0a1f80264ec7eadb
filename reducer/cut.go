package reducer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hicam/hicam/internal/seglog"
)

// commit is how far the three logs reached at the last cut. Storing it is what
// makes that cut happen: recovery discards outbox and ids past it, and replays
// the journal from it.
type commit struct{ journal, outbox, ids int64 }

// A cut that failed is tried again after this long, at most.
const cutRetry = time.Second

func (r *Reducer) cutSoon() {
	select {
	case r.cutNow <- struct{}{}:
	default:
	}
}

// cutLoop cuts until ctx ends.
func (r *Reducer) cutLoop(ctx context.Context) {
	ticker := time.NewTicker(r.opts.FlushInterval)
	defer ticker.Stop()
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-retry:
		case <-r.cutNow:
		}
		retry = nil
		if err := r.cut(); err != nil {
			r.metrics.cutFailures.Inc()
			r.warnings.warn("cut", "a flush could not be stored; batches are refused until it is", "error", err)
			retry = time.After(cutRetry)
		}
	}
}

// cut commits all that has been acknowledged to the outbox. If it fails,
// nothing is lost, and the next call goes on from there.
func (r *Reducer) cut() error {
	r.cutting.Lock()
	defer r.cutting.Unlock()
	r.journal.CheckActive()
	r.outbox.CheckActive()
	r.idLog.CheckActive()
	err := r.commitFrozen() // what a failed cut left
	if err == nil {
		r.freeze()
		err = r.commitFrozen()
	}
	r.mu.Lock()
	r.cutErr = err
	unwanted := r.forgetOldIDs()
	r.mu.Unlock()
	if err != nil || unwanted == 0 {
		return err
	}
	return r.trimIDs(unwanted)
}

// freeze swaps the tables at a moment when no batch is between the journal and
// them, so that the frozen ones hold exactly the journal up to their position.
func (r *Reducer) freeze() {
	r.barrier.Lock()
	defer r.barrier.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live.dirty {
		r.frozen, r.live = r.live, newGeneration(r.live.journalEnd)
		r.journalMark.startFlush()
	}
}

func (r *Reducer) commitFrozen() error {
	// Only cuts change these fields, so this one may read them without r.mu.
	g, last := r.frozen, r.committed
	if g == nil {
		return nil
	}
	if err := r.Err(); err != nil {
		return err
	}
	start := time.Now()
	events := eventEncoder{
		windowMS: r.opts.Window.Milliseconds(),
		metrics:  &blockWriter{run: r.metricsRun, outbox: r.outbox},
		sets:     &blockWriter{run: r.setsRun, outbox: r.outbox},
	}
	ids := newIDRun(g.ids, r.clock.Read().Running)
	if err := r.stage(g, &events, ids); err != nil {
		// No sink has seen these events, so the next try may use their ids again.
		return errors.Join(err, r.outbox.Truncate(last.outbox), r.idLog.Truncate(last.ids))
	}
	next := commit{g.journalEnd, r.outbox.End(), r.idLog.End()}
	if err := r.storeCommit(next); err != nil {
		return err
	}
	r.journalMark.release(next.journal)

	pastIDs := r.pastIDs
	if ids.logEnd = next.ids; len(ids.entries) > 0 {
		pastIDs = pastIDs.with(ids, r.opts.RememberIDs)
	}
	r.metrics.events.Add(float64(events.metrics.next - r.metricsRun.next + events.sets.next - r.setsRun.next))
	r.metrics.cutSeconds.Observe(time.Since(start).Seconds())
	r.metricsRun, r.setsRun = events.metrics.run, events.sets.run
	r.mu.Lock()
	r.committed, r.pastIDs, r.frozen = next, pastIDs, nil
	r.announce()
	r.mu.Unlock()
	return r.journal.Trim(next.journal)
}

// stage durably writes a cut's events and batch ids, which count for nothing
// until the cut is committed.
func (r *Reducer) stage(g *generation, events *eventEncoder, ids idRun) error {
	for _, group := range g.table.groups {
		if err := events.group(group); err != nil {
			return err
		}
	}
	if err := errors.Join(events.metrics.flush(), events.sets.flush()); err != nil {
		return err
	}
	if len(ids.entries) > 0 {
		if _, err := r.idLog.Append(ids.encode()); err != nil {
			return err
		}
	}
	if err := errors.Join(r.outbox.Sync(r.outbox.End()), r.idLog.Sync(r.idLog.End())); err != nil {
		return err
	}
	if err := r.readBack(); err != nil {
		return err
	}
	return r.recordFlush(g, events.metrics, events.sets)
}

// readBack checks the staged events while the tables and the journal can still replace
// them. Delivery then finds them in the page cache, so the disk is read no more often.
func (r *Reducer) readBack() error {
	err := r.outbox.Read(r.committed.outbox, r.outbox.End(), func([]byte, int64) error { return nil })
	if _, damaged := errors.AsType[*seglog.CorruptError](err); damaged {
		r.noteDamage("a flush is written again, and nothing is lost", "error", err)
	}
	return err
}

func (r *Reducer) markFailed(err error) error {
	err = fmt.Errorf("%s takes no more writes until a restart, because the disk failed: %w", r.opts.Dir, err)
	r.markErr.Store(&err)
	return err
}
