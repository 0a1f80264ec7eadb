package reducer

import (
	"context"
	"net/http"

	"github.com/hicam/hicam/wire"
)

// generation is what the next cut will cover: exactly the batches that the
// journal holds, beyond the last cut's, up to journalEnd.
type generation struct {
	table      table
	ids        map[idKey]uint32 // → the checksum of the body
	journalEnd int64
	dirty      bool
	owed       owed
}

// An entry of generation.ids takes about this much.
const liveIDBytes = 48

func newGeneration(journalEnd int64) *generation {
	return &generation{ids: map[idKey]uint32{}, journalEnd: journalEnd}
}

func (g *generation) bytes() int64 { return g.table.bytes + liveIDBytes*int64(len(g.ids)) }

// eventBytes estimates from above the disk that its cut needs. The memory stands
// for ids, buckets and members, and textBytes for what each event repeats.
func (g *generation) eventBytes() int64 { return 2*g.bytes() + g.table.textBytes }

// admit makes a batch durable and counts it, unless its id was counted before.
// If that cannot be told, the batch is in doubt, and answers name its window.
func (r *Reducer) admit(ctx context.Context, b *batch, sent []byte, inDoubt bool) (duplicate bool, err error) {
	r.leaving.noteBatch()
	if len(b.ID) > 0 {
		key := keyOf(b.ID)
		if duplicate, err := r.claim(ctx, key, b); duplicate || err != nil {
			return duplicate, err
		}
		defer r.unclaim(key)
		if err := r.doubtIfForgotten(b); err != nil {
			return false, err
		}
	}
	if inDoubt {
		window := windowAround(b.timeMS, r.opts.Window)
		const detail = "batches that were held for too long may have counted twice"
		if err := r.reportLoss(wire.Loss{From: window.from, To: window.to, Detail: detail}); err != nil {
			return false, err
		}
	}

	r.barrier.RLock()
	defer r.barrier.RUnlock()
	need := b.diskBytes(sent, r.rules.Load())
	r.arrivingBytes.Add(need)
	defer r.arrivingBytes.Add(-need)
	if err := r.room(); err != nil {
		return false, err
	}
	end, err := r.journal.Append(b.appendEnvelope(make([]byte, 0, 64)), sent)
	if err == nil {
		err = r.journal.Sync(end)
	}
	if err != nil {
		return false, err
	}
	r.journalMark.raise(r.journal.Synced(), b.timeMS)
	if r.count(b, end) {
		r.cutSoon()
	}
	r.metrics.batches.Inc()
	r.metrics.points.Add(float64(len(b.Points)))
	return false, nil
}

// claim reserves an id for the caller, or finds it counted. While another
// request holds the id, it waits to learn how that one ends.
func (r *Reducer) claim(ctx context.Context, key idKey, b *batch) (duplicate bool, _ error) {
	for {
		r.mu.Lock()
		other := r.claims[key]
		checksum, seen := r.live.ids[key]
		if !seen && r.frozen != nil {
			checksum, seen = r.frozen.ids[key]
		}
		if !seen {
			checksum, seen = r.pastIDs.find(key)
		}
		if !seen && other == nil {
			r.claims[key] = make(chan struct{})
		}
		r.mu.Unlock()

		switch {
		case seen && checksum != b.checksum:
			return false, refuse(http.StatusConflict, "conflict", "id %q came before with another body; give each batch an id of its own", b.ID)
		case seen:
			r.metrics.duplicates.Inc()
			return true, nil
		case other == nil:
			return false, nil
		}
		select {
		case <-other:
		case <-ctx.Done():
			return false, errSenderLeft
		}
	}
}

func (r *Reducer) unclaim(key idKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.claims[key])
	delete(r.claims, key)
}

// count reduces a batch that the journal holds durably, before position end. It
// reports whether a cut is due ahead of its time.
func (r *Reducer) count(b *batch, end int64) (cutDue bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	live, windowMS := r.live, r.opts.Window.Milliseconds()
	if over := r.folder.fold(&live.table, r.rules.Load(), b, b.timeMS-b.timeMS%windowMS); over.points > 0 {
		r.metrics.overflowed.Add(float64(over.points))
		r.warnings.warn("overflow", "an app is past max_series_per_app; its further series go to (other) until the next flush",
			"app", string(live.table.apps.Key(over.app.number-1)))
	}
	if len(b.ID) > 0 {
		live.ids[keyOf(b.ID)] = b.checksum
	}
	live.owed.add(r.now().UnixMilli(), b.timeMS)
	live.journalEnd, live.dirty = max(live.journalEnd, end), true
	return r.cutDue()
}
