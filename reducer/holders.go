package reducer

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/wire"
)

const askPeerTime = 3 * time.Second

// sighting is what is known of a peer that may hold batches for this reducer.
type sighting struct {
	listedAt time.Time
	done     bool // it is draining, and has said that it holds none
}

// notePeers remembers who may come back with held batches. Being listed as
// draining does not rule that out: a peer can die before it is through.
func (r *Reducer) notePeers() {
	l := &r.leaving
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, peer := range r.opts.Cluster.Reducers() {
		if peer.ID != r.id {
			l.peers[peer.ID] = sighting{time.Now(), peer.Draining && l.peers[peer.ID].done}
		} else if !peer.Draining {
			l.noteBatch() // clients may still choose it, so their time has not begun
		}
	}
	maps.DeleteFunc(l.peers, func(_ string, s sighting) bool { return time.Since(s.listedAt) > r.opts.HoldLimit })
}

// peersHolding says why batches may yet come from peers. It tells those for whom
// nothing is held that they need not wait for this reducer in a drain of their own.
func (r *Reducer) peersHolding(ctx context.Context, held map[string]int64) []string {
	r.notePeers()
	if !r.opts.Cluster.Current() {
		return []string{"ZooKeeper, to learn who may hold batches for this reducer"}
	}
	ctx, cancel := context.WithTimeout(ctx, askPeerTime)
	defer cancel()
	r.leaving.mu.Lock()
	missing := maps.Clone(r.leaving.peers)
	r.leaving.mu.Unlock()
	maps.DeleteFunc(missing, func(_ string, s sighting) bool { return s.done })

	peers := r.opts.Cluster.Reducers()
	reasons := make([]string, len(peers))
	var asking sync.WaitGroup
	for i, peer := range peers {
		if delete(missing, peer.ID); peer.ID == r.id {
			continue
		}
		path := heldPath
		if held[peer.ID] == 0 {
			path += "?leaving=" + r.id
		}
		asking.Go(func() {
			var reply heldReply
			if err := r.call(ctx, peer, http.MethodGet, path, nil, &reply); err != nil {
				reasons[i] = fmt.Sprintf("reducer %s to say whether it holds batches for this one: %v", peer.ID, err)
			} else if reply.Held[r.id] > 0 {
				reasons[i] = fmt.Sprintf("reducer %s to hand over the batches that it holds for this one", peer.ID)
			}
		})
	}
	asking.Wait()
	for _, id := range slices.Sorted(maps.Keys(missing)) {
		reasons = append(reasons, fmt.Sprintf("reducer %s, which is away and may hold batches for this one, until %s at the latest",
			id, missing[id].listedAt.Add(r.opts.HoldLimit).Format(time.RFC3339)))
	}
	return slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
}

type heldReply struct {
	Held map[string]int64 `json:"held"` // bytes, by home
	// The rest is for a process that has the same id; see clones.go.
	runStart
	SteppedBack bool `json:"stepped_back,omitempty"`
}

// serveHeld tells a peer for whom batches are held here.
func (r *Reducer) serveHeld(w http.ResponseWriter, req *http.Request) {
	if id := req.URL.Query().Get("leaving"); id != "" && r.opts.Cluster != nil {
		r.notePeers()
		r.leaving.mu.Lock()
		if s, known := r.leaving.peers[id]; known {
			r.leaving.peers[id] = sighting{s.listedAt, true}
		}
		r.leaving.mu.Unlock()
	}
	r.meetCaller(req.URL.Query())
	held, _ := r.held.backlog()
	w.Header().Set(wire.HomeHeader, r.id)
	respond.JSON(w, http.StatusOK, heldReply{held, r.clones.self, r.isSteppingBack()})
}
