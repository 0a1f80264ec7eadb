package store

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"go.uber.org/goleak"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/wire"
)

func TestMain(m *testing.M) {
	runChild()
	goleak.VerifyTestMain(m)
}

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// A fixture is a store with a clock and a configuration that a test sets.
type fixture struct {
	*Store
	t      testing.TB
	dir    string
	memory int64
	clock  atomic.Int64
	config atomic.Pointer[config.Config]
}

func newFixture(t testing.TB, yaml string) *fixture {
	return openFixture(t, t.TempDir(), yaml, MinMemoryBytes, noon)
}

func openFixture(t testing.TB, dir, yaml string, memory int64, now time.Time) *fixture {
	f := &fixture{t: t, dir: dir, memory: memory}
	f.clock.Store(now.UnixMilli())
	f.configure(yaml)
	f.reopen()
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) configure(yaml string) {
	f.t.Helper()
	c, err := config.Parse("test.yaml", []byte(yaml))
	must(f.t, err)
	f.config.Store(c)
}

func (f *fixture) now() time.Time { return utc(f.clock.Load()) }

func (f *fixture) options() Options {
	return Options{Dir: f.dir, MemoryBytes: f.memory, Config: f.config.Load, Logger: slog.New(slog.DiscardHandler), Now: f.now}
}

func (f *fixture) reopen() {
	f.t.Helper()
	if f.Store != nil {
		must(f.t, f.Close())
	}
	s, err := Open(f.options())
	must(f.t, err)
	f.Store = s
}

// wait moves the clock on, and does the upkeep that is then due.
func (f *fixture) wait(d time.Duration) {
	f.t.Helper()
	f.clock.Add(d.Milliseconds())
	must(f.t, f.tend(f.t.Context()))
}

func (f *fixture) commit(events ...wire.Event) {
	f.t.Helper()
	must(f.t, f.Commit(f.t.Context(), events, nil))
}

// whole fills in a question about all of the counter "m".
func whole(q Question) Question {
	if q.Name == "" {
		q.Name = "m"
	}
	if q.Kind == "" {
		q.Kind = wire.KindCounter
	}
	if q.To.IsZero() {
		q.From, q.To = noon.AddDate(-5, 0, 0), noon.AddDate(5, 0, 0)
	}
	return q
}

func (f *fixture) ask(q Question) Answer {
	f.t.Helper()
	answer, err := f.Ask(f.t.Context(), whole(q))
	must(f.t, err)
	return answer
}

// expect compares an answer's rows, each written as "map[tag:text]=value".
func (f *fixture) expect(q Question, want string) {
	f.t.Helper()
	var rows []string
	for _, row := range f.ask(q).Rows {
		rows = append(rows, fmt.Sprintf("%v=%v", row.Tags, row.Value))
	}
	if got := strings.Join(rows, " "); got != want {
		f.t.Errorf("%+v\n got %s\nwant %s", q, got, want)
	}
}

func (f *fixture) all() []Metric {
	f.t.Helper()
	list, _, err := f.Metrics(f.t.Context(), func(string, wire.Kind) bool { return true })
	must(f.t, err)
	return list
}

