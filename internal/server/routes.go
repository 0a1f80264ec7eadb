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
	named := router.With(middleware.SetHeader(wire.HomeHeader, s.reducer.ID()))
	named.Method(http.MethodPost, wire.BatchesPath, respond.SameOrigin(s.reducer))
	named.Get("/v1/reducers", func(w http.ResponseWriter, _ *http.Request) {
		respond.JSON(w, http.StatusOK, map[string]any{"reducers": s.cluster.reducers()})
	})
	router.Get("/healthz", probe(s.reducer.Err))
	router.Get("/readyz", probe(s.reducer.Ready))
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
