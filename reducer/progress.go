package reducer

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const (
	// An idle reducer writes a progress record each flush interval, and at least this often.
	maxProgressInterval = 5 * time.Second
	// Starting and stopping wait this long, at most, for their records.
	progressWait = 3 * time.Second
	// A progress sink that is denied is asked again after this long.
	deniedRetry = 30 * time.Second
)

// progressWriter tells the readers of one sink what the reducer has delivered there.
type progressWriter struct {
	*Reducer
	cursor *cursor
	out    Sink
	// finished counts the earlier runs whose last records have been written.
	finished int
	tried    chan struct{} // closed after the first attempt
}

// startProgress returns once the first records are written, or have had their time.
// So readers usually know of a reducer before it acknowledges anything.
func (r *Reducer) startProgress(ctx context.Context) {
	for _, c := range r.cursors {
		if out := r.opts.Progress[c.name]; out != nil {
			w := &progressWriter{Reducer: r, cursor: c, out: out, tried: make(chan struct{})}
			r.progressWriters = append(r.progressWriters, w)
			r.loops.Go(func() { w.loop(ctx) })
		}
	}
	limited, cancel := context.WithTimeout(ctx, progressWait)
	defer cancel()
	for _, w := range r.progressWriters {
		select {
		case <-w.tried:
		case <-limited.Done():
		}
	}
}

// loop writes after each flush and delivery, and when idle, until ctx ends.
func (w *progressWriter) loop(ctx context.Context) {
	interval := min(w.opts.FlushInterval, maxProgressInterval)
	for first := true; ctx.Err() == nil; first = false {
		w.mu.Lock()
		pos, journal := w.cursor.pos, w.committed.journal
		w.mu.Unlock()
		err := w.write(ctx, false)
		if first {
			close(w.tried)
		}
		wait := interval
		if err != nil && ctx.Err() == nil {
			w.metrics.progressFailures.Inc()
			w.warnings.warn("progress", "could not write a progress record; events are still delivered, but answers cannot say that they are complete",
				"sink", w.cursor.name, "error", err)
			wait = min(interval, time.Second)
		}
		if errors.Is(err, sink.ErrDenied) {
			wait = deniedRetry
		}
		idle, cancel := context.WithTimeout(ctx, wait)
		_ = w.await(idle, func() bool { // ends with idle, too
			flushedNoEvent := w.committed.journal != journal && w.cursor.pos == w.committed.outbox
			return err == nil && (w.cursor.pos != pos || flushedNoEvent)
		})
		cancel()
	}
}

// finishProgress writes the last records of a reducer that has closed.
func (r *Reducer) finishProgress() {
	ctx, cancel := context.WithTimeout(context.Background(), progressWait)
	defer cancel()
	for _, w := range r.progressWriters {
		if err := w.write(ctx, true); err != nil && !errors.Is(err, sink.ErrDenied) {
			r.opts.Logger.Warn("could not write the last progress record; answers will wait for this reducer until it starts again, or past the hold limit name a gap",
				"sink", w.cursor.name, "error", err)
		}
	}
}

// write states the current run, after the earlier ones that may have changed.
// Those come first, because the current one's status vouches for their events too.
func (w *progressWriter) write(ctx context.Context, closed bool) error {
	now := w.now().UnixMilli()
	pos, status, runs := w.status(now, closed)
	var records []sink.Record
	finished := w.finished
	for i := w.finished; i < len(runs); i++ {
		p := wire.Progress{
			Version: wire.ProgressVersion, Reducer: w.id, Run: runs[i].id(), Time: now, Delivered: runs[i].deliveredBefore(pos), Losses: runs[i].Losses,
		}
		if i == len(runs)-1 && w.isSteppingBack() {
			p.SteppedBack = true
		} else if i == len(runs)-1 {
			p.Status = &status
		} else if runs[i+1].OutboxStart <= pos {
			finished = i + 1
		}
		value, err := json.Marshal(p)
		if err != nil {
			return err
		}
		records = append(records, sink.Record{Topic: sink.Progress, Key: p.Key(), Value: value})
	}
	if err := w.out.Write(ctx, records); err != nil {
		return err
	}
	w.finished = finished
	return nil
}

// status looks in the order in which a batch travels (held, in the tables, in the
// outbox), so that none slips between two looks. It also returns the cursor's
// position and the runs that it went by.
func (w *progressWriter) status(now int64, closed bool) (pos int64, s wire.Status, runs []runHistory) {
	s = wire.Status{Through: now, FlushIntervalMS: w.opts.FlushInterval.Milliseconds(), HoldLimitMS: w.opts.HoldLimit.Milliseconds()}
	var held, undelivered owed
	w.held.locked(func() {
		s.HandedOver = w.held.handedOver
		for home, q := range w.held.queues {
			if q.bytes() > 0 {
				s.HeldFor = append(s.HeldFor, home)
				held.merge(q.owed)
			}
		}
	})
	slices.Sort(s.HeldFor)

	w.mu.Lock()
	pos, outboxEnd := w.cursor.pos, w.committed.outbox
	s.Started, s.Journal = w.clones.self.Started, w.committed.journal
	undelivered.merge(w.live.owed)
	if w.frozen != nil {
		undelivered.merge(w.frozen.owed)
	}
	w.mu.Unlock()

	runs = w.history.snapshot()
	described := pos
	for _, run := range runs {
		for _, f := range run.Flushes {
			if f.OutboxEnd <= pos || f.OutboxEnd > outboxEnd {
				continue
			}
			if f.OutboxStart <= described {
				described = f.OutboxEnd
			}
			for _, span := range f.Spans {
				undelivered.add(f.Since, span.From)
			}
		}
	}
	if described < outboxEnd { // these events are from a run that has no history
		undelivered.add(0, 0)
	}

	// A time that is still to come was read before the clock was set back, and says nothing.
	latest := w.now().UnixMilli()
	known := func(t int64) int64 {
		if t > latest {
			return 0
		}
		return min(t, now)
	}
	if undelivered.any {
		s.Through = known(undelivered.since)
	}
	s.HeldSince, s.HandedOver = known(held.since), min(s.HandedOver, latest)
	undelivered.merge(held)
	s.OldestWindow, s.Stopped = undelivered.oldestWindow, closed && !undelivered.any
	return pos, s, runs
}

// deliveredBefore lists the run's events that lie before a position of the outbox.
func (h runHistory) deliveredBefore(pos int64) map[string]wire.Delivered {
	all := map[string]wire.Delivered{}
	for topic, run := range h.EventRuns {
		d := wire.Delivered{Run: run, Spans: []wire.Span{}}
		for _, f := range h.Flushes {
			if span, ok := f.Spans[topic]; ok && f.OutboxEnd <= pos {
				d.Spans = append(d.Spans, span)
			}
		}
		all[string(topic)] = d
	}
	return all
}

// owed summarises batches that are acknowledged and not yet delivered. Times are
// Unix milliseconds, and the zero value has no batch.
type owed struct {
	any          bool
	since        int64 // none was acknowledged before
	oldestWindow int64 // none has an earlier time
}

func (o *owed) add(acknowledged, window int64) { o.merge(owed{true, acknowledged, window}) }

func (o *owed) merge(other owed) {
	if !o.any {
		*o = other
	} else if other.any {
		o.since, o.oldestWindow = min(o.since, other.since), min(o.oldestWindow, other.oldestWindow)
	}
}
