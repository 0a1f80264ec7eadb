package api

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// The tests' time zone is half an hour off UTC's hours. Today is a Friday.
var (
	india = time.FixedZone("", 19800)
	today = time.Date(2026, 12, 25, 0, 0, 0, 0, india)
	now   = today.Add(10*time.Hour + 30*time.Second)
)

var loadSpecification = sync.OnceValues(func() (*openapi3.T, error) {
	openapi3filter.RegisterBodyDecoder("application/x-ndjson", openapi3filter.PlainBodyDecoder)
	return openapi3.NewLoader().LoadFromData(specification)
})

// A rig is the API on real stores. It checks every reply against openapi.yaml.
type rig struct {
	*testing.T
	url    string
	serve  func() // opens the store, and sets url
	store  *store.Store
	sets   *sets.Store
	config atomic.Pointer[config.Config]
	feed   atomic.Pointer[ask.Feed]
	// The API's clock goes forward by tick each time that it is read.
	tick, elapsed atomic.Int64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, settings string) *rig {
	t.Parallel()
	r := &rig{T: t}
	r.configure(settings)
	r.feed.Store(&ask.Feed{AsOf: now.Add(-time.Second), FillingFrom: now.Add(-90 * time.Second)})
	clock, logger := func() time.Time { return now }, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	r.sets = must(sets.Open(sets.Options{Dir: t.TempDir(), Config: r.config.Load, Logger: logger, Now: clock}))
	dir := t.TempDir()
	t.Cleanup(func() { r.equal("closing", []error{r.store.Close(), r.sets.Close()}, "[<nil> <nil>]") })
	r.serve = func() {
		r.store = must(store.Open(store.Options{Dir: dir, MemoryBytes: 512 << 20, Config: r.config.Load, Logger: logger, Now: clock}))
		router, feed := respond.NewRouter(), func() ask.Feed { return *r.feed.Load() }
		Mount(router, Options{Store: r.store, Sets: r.sets, Config: r.config.Load, MetricsFeed: feed, SetsFeed: feed, Now: func() time.Time {
			return now.Add(time.Duration(r.elapsed.Add(r.tick.Load())))
		}})
		server := httptest.NewServer(router)
		r.url = server.URL
		t.Cleanup(server.Close)
	}
	r.serve()
	return r
}

// rollUp reopens the store, which then tends to its rows, and waits until a counter is kept in such steps.
func (r *rig) rollUp(name string, from, to time.Time, step time.Duration) {
	r.equal("closing", r.store.Close(), nil)
	r.serve()
	for at, deadline := from, time.Now().Add(time.Minute); at.Before(to); {
		a := must(r.store.Ask(r.Context(), store.Question{Name: name, Kind: wire.KindCounter, From: at, To: at.Add(time.Minute), Step: time.Minute}))
		if a.Step == step {
			at = a.To
		} else if time.Sleep(5 * time.Millisecond); time.Now().After(deadline) {
			r.Fatalf("%s was never rolled up to %v", name, step)
		}
	}
}

func (r *rig) configure(settings string) {
	r.config.Store(must(config.Parse("test", []byte("time_zone: Asia/Kolkata\n"+settings))))
}

// event takes tags as key=value.
func event(kind wire.Kind, name string, at time.Time, tags ...string) wire.Event {
	e := wire.Event{Version: 1, ID: "test-0", Kind: kind, Name: name, WindowStart: at.Truncate(time.Minute).UnixMilli(), WindowMS: 60_000, Tags: map[string]string{}}
	for _, tag := range tags {
		if key, value, _ := strings.Cut(tag, "="); value != "" {
			e.Tags[key] = value
		}
	}
	return e
}

func counter(name string, at time.Time, value int64, tags ...string) wire.Event {
	e := event(wire.KindCounter, name, at, tags...)
	e.Value = value
	return e
}

// moved is fs.bytes as a reducer with zones emits it.
func moved(at time.Time, value int64, op, src, dst string, tags ...string) wire.Event {
	cross := fmt.Sprint(src != dst)
	if src == "unknown" || dst == "unknown" {
		cross = "unknown"
	}
	return counter("fs.bytes", at, value, append(tags, "op="+op, "src_zone="+src, "dst_zone="+dst, "cross_zone="+cross)...)
}

func (r *rig) commit(events ...wire.Event) {
	r.Helper()
	commit := r.store.Commit
	if events[0].Kind == wire.KindSet {
		commit = r.sets.Commit
	}
	if err := commit(r.Context(), events, []byte("checkpoint")); err != nil {
		r.Fatal(err)
	}
}

// get takes a URL's path and query, and further parameters as name=value, unescaped.
func (r *rig) get(target string, params ...string) (*http.Response, []byte) {
	r.Helper()
	for _, p := range params {
		name, value, _ := strings.Cut(p, "=")
		target += "&" + name + "=" + url.QueryEscape(value)
	}
	res := must(http.Get(r.url + target))
	body := must(io.ReadAll(res.Body))
	_ = res.Body.Close()
	doc := must(loadSpecification())
	item := doc.Paths.Find(res.Request.URL.Path)
	if err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: res.Request, Route: &routers.Route{Spec: doc, PathItem: item, Operation: item.Get}},
		Status:                 res.StatusCode, Header: res.Header, Body: io.NopCloser(bytes.NewReader(body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}); err != nil {
		r.Errorf("%.200s: %.2000v", target, err)
	}
	return res, body
}

// result has the fields of several kinds of answer.
type result struct {
	answer.Completeness
	Total *big.Int
	Rows  []struct {
		Tags                map[string]string
		Time                time.Time
		Value, Count        *big.Int
		PerSecond           float64 `json:"per_second"`
		Min, Max, Mean, Sum *float64
		Quantiles           map[string]*float64
		AtLeast             []string `json:"at_least"`
	}
	IDs           string
	CollisionOdds float64 `json:"collision_odds"`
	Contains      bool
	LastSeen      *time.Time `json:"last_seen"`
	First, Second *result
	Value, Both   int
	Share         *float64
}

func decode[T any](r *rig, target string, params ...string) (out T) {
	r.Helper()
	res, body := r.get(target, params...)
	if err := json.Unmarshal(body, &out); err != nil || res.StatusCode != http.StatusOK {
		r.Fatalf("%.200s %q: %s, %.500s, %v", target, params, res.Status, body, err)
	}
	return out
}

func (r *rig) ask(target string, params ...string) result {
	r.Helper()
	return decode[result](r, target, params...)
}

func (r *rig) csv(target string, params ...string) (http.Header, [][]string) {
	r.Helper()
	res, body := r.get(target, append(params, "format=csv")...)
	if res.StatusCode != http.StatusOK {
		r.Fatalf("%s: %s, %s", target, res.Status, body)
	}
	return res.Header, must(csv.NewReader(bytes.NewReader(body)).ReadAll())
}

// equal compares as printed.
func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (r *rig) mentions(what string, got any, want ...string) {
	r.Helper()
	for _, part := range want {
		if !strings.Contains(fmt.Sprint(got), part) {
			r.Errorf("%.200s: %q is not in\n%v", what, part, got)
		}
	}
}

func daysAgo(n int) time.Time { return today.AddDate(0, 0, -n) }
