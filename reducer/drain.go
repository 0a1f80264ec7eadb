package reducer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/wire"
)

const askPeerTime = 3 * time.Second

// leaving is what a reducer must know to leave without a batch being in doubt.
type leaving struct {
	lastBatch atomic.Pointer[time.Time] // or the drain's start; nil before that

	mu    sync.Mutex
	peers map[string]time.Time // when each was last listed
}

var errDraining = errors.New("the reducer is draining")

// noteBatch restarts a drain's wait for quiet.
func (l *leaving) noteBatch() {
	if l.lastBatch.Load() != nil {
		l.lastBatch.Store(new(time.Now()))
	}
}

// notePeers remembers who may come back with held batches. One that was draining
// has handed them over.
func (r *Reducer) notePeers() {
	l := &r.leaving
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, peer := range r.opts.Cluster.Reducers() {
		if l.peers[peer.ID] = time.Now(); peer.Draining {
			delete(l.peers, peer.ID)
		}
	}
	maps.DeleteFunc(l.peers, func(_ string, at time.Time) bool { return time.Since(at) > r.opts.HoldLimit })
}

// Drain makes the reducer ready to leave for good. From the first call it is no
// longer [Reducer.Ready], holds nothing new and does not choose itself as a home;
// the caller tells the cluster so. Each call says what the reducer still waits for,
// and once that is nothing, it can be closed and its directory removed.
func (r *Reducer) Drain(ctx context.Context) (waitingFor []string, _ error) {
	if r.opts.Cluster == nil {
		return nil, errors.New("a reducer without ZooKeeper has no cluster to leave; stop it with SIGTERM")
	}
	if _, ok := r.choose("", r.id); !ok && !r.held.sealed() {
		return nil, errors.New("no other reducer is live to take this one's place; start one, or stop this one with SIGTERM")
	}
	r.leaving.lastBatch.CompareAndSwap(nil, new(time.Now()))
	r.held.locked(func() { r.held.seal = true })

	// In the order in which a batch travels, so that none slips between two looks.
	waitingFor = r.peersHolding(ctx)
	wait := func(format string, args ...any) { waitingFor = append(waitingFor, fmt.Sprintf(format, args...)) }
	held, _ := r.held.backlog()
	for _, home := range slices.Sorted(maps.Keys(held)) {
		wait("reducer %s to take the batches held for it", home)
	}
	if time.Since(*r.leaving.lastBatch.Load()) < r.opts.DrainQuiet {
		wait("%v without a batch", r.opts.DrainQuiet)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live.dirty || r.frozen != nil {
		wait("the next flush")
	}
	for _, c := range r.cursors {
		if c.pos < r.committed.outbox {
			wait("the %s sink to take the outbox", c.name)
		}
	}
	return waitingFor, nil
}

func (r *Reducer) peersHolding(ctx context.Context) []string {
	if !r.opts.Cluster.Current() {
		return []string{"ZooKeeper, to learn who may hold batches for this reducer"}
	}
	ctx, cancel := context.WithTimeout(ctx, askPeerTime)
	defer cancel()
	r.notePeers()
	r.leaving.mu.Lock()
	missing := maps.Clone(r.leaving.peers)
	r.leaving.mu.Unlock()
	delete(missing, r.id)

	peers := r.opts.Cluster.Reducers()
	reasons := make([]string, len(peers))
	var asking sync.WaitGroup
	for i, peer := range peers {
		if delete(missing, peer.ID); peer.ID == r.id {
			continue
		}
		asking.Go(func() {
			var reply heldReply
			if err := r.call(ctx, peer, http.MethodGet, HeldPath, nil, &reply); err != nil {
				reasons[i] = fmt.Sprintf("reducer %s to say whether it holds batches for this one: %v", peer.ID, err)
			} else if reply.Held[r.id] > 0 {
				reasons[i] = fmt.Sprintf("reducer %s to hand over the batches that it holds for this one", peer.ID)
			}
		})
	}
	asking.Wait()
	for _, id := range slices.Sorted(maps.Keys(missing)) {
		reasons = append(reasons, fmt.Sprintf("reducer %s, which is away and may hold batches for this one, until %s at the latest",
			id, missing[id].Add(r.opts.HoldLimit).Format(time.RFC3339)))
	}
	return slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
}

type heldReply struct {
	Held map[string]int64 `json:"held"` // bytes, by home
}

// ServeHeld tells a peer for whom batches are held here; mount it at [HeldPath].
func (r *Reducer) ServeHeld(w http.ResponseWriter, _ *http.Request) {
	held, _ := r.held.backlog()
	w.Header().Set(wire.HomeHeader, r.id)
	respond.JSON(w, http.StatusOK, heldReply{held})
}