func (f *fixture) count(from string) (n int64) {
	f.t.Helper()
	must(f.t, f.db.sql.QueryRow("SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func counter(at time.Time, value int64, tags ...string) wire.Event {
	e := wire.Event{Kind: wire.KindCounter, Name: "m", WindowStart: at.UnixMilli(), WindowMS: 60_000, Value: value, Tags: map[string]string{}}
	for i := 0; i < len(tags); i += 2 {
		e.Tags[tags[i]] = tags[i+1]
	}
	return e
}

func valueOf(c prometheus.Counter) float64 {
	var m dto.Metric
	_ = c.Write(&m)
	return m.GetCounter().GetValue()
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestAnotherVersionIsRefused(t *testing.T) {
	f := newFixture(t, "")
	_, err := f.db.sql.Exec("UPDATE identity SET version = 2")
	must(t, err)
	must(t, f.Close())
	_, err = Open(f.options())
	wantError(t, err, "has version 2, and this release reads version 1")
}

func TestNothingIsDownloaded(t *testing.T) {
	f := newFixture(t, "")
	if n := f.count("duckdb_settings() WHERE name IN ('autoinstall_known_extensions', 'autoload_known_extensions') AND value = 'false'"); n != 2 {
		t.Errorf("%d of the 2 settings that fetch extensions are off", n)
	}
}

func TestCatalogue(t *testing.T) {
	f := newFixture(t, "retention: {days: 10d}")
	gauge := counter(noon.Add(time.Hour), 0, "host", "h")
	gauge.Kind = wire.KindGauge
	f.commit(counter(noon, 1, "b", "x", "empty", ""), gauge)
	f.commit(counter(noon.AddDate(0, 0, -2), 1, "a", "x"))
	const want = "[{m counter [a b] 2026-02-28 12:00:00 +0000 UTC 2026-03-02 12:01:00 +0000 UTC} " +
		"{m gauge [host] 2026-03-02 13:00:00 +0000 UTC 2026-03-02 13:01:00 +0000 UTC}]"
	for range 2 {
		if got := fmt.Sprint(f.all()); got != want {
			t.Errorf("got %s", got)
		}
		if got := fmt.Sprint(f.DaysWithoutData(t.Context(), "m", noon.AddDate(0, 0, -3), noon.AddDate(0, 0, 3))); got != "[2026-02-27 2026-03-01] <nil>" {
			t.Errorf("days without data: %s", got)
		}
		ended, end := context.WithCancel(t.Context())
		end()
		if days, err := f.DaysWithoutData(ended, "m", noon.AddDate(0, 0, -3), noon); err == nil {
			t.Errorf("a look that failed says that the days without data are %v", days)
		}
		f.reopen()
	}
	f.wait(12 * 24 * time.Hour)
	for _, table := range []string{"windows", "hours", "days", "words", "spans", "catalogue"} {
		if n := f.count(table); n != 0 || len(f.all()) != 0 {
			t.Errorf("past retention, %s has %d rows, and the catalogue is %v", table, n, f.all())
		}
	}
	// Its word was deleted, and must not be taken from the cache.
	f.commit(counter(noon, 1, "b", "x"))
	f.wait(time.Minute)
	f.commit(counter(noon, 2, "b", "x"))
	f.expect(Question{By: []string{"b"}}, "map[b:x]=2")
}

func TestImpossibleEventsArePassedOver(t *testing.T) {
	f := newFixture(t, "")
	events := []wire.Event{counter(noon, 1)}
	for _, spoil := range []func(*wire.Event){
		func(e *wire.Event) { e.Kind = wire.KindSet },
		func(e *wire.Event) { e.Name = "" },
		func(e *wire.Event) { e.WindowMS = 0 },
		func(e *wire.Event) { e.WindowMS = 1 << 62 },
		func(e *wire.Event) { e.WindowStart = 1<<63 - 1 },
		func(e *wire.Event) { e.WindowStart = -1 << 63 },
	} {
		events = append(events, counter(noon, 10))
		spoil(&events[len(events)-1])
	}
	f.commit(append(events, counter(time.Date(1, 6, 1, 0, 0, 0, 0, time.UTC), 100))...)
	f.wait(time.Minute)
	f.expect(Question{To: noon.AddDate(9000, 0, 0)}, "map[]=1")
	if n := valueOf(f.metrics.skipped); n != 6 {
		t.Errorf("%v events are counted as skipped", n)
	}
}

func TestRetentionSettings(t *testing.T) {
	for yaml, want := range map[string]string{
		"":                                     "{3d 45d 400d 830d}",
		"retention: {days: 2d}":                "{2d 2d 2d 830d}",
		"retention: {windows: 60d}":            "{60d 60d 400d 830d}",
		"retention: {days: 3m}":                "retention.days: 3m is less than a day",
		"retention: {windows: 500d}":           "retention.windows: 500d is longer than retention.days",
		"retention: {windows: 2d, hours: 1d}":  "retention.windows: 2d is longer than retention.hours",
		"archive: {every: 1h}":                 "archive.dir: the directory is missing",
		"archive: {dir: 'hdfs://nn/archive'}":  "is a URL",
		"archive: {dir: ~/archive}":            "is not an absolute path",
		"archive: {dir: /archive, every: 0ms}": "archive.every: 0s is less than a second",
	} {
		c, err := config.Parse("test.yaml", []byte(yaml))
		if err != nil {
			wantError(t, err, want)
		} else if got := fmt.Sprint(c.Retention); got != want {
			t.Errorf("%q gives %s, want %s", yaml, got, want)
		}
	}
}

// Their bounds are stored as runs, so this decides the size of the store.
func TestBucketsWithTheSameBoundsLieTogether(t *testing.T) {
	f := openFixture(t, t.TempDir(), "", 0, noon)
	var events []wire.Event
	for app := range 20 {
		e := counter(noon, 0, "app", fmt.Sprint(app))
		e.Kind, e.Buckets = wire.KindHistogram, []wire.Bucket{{LE: 1, Count: 1}, {GT: new(1.0), LE: 2, Count: 2}, {GT: new(2.0), LE: 4, Count: 3}}
		events = append(events, e)
	}
	must(t, f.Commit(t.Context(), events, nil))
	for _, table := range []string{"windows", "hours"} {
		if runs := f.count("(FROM " + table + " QUALIFY high IS DISTINCT FROM lag(high) OVER (ORDER BY rowid))"); runs != 3 {
			t.Errorf("%s has %d runs of bounds, want 3", table, runs)
		}
		f.wait(4 * 24 * time.Hour)
	}
}
