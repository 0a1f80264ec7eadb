package prom

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/prometheus/common/model"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// It is a Friday, and the window that starts at ten is open.
var (
	ten = time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	now = ten.Add(30 * time.Second)
)

func minutesAgo(n int) time.Time { return ten.Add(-time.Duration(n) * time.Minute) }

func daysAgo(n int) time.Time { return ten.AddDate(0, 0, -n) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is the API on real stores.
type rig struct {
	testing.TB
	router        http.Handler
	opts          Options
	dir           string
	metrics, sets ask.Feed
}

func newRig(t testing.TB, settings string) *rig {
	cfg := must(config.Parse("test", []byte(settings)))
	r := &rig{TB: t, dir: t.TempDir(), metrics: ask.Feed{AsOf: now}, sets: ask.Feed{AsOf: now}}
	r.opts = Options{
		Window: time.Minute, Now: func() time.Time { return now },
		MetricsFeed: func() ask.Feed { return r.metrics }, SetsFeed: func() ask.Feed { return r.sets },
		Config: func() *config.Config { return cfg },
	}
	r.opts.Sets = must(sets.Open(sets.Options{Dir: t.TempDir(), Config: r.opts.Config, Now: r.opts.Now}))
	r.openStore()
	t.Cleanup(func() { r.equal("closing", []error{r.opts.Store.Close(), r.opts.Sets.Close()}, "[<nil> <nil>]") })
	return r
}

func (r *rig) openStore() {
	r.opts.Store = must(store.Open(store.Options{
		Dir: r.dir, MemoryBytes: 1 << 30, Config: r.opts.Config, Now: r.opts.Now, Logger: slog.New(slog.DiscardHandler),
	}))
	r.mount()
}

func (r *rig) mount() {
	router := respond.NewRouter()
	Mount(router, r.opts)
	r.router = router
}

// rollUp reopens the store, which then tends to its rows, and waits until a metric has the step at a time.
func (r *rig) rollUp(name string, at time.Time, step time.Duration) {
	r.equal("closing", r.opts.Store.Close(), nil)
	r.openStore()
	q := store.Question{Name: name, Kind: wire.KindCounter, From: at, To: at.Add(time.Minute), Step: time.Minute}
	for deadline := time.Now().Add(time.Minute); must(r.opts.Store.Ask(r.Context(), q)).Step != step; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%s was never rolled up to %v", name, step)
		}
	}
}

// event takes tags as key=value.
func event(kind wire.Kind, name string, window time.Time, tags ...string) wire.Event {
	e := wire.Event{Version: 1, ID: "test-0", Kind: kind, Name: name, WindowStart: window.UnixMilli(), WindowMS: 60_000, Tags: map[string]string{}}
	for _, tag := range tags {
		if key, value, _ := strings.Cut(tag, "="); value != "" {
			e.Tags[key] = value
		}
	}
	return e
}

func counter(name string, window time.Time, value int64, tags ...string) wire.Event {
	e := event(wire.KindCounter, name, window, tags...)
	e.Value = value
	return e
}

func gauge(name string, window time.Time, readings []float64, tags ...string) wire.Event {
	e := event(wire.KindGauge, name, window, tags...)
	e.Min, e.Max, e.Count = slices.Min(readings), slices.Max(readings), int64(len(readings))
	for _, v := range readings {
		e.Sum += v
	}
	return e
}

func histogram(name string, window time.Time, buckets []wire.Bucket, tags ...string) wire.Event {
	e := event(wire.KindHistogram, name, window, tags...)
	e.Buckets = buckets
	return e
}

func members(name string, window time.Time, ids string, tags ...string) wire.Event {
	set, partial := bitmapagg.New(bitmapagg.Hash64), &bytes.Buffer{}
	must(0, set.AddAll(strings.Fields(ids)))
	must(set.WriteTo(partial))
	e := event(wire.KindSet, name, window, tags...)
	e.IDs, e.Partial = "hash64", partial.Bytes()
	return e
}

