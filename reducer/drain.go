package reducer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// leaving is what a reducer must know to leave without a batch being in doubt.
type leaving struct {
	lastBatch atomic.Pointer[time.Time] // or the drain's start; nil before that

	mu    sync.Mutex
	peers map[string]sighting
}

var errDraining = errors.New("the reducer is draining")

// noteBatch restarts a drain's wait for quiet.
func (l *leaving) noteBatch() {
	if l.lastBatch.Load() != nil {
		l.lastBatch.Store(new(time.Now()))
	}
}

// Drain makes the reducer ready to leave for good. From the first call it is no
// longer [Reducer.Ready], holds nothing new and does not choose itself as a home;
// the caller has the cluster list it as draining. Each call says what the reducer still waits for,
// and once that is nothing, it can be closed and its directory removed.
func (r *Reducer) Drain(ctx context.Context) (waitingFor []string, _ error) {
	if r.opts.Cluster == nil {
		return nil, errors.New("a reducer without ZooKeeper has no cluster to leave; stop it with SIGTERM")
	}
	if _, ok := r.choose("", r.id); !ok && !r.held.sealed() {
		return nil, errors.New("no other reducer is live to take this one's place; start one, or stop this one with SIGTERM")
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	r.leaving.lastBatch.CompareAndSwap(nil, new(time.Now()))
	r.held.locked(func() { r.held.seal = true })

	// In the order in which a batch travels, so that none slips between two looks.
	held, _ := r.held.backlog()
	waitingFor = r.peersHolding(ctx, held)
	wait := func(format string, args ...any) { waitingFor = append(waitingFor, fmt.Sprintf(format, args...)) }
	since, _ := r.held.backlog()
	maps.Copy(held, since) // a peer must first have been told that nothing is left for it
	for _, home := range slices.Sorted(maps.Keys(held)) {
		wait("reducer %s to take the batches held for it, or to stay away past the hold limit", home)
	}
	if self, listed := r.find(r.id); listed && !self.Draining {
		wait("ZooKeeper to list this reducer as draining")
	}
	if time.Since(*r.leaving.lastBatch.Load()) < r.opts.DrainQuiet {
		wait("%v without a batch", r.opts.DrainQuiet)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cutErr != nil {
		wait("a flush that can be stored: %v", r.cutErr)
	} else if r.arrivingBytes.Load() > 0 || r.live.dirty || r.frozen != nil {
		wait("the next flush")
	}
	for _, c := range r.cursors {
		if c.pos < r.committed.outbox {
			wait("the %s sink to take the outbox", c.name)
		}
	}
	return waitingFor, nil
}
