// Package prom answers the Prometheus HTTP API from the stores.
//
// The stores hold deltas by window, so a window is a sample stamped at its end,
// and increase is a plain sum. An expression is evaluated for all steps at once,
// from the leaves up. On the way down it gathers a hint of what its operators
// will keep, with which a leaf asks the store for groups rather than series.
// docs/api/promql.md defines the language.
package prom

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
)

// Options say what to answer from.
type Options struct {
	Store                 *store.Store
	Sets                  *sets.Store
	Config                func() *config.Config
	MetricsFeed, SetsFeed func() ask.Feed
	Now                   func() time.Time // nil: time.Now
	Window                time.Duration    // the reducers'
}

const (
	// apiLevel is the release of Prometheus whose parameters these routes take.
	apiLevel = "2.55.0"
	// Evaluations share the cores and the memory for questions, so more would only be refused more often.
	maxRunning   = 4
	maxBodyBytes = 1 << 20
)

type server struct {
	Options
	running chan struct{}
}

// Mount adds all of /api/v1/ to a router.
func Mount(router chi.Router, opts Options) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &server{opts, make(chan struct{}, maxRunning)}
	router.Route("/api/v1", func(router chi.Router) {
		for path, handler := range map[string]http.HandlerFunc{
			"/query":               s.handle((*evaluation).instantQuery),
			"/query_range":         s.handle((*evaluation).rangeQuery),
			"/labels":              s.handle((*evaluation).labelNames),
			"/label/{name}/values": s.handle((*evaluation).labelValues),
			"/series":              s.handle((*evaluation).series),
			"/metadata":            s.handle((*evaluation).metadata),
			// With a field "features", Grafana would take us for Mimir.
			"/status/buildinfo": always(map[string]string{"application": "HiCam", "version": apiLevel}),
			// Grafana asks for these, and we have none.
			"/rules":           always(map[string][]any{"groups": {}}),
			"/query_exemplars": always([]any{}),
		} {
			router.Get(path, handler)
			router.Head(path, handler)
			router.Post(path, handler)
		}
		router.NotFound(func(w http.ResponseWriter, req *http.Request) {
			respond.JSON(w, http.StatusNotFound, refusal("not_found", fmt.Sprintf("HiCam does not support %.80q of the Prometheus API", req.URL.Path)))
		})
		router.MethodNotAllowed(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Allow", "GET, POST")
			respond.JSON(w, http.StatusMethodNotAllowed, refusal("bad_data", "this route takes GET or POST, not "+req.Method))
		})
	})
}

type reply struct {
	Status    string   `json:"status"`
	Data      any      `json:"data,omitempty"`
	ErrorType string   `json:"errorType,omitempty"`
	Error     string   `json:"error,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	Infos     []string `json:"infos,omitempty"`
}

func refusal(kind, message string) reply {
	return reply{Status: "error", ErrorType: kind, Error: message}
}

func always(data any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		respond.JSON(w, http.StatusOK, reply{Status: "success", Data: data})
	}
}

func (s *server) handle(answer func(*evaluation, *http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		req.Body = http.MaxBytesReader(w, req.Body, maxBodyBytes)
		r, err := s.run(req, answer)
		switch {
		case err == nil:
			respond.JSON(w, http.StatusOK, r)
		case errors.Is(err, ask.ErrInvalid):
			respond.JSON(w, http.StatusBadRequest, refusal("bad_data", err.Error()))
		// Prometheus's clients show the message only with these two statuses.
		case errors.Is(err, ask.ErrLimit), errors.Is(err, ask.ErrUnknown):
			respond.JSON(w, http.StatusUnprocessableEntity, refusal("execution", err.Error()))
		case errors.Is(err, ask.ErrBusy), errors.Is(err, context.Canceled):
			w.Header().Set("Retry-After", "1")
			respond.JSON(w, http.StatusServiceUnavailable, refusal("unavailable", err.Error()))
		default:
			respond.JSON(w, http.StatusInternalServerError, refusal("internal", err.Error()))
		}
	}
}

func (s *server) run(req *http.Request, answer func(*evaluation, *http.Request) (any, error)) (reply, error) {
	if err := req.ParseForm(); err != nil {
		return reply{}, invalid("the parameters cannot be read: %v", err)
	}
	cfg := s.Config()
	timeout, setting := time.Duration(cfg.Query.Timeout), "query.timeout"
	if req.Form.Get("timeout") != "" {
		ms, err := durationParam(req, "timeout")
		if err != nil {
			return reply{}, err
		}
		if asked := duration(ms); asked < timeout {
			timeout, setting = asked, "its timeout parameter"
		}
	}
	ctx, cancel := context.WithTimeoutCause(req.Context(), timeout,
		ask.Errorf(ask.ErrLimit, "the query takes more than %v (%s); narrow its range or its selectors", timeout, setting))
	defer cancel()
	select {
	case s.running <- struct{}{}:
		defer func() { <-s.running }()
	case <-ctx.Done():
		if len(s.running) == maxRunning {
			return reply{}, ask.Errorf(ask.ErrBusy, "%d other queries kept this one waiting for %v; try again later", maxRunning, timeout)
		}
		return reply{}, context.Cause(ctx)
	}
	e := s.newEvaluation(ctx, cfg)
	defer e.abort(nil)
	data, err := answer(e, req)
	if e.refusal != nil {
		err = e.refusal
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reply{Status: "success", Data: data, Warnings: e.warnings, Infos: e.infos}, err
}

func invalid(format string, args ...any) error { return ask.Errorf(ask.ErrInvalid, format, args...) }

func unsupported(format string, args ...any) error {
	return invalid("HiCam does not support "+format, args...)
}