func (r *rig) commit(events ...wire.Event) {
	commit := r.opts.Store.Commit
	if events[0].Kind == wire.KindSet {
		commit = r.opts.Sets.Commit
	}
	must(0, commit(r.Context(), events, []byte("checkpoint")))
}

type response struct {
	reply
	Code int
	Data json.RawMessage
}

// post takes parameters as name=value, unescaped.
func (r *rig) post(path string, params ...string) (res response) {
	form := url.Values{}
	for _, p := range params {
		name, value, _ := strings.Cut(p, "=")
		form.Add(name, value)
	}
	req := httptest.NewRequest(http.MethodPost, "/api/v1/"+path, strings.NewReader(form.Encode()))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r.send(req)
}

func (r *rig) send(req *http.Request) (res response) {
	w := httptest.NewRecorder()
	r.router.ServeHTTP(w, req)
	var data struct{ Data json.RawMessage }
	must(0, json.Unmarshal(w.Body.Bytes(), &res.reply))
	must(0, json.Unmarshal(w.Body.Bytes(), &data))
	res.Code, res.Data = w.Code, data.Data
	return res
}

func seconds(t time.Time) string { return model.TimeFromUnixNano(t.UnixNano()).String() }

func (r *rig) at(t time.Time, query string) response {
	return r.post("query", "query="+query, "time="+seconds(t))
}

func (r *rig) over(start, end time.Time, step time.Duration, query string) response {
	return r.post("query_range", "query="+query, "start="+seconds(start), "end="+seconds(end), fmt.Sprint("step=", step.Seconds()))
}

// matrix decodes any result with Prometheus's own types.
func (res response) matrix() (m model.Matrix) {
	var data struct {
		ResultType model.ValueType
		Result     json.RawMessage
	}
	must(0, json.Unmarshal(res.Data, &data))
	switch data.ResultType {
	case model.ValMatrix:
		must(0, json.Unmarshal(data.Result, &m))
	case model.ValVector:
		var v model.Vector
		must(0, json.Unmarshal(data.Result, &v))
		for _, s := range v {
			m = append(m, &model.SampleStream{Metric: s.Metric, Values: []model.SamplePair{{Timestamp: s.Timestamp, Value: s.Value}}})
		}
	default:
		var s model.Scalar
		must(0, json.Unmarshal(data.Result, &s))
		m = model.Matrix{{Metric: model.Metric{model.MetricNameLabel: "scalar"}, Values: []model.SamplePair{{Timestamp: s.Timestamp, Value: s.Value}}}}
	}
	return m
}

// lines gives each series with its values, in the order of the reply.
func (res response) lines() (lines []string) {
	if res.Code != http.StatusOK {
		return []string{fmt.Sprint(res.Code, " ", res.Error)}
	}
	for _, s := range res.matrix() {
		line := s.Metric.String()
		for _, p := range s.Values {
			line += " " + p.Value.String()
		}
		lines = append(lines, line)
	}
	return lines
}

func (res response) String() string {
	return strings.Join(slices.Sorted(slices.Values(res.lines())), "; ")
}

// equal compares as printed.
func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%.200s:\n got %v\nwant %v", what, got, want)
	}
}

func (r *rig) mentions(what string, got any, want ...string) {
	r.Helper()
	for _, part := range want {
		if !strings.Contains(fmt.Sprint(got), part) {
			r.Errorf("%.200s: %q is not in\n%.1000v", what, part, got)
		}
	}
}

func (r *rig) expect(t time.Time, answers map[string]string) {
	r.Helper()
	for query, want := range answers {
		r.equal(query, r.at(t, query), want)
	}
}

func (r *rig) refuses(status int, messages map[string]string) {
	r.Helper()
	for query, want := range messages {
		r.mentions(query, r.at(ten, query), fmt.Sprint(status, " "), want)
	}
}
