package server

import (
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hicam/hicam/internal/access"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/internal/signin"
	"github.com/hicam/hicam/wire"
)

// routes puts only the probes and the sign-in on the bare router. A test walks it to see that this stays so.
func (s *server) routes() chi.Router {
	router := respond.NewRouter()
	if s.reducer != nil {
		router.Use(s.nameHome)
	}
	needing := func(role access.Role) chi.Router { return router.With(s.guard.Require(role)) }
	senders, readers, peers, holders := needing(access.Send), needing(access.Read), needing(access.Peer), needing(access.Any)
	if s.reducer != nil {
		senders.Method(http.MethodPost, wire.BatchesPath, respond.SameOrigin(s.reducer))
		s.mountPeerRoutes(peers)
		router.Get("/healthz", probe(s.reducer.Err))
		router.Get("/readyz", probe(s.reducer.Ready))
	} else {
		holders.Post(wire.BatchesPath, func(w http.ResponseWriter, _ *http.Request) {
			respond.Error(w, http.StatusNotFound, "this server has --role query; send batches to a reducer")
		})
		router.Get("/healthz", probe(func() error { return nil }))
		router.Get("/readyz", probe(s.query.Ready))
	}
	if s.query != nil {
		s.query.Mount(readers, senders)
		s.guard.MountSignIn(router, signin.Page)
	}
	holders.Get("/v1/reducers", s.listReducers)
	readers.Get("/v1/status", s.status)
	readers.Method(http.MethodGet, "/metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	if s.opts.Pprof {
		peers.Mount("/debug", middleware.Profiler())
	}
	return router
}

// nameHome comes before the guard and the routing, so that their refusals name a home too.
func (s *server) nameHome(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == wire.BatchesPath {
			w.Header().Set(wire.HomeHeader, s.reducer.ID())
		}
		next.ServeHTTP(w, req)
	})
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			respond.Error(w, http.StatusServiceUnavailable, err.Error())
			return
		}
		respond.JSON(w, http.StatusOK, map[string]string{"status": "ok"})
	}
}
