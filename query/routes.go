package query

import (
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query/internal/api"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/dashboard"
	"github.com/hicam/hicam/query/internal/feed"
	"github.com/hicam/hicam/query/internal/prom"
	"github.com/hicam/hicam/sink"
)

// Mount adds the native API, the Prometheus API and the dashboard to a router.
// The routes that change data go to writers instead.
func (s *Service) Mount(readers, writers chi.Router) {
	writers.With(s.whileOpen, s.inTime).Method(http.MethodPost, "/v1/distinct/import", s.sets.ImportHandler(s.write))
	r := readers.With(s.whileOpen, s.inTime)
	api.Mount(r, api.Options{
		Store: s.store, Sets: s.sets, Config: s.opts.Config, MetricsFeed: s.metricsFeed.State, SetsFeed: s.setsFeed.State, Now: time.Now,
	})
	prom.Mount(r, prom.Options{
		Store: s.store, Sets: s.sets, Config: s.opts.Config, MetricsFeed: s.metricsFeed.State, SetsFeed: s.setsFeed.State, Now: time.Now,
		Window: s.opts.Window,
	})
	r.Method(http.MethodGet, "/v1/alerts", s.alerter)
	r.Get("/v1/export", s.export)
	r.Get("/v1/backup", s.backup)
	pages := dashboard.Handler()
	r.Method(http.MethodGet, "/", pages)
	r.Method(http.MethodGet, "/assets/*", pages)
}

// SignInPage answers with the dashboard's form for a token, and what was wrong with the last one.
func SignInPage(w http.ResponseWriter, req *http.Request, status int, problem string) {
	dashboard.SignIn(w, req, status, problem)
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
		deadline := time.Now().Add(time.Duration(s.opts.Config().Query.Timeout)).Add(2 * time.Minute)
		_ = http.NewResponseController(w).SetWriteDeadline(deadline) // where there are no deadlines, none needs moving
		next.ServeHTTP(w, r)
	})
}

// FeedStatus says how far one store has followed its events, as /v1/status does.
type FeedStatus struct {
	Name      sink.Topic `json:"name"`
	AsOf      *time.Time `json:"as_of"`
	Stalled   bool       `json:"stalled"`
	LastEvent *time.Time `json:"last_event"`
	Events    int64      `json:"events"`
	Gaps      []ask.Gap  `json:"gaps"`
}

// Feeds returns the status of each store.
func (s *Service) Feeds() []FeedStatus {
	orNull := func(t time.Time) *time.Time {
		if t.IsZero() {
			return nil
		}
		return new(t.In(s.opts.Config().Location()))
	}
	status := func(name sink.Topic, f *feed.Feed) FeedStatus {
		state := f.State()
		return FeedStatus{name, orNull(state.AsOf), state.Stalled, orNull(state.LastEvent), f.Events(), append([]ask.Gap{}, state.Gaps...)}
	}
	return []FeedStatus{status(sink.Metrics, s.metricsFeed), status(sink.Sets, s.setsFeed)}
}
