package server

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/internal/remote"
	"github.com/hicam/hicam/internal/respond"
)

// A drain goes on by itself once nobody has asked after it for this long. Until
// then it ends only in an answer, so that hicam drain can tell its end from a crash.
const unattended = 5 * time.Second

type drain struct {
	web *http.Server

	mu      sync.Mutex
	cancel  context.CancelFunc // nil until the drain begins
	stopped bool
	stay    bool
	askedAt time.Time

	end     sync.Once
	running sync.WaitGroup
}

func (s *server) mountPeerRoutes(router chi.Router) {
	router = router.With(respond.SameOrigin)
	for pattern, handler := range s.reducer.PeerRoutes() {
		router.Handle(pattern, handler)
	}
	router.Post(remote.DrainPath, s.serveDrain)
}

func (s *server) serveDrain(w http.ResponseWriter, req *http.Request) {
	stay := false
	if text := req.URL.Query().Get("stay"); text != "" {
		var err error
		if stay, err = strconv.ParseBool(text); err != nil {
			respond.Error(w, http.StatusBadRequest, fmt.Sprintf("stay: expected true or false, not %.60q", text))
			return
		}
	}
	if id := req.URL.Query().Get("id"); id != "" && id != s.reducer.ID() {
		respond.Error(w, http.StatusConflict, fmt.Sprintf("this is reducer %s, not %.64q; drain a reducer at its own address", s.reducer.ID(), id))
		return
	}
	waitingFor, err := s.reducer.Drain(req.Context())
	if err != nil {
		respond.Error(w, http.StatusConflict, err.Error())
		return
	}
	s.beginDrain(stay)
	respond.JSON(w, http.StatusOK, remote.DrainReply{ID: s.reducer.ID(), Drained: len(waitingFor) == 0, WaitingFor: append([]string{}, waitingFor...)})
	if len(waitingFor) == 0 && !stay {
		s.endDrain()
	}
}

func (s *server) beginDrain(stay bool) {
	d := &s.cluster.drain
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stay, d.askedAt = stay, time.Now(); d.cancel != nil || d.stopped {
		return
	}
	s.log.Info("draining")
	s.cluster.registration.SetDraining()
	// This hangs up on idle clients, so that a load balancer moves them. Peers need their
	// connections kept: one for each batch would slow a hand-over.
	d.web.SetKeepAlivesEnabled(false)
	d.web.SetKeepAlivesEnabled(true)
	var ctx context.Context
	ctx, d.cancel = context.WithCancel(context.Background())
	d.running.Go(func() { s.drainUnattended(ctx) })
}

func (s *server) drainUnattended(ctx context.Context) {
	d := &s.cluster.drain
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(unattended):
		}
		// Also for one that stays, since this is how its peers learn that it is through.
		waitingFor, err := s.reducer.Drain(ctx)
		d.mu.Lock()
		due := !d.stay && time.Since(d.askedAt) >= unattended
		d.mu.Unlock()
		if due && err == nil && len(waitingFor) == 0 {
			s.endDrain()
		}
	}
}

func (s *server) endDrain() {
	s.cluster.drain.end.Do(func() {
		s.log.Info("drained")
		close(s.cluster.drained)
	})
}

func (d *drain) begun() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.cancel != nil
}

func (d *drain) stop() {
	d.mu.Lock()
	if d.stopped = true; d.cancel != nil {
		d.cancel()
	}
	d.mu.Unlock()
	d.running.Wait()
}
