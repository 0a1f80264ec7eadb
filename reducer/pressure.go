package reducer

import (
	"cmp"
	"errors"
	"net/http"
)

// The memory budget goes half to remembered ids, and a quarter each to the live
// tables and those being cut. A cut starts when the live ones are half full, so
// that senders are refused only if the disk cannot keep up.
const (
	// A cut also starts at this much journal, which bounds the time to recover.
	maxUncutJournal = 1 << 30
	// Free space that is never given to batches, on top of what a cut may need.
	diskReserve = 1 << 20
)

var errClosing = refuse(http.StatusServiceUnavailable, "closing", "the reducer is shutting down; retry")

// cutDue needs r.mu.
func (r *Reducer) cutDue() bool {
	return r.live.bytes() >= r.opts.MemoryBytes/8 || r.live.journalEnd-r.committed.journal >= maxUncutJournal
}

// Ready returns nil if the reducer takes batches, and otherwise the reason why
// not. Being busy for a moment does not count.
func (r *Reducer) Ready() error {
	if r.held.sealed() {
		return errDraining
	}
	err := r.room()
	if no, ok := errors.AsType[*refusal](err); ok && no.status == http.StatusTooManyRequests {
		return nil
	}
	return err
}

// Err returns the failure of the disk, if there was one, that only a restart
// can get past.
func (r *Reducer) Err() error {
	if err := r.markErr.Load(); err != nil {
		return *err
	}
	return errors.Join(r.journal.Err(), r.outbox.Err(), r.idLog.Err(), r.held.failure())
}

// diskBytes estimates from above what a batch may add to journal and outbox: no
// point meets another, and nothing compresses.
func (b *batch) diskBytes(sent []byte, rules *Rules) int64 {
	outputs := int64(max(len(defaultRules), min(len(rules.configured), 8)))
	return int64(len(sent)) + outputs*(b.ExpandedBytes+eventOverhead*int64(len(b.Points))+2*int64(b.setBytes))
}

// room says why the batches that are arriving cannot be taken now.
func (r *Reducer) room() error {
	r.mu.Lock()
	closing, cutErr, liveBytes, pastIDs := r.closing, r.cutErr, r.live.bytes(), r.pastIDs.count()
	eventBytes, undelivered := r.live.eventBytes(), r.committed.outbox-r.delivered()
	if r.frozen != nil {
		eventBytes += r.frozen.eventBytes()
	}
	var readErr error
	for _, c := range r.cursors {
		readErr = cmp.Or(readErr, c.readErr)
	}
	r.mu.Unlock()

	if closing {
		return errClosing
	}
	if r.isSteppingBack() {
		return errSteppingBack
	}
	if err := r.Err(); err != nil {
		return refuse(http.StatusServiceUnavailable, "disk", "%v", err)
	}
	switch {
	case cutErr != nil:
		return refuse(http.StatusServiceUnavailable, "disk", "the last flush could not be stored; retry: %v", cutErr)
	case readErr != nil:
		return refuse(http.StatusServiceUnavailable, "disk", "the outbox cannot be read, so nothing is delivered; retry: %v", readErr)
	case undelivered >= r.opts.OutboxBytes:
		return refuse(http.StatusServiceUnavailable, "outbox_full", "the outbox is full, with %d bytes of events that wait for a sink; retry", undelivered)
	case int64(pastIDs)*idEntryBytes >= r.opts.MemoryBytes/2:
		return refuse(http.StatusServiceUnavailable, "ids_full",
			"%d remembered batch ids fill their half of the memory budget; retry, and give the reducer more --memory or a shorter --remember-ids", pastIDs)
	case liveBytes >= r.opts.MemoryBytes/4:
		return refuse(http.StatusTooManyRequests, "busy", "the tables are at the memory budget and are being flushed; retry")
	}

	// Only a cut frees the journal, so batches must leave it room to be written.
	need := diskReserve + eventBytes + r.arrivingBytes.Load()
	free, err := r.space.get(r.opts.fs, r.opts.Dir, need)
	if err != nil {
		return err
	}
	if free < need {
		r.cutSoon()
		return refuse(http.StatusServiceUnavailable, "disk", "the reducer's disk is full, with %d bytes free where a flush may need %d; retry", free, need)
	}
	return nil
}

// uncutBytes is the memory of the tables. It needs r.mu.
func (r *Reducer) uncutBytes() int64 {
	if r.frozen == nil {
		return r.live.bytes()
	}
	return r.live.bytes() + r.frozen.bytes()
}
