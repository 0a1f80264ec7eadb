// Package api answers questions under /v1/. openapi.yaml is its specification.
package api

import (
	"context"
	_ "embed"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
)

//go:embed openapi.yaml
var specification []byte

// Options are what the answers come from.
type Options struct {
	Store                 *store.Store
	Sets                  *sets.Store
	Config                func() *config.Config
	MetricsFeed, SetsFeed func() ask.Feed
	Now                   func() time.Time // nil: time.Now
}

// A route answers one kind of question.
type route struct {
	answer     func(*request) (reply, error)
	parameters []string // besides format
}

// A reply is an answer in both of its formats.
type reply struct {
	json  any
	table func() *answer.Table
	// headers carries, by prefix, what a table has no place for.
	headers   map[string]answer.Completeness
	truncated bool
}

func covered(json any, c answer.Completeness, table func() *answer.Table) reply {
	return reply{json: json, table: table, headers: map[string]answer.Completeness{"Hicam-": c}}
}

// selecting lists the parameters of a route that has filters and a range.
func selecting(others ...string) []string {
	return slices.Concat(others, []string{"where", "where_not", "match", "from", "to"})
}

var routes = map[string]route{
	"/v1/sum":               {(*request).sum, selecting("name", "by", "step", "top")},
	"/v1/gauge":             {(*request).gauge, selecting("name", "by", "step", "top")},
	"/v1/quantiles":         {(*request).quantiles, selecting("name", "q", "by", "step", "top")},
	"/v1/metrics":           {(*request).metrics, []string{"prefix"}},
	"/v1/datasets":          {(*request).datasets, selecting("view", "by", "top")},
	"/v1/report":            {(*request).report, selecting("month", "by")},
	"/v1/distinct":          {(*request).distinct, selecting("name", "by", "period", "each", "top", "ids", "progress")},
	"/v1/distinct/contains": {(*request).contains, selecting("name", "member", "period", "ids")},
	"/v1/distinct/overlap": {(*request).overlap, selecting("name", "period", "ids", "progress",
		"second_name", "second_where", "second_where_not", "second_match", "second_from", "second_to", "second_period")},
}

// Mount adds the routes.
func Mount(router chi.Router, opts Options) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	get := func(path string, serve func(*Options, http.ResponseWriter, *http.Request)) {
		router.Get(path, func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			serve(&opts, w, req)
		})
	}
	for path, rt := range routes {
		get(path, rt.serve)
	}
	get("/v1/distinct/export", exportSet)
	router.Get("/v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(specification) // the client is gone
	})
}

func (rt route) serve(opts *Options, w http.ResponseWriter, req *http.Request) {
	r, err := newRequest(opts, req, append(slices.Clip(rt.parameters), "format"))
	if err != nil {
		refuse(w, err)
		return
	}
	asCSV := r.choice("format", "json", "json", "csv") == "csv"
	lines := &progress{w: w, now: opts.Now, last: r.now}
	if r.flag("progress") {
		if r.progress = lines.tell; asCSV {
			r.fail("progress comes as JSON lines, so it cannot go with format=csv")
		}
	}
	rep, err := rt.answer(r)
	switch {
	case err != nil && lines.started:
		lines.write(map[string]string{"error": err.Error()})
	case err != nil:
		refuse(w, err)
	case r.progress != nil:
		lines.write(rep.json)
	case asCSV:
		for prefix, c := range rep.headers {
			setHeaders(w.Header(), prefix, c)
		}
		if rep.truncated {
			w.Header().Set("Hicam-Truncated", "true")
		}
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		_ = rep.table().WriteCSV(w, nil) // the client is gone
	default:
		respond.JSON(w, http.StatusOK, rep.json)
	}
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, ask.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, ask.ErrUnknown):
		status = http.StatusNotFound
	case errors.Is(err, ask.ErrLimit):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, ask.ErrBusy):
		status = http.StatusTooManyRequests
		w.Header().Set("Retry-After", "1")
	case errors.Is(err, context.Canceled):
		status = http.StatusServiceUnavailable // if anyone still listens, the server is stopping
	}
	respond.Error(w, status, err.Error())
}
