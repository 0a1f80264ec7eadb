package query

import (
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query/internal/api"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/dashboard"
	"github.com/hicam/hicam/query/internal/prom"
)

// Mount adds the native API, the Prometheus API and the dashboard to a router.
// The routes that change data go to writers instead, which may be the same router.
// It checks no token: that is for the routers' middleware.
func (s *Service) Mount(readers, writers chi.Router) {
	writers.With(s.whileOpen, s.inTime).Method(http.MethodPost, "/v1/distinct/import", s.sets.ImportHandler(s.write))
	r := readers.With(s.whileOpen, s.inTime, s.questions.Middleware)
	api.Mount(r, api.Options{
		Store: s.store, Sets: s.sets, Config: s.settings, MetricsFeed: s.metricsFeed.State, SetsFeed: s.setsFeed.State, Now: clock.Now,
	})
	prom.Mount(r, prom.Options{
		Store: s.store, Sets: s.sets, Config: s.settings, MetricsFeed: s.metricsFeed.State, SetsFeed: s.setsFeed.State, Now: clock.Now,
		Window: s.opts.Window,
	})
	r.Method(http.MethodGet, "/v1/alerts", s.alerter)
	downloads := readers.With(s.whileOpen, budget.New(maxDownloads, time.Now).Middleware)
	downloads.Get("/v1/export", s.export)
	downloads.Get("/v1/backup", s.backup)
	pages := dashboard.Handler()
	r.Method(http.MethodGet, "/", pages)
	r.Method(http.MethodGet, "/assets/*", pages)
}

// whileOpen keeps Close from taking the stores away under a request.
func (s *Service) whileOpen(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.requests.TryRLock() {
			respond.Error(w, http.StatusServiceUnavailable, "the server is shutting down")
			return
		}
		defer s.requests.RUnlock()
		next.ServeHTTP(w, r)
	})
}

// inTime keeps the server's write deadline from cutting off what query.timeout allows.
func (s *Service) inTime(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		deadline := time.Now().Add(time.Duration(s.settings().Query.Timeout)).Add(2 * time.Minute)
		_ = http.NewResponseController(w).SetWriteDeadline(deadline) // where there are no deadlines, none needs moving
		next.ServeHTTP(w, r)
	})
}
