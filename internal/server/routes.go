package server

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hicam/hicam/wire"
)

func (s *server) routes() http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.GetHead)
	// Any web page may post plain text to a server on loopback, and any body
	// is taken for JSON.
	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(failure(http.StatusForbidden, "a page of another origin may not send batches"))
	named := router.With(middleware.SetHeader(wire.HomeHeader, s.reducer.ID()))
	named.Method(http.MethodPost, wire.BatchesPath, sameOrigin.Handler(s.reducer))
	named.Get("/v1/reducers", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, http.StatusOK, map[string]any{"reducers": s.cluster.reducers()})
	})
	router.Get("/healthz", probe(s.reducer.Err))
	router.Get("/readyz", probe(s.reducer.Ready))
	router.Method(http.MethodGet, "/metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	if s.opts.Pprof {
		router.Mount("/debug", middleware.Profiler())
	}
	router.NotFound(failure(http.StatusNotFound, "no such route; batches are posted to "+wire.BatchesPath))
	router.MethodNotAllowed(func(w http.ResponseWriter, req *http.Request) {
		allowed := http.MethodGet
		if router.Match(chi.NewRouteContext(), http.MethodPost, req.URL.Path) {
			allowed = http.MethodPost
		}
		w.Header().Set("Allow", allowed)
		failure(http.StatusMethodNotAllowed, fmt.Sprintf("this route takes %s, not %s", allowed, req.Method))(w, req)
	})
	return router
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if err := check(); err != nil {
			failure(http.StatusServiceUnavailable, err.Error())(w, req)
			return
		}
		respond(w, http.StatusOK, map[string]string{"status": "ok"})
	}
}

func failure(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { respond(w, status, wire.ErrorReply{Error: message}) }
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client is gone
}
