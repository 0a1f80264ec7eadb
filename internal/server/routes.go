package server

import (
	"net/http"

	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/wire"
)

func (s *server) routes() http.Handler {
	router := respond.NewRouter()
	if s.reducer != nil {
		router.With(middleware.SetHeader(wire.HomeHeader, s.reducer.ID())).Method(http.MethodPost, wire.BatchesPath, respond.SameOrigin(s.reducer))
		router.Get("/healthz", probe(s.reducer.Err))
		router.Get("/readyz", probe(s.reducer.Ready))
	} else {
		router.Post(wire.BatchesPath, func(w http.ResponseWriter, _ *http.Request) {
			respond.Error(w, http.StatusNotFound, "this server has --role query; send batches to a reducer")
		})
		router.Get("/healthz", probe(func() error { return nil }))
		router.Get("/readyz", probe(s.query.Ready))
	}
	if s.query != nil {
		s.query.Mount(router)
	}
	router.Get("/v1/reducers", func(w http.ResponseWriter, _ *http.Request) {
		if s.reducer != nil {
			w.Header().Set(wire.HomeHeader, s.reducer.ID())
		}
		respond.JSON(w, http.StatusOK, map[string]any{"reducers": s.cluster.reducers()})
	})
	router.Get("/v1/status", s.status)
	router.Method(http.MethodGet, "/metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	if s.opts.Pprof {
		router.Mount("/debug", middleware.Profiler())
	}
	return router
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
