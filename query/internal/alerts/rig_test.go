package alerts

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// rig is an Alerter over a real store, with a clock and a feed that the test sets.
type rig struct {
	*Alerter
	t       *testing.T
	store   *store.Store
	dir     string
	log     bytes.Buffer
	events  int
	failure error           // of every question
	spoil   func(*ask.Feed) // changes a feed that is in order

	mu     sync.Mutex // the store's upkeep reads these too
	now    time.Time
	config *config.Config
}

// noon is on a Wednesday, and the last of its month.
var noon = time.Date(2026, 9, 30, 12, 0, 0, 0, time.UTC)

func newRig(t *testing.T, yaml string) *rig {
	g := &rig{t: t, dir: t.TempDir(), now: noon}
	g.configure(yaml)
	var err error
	g.store, err = store.Open(store.Options{Dir: t.TempDir(), MemoryBytes: 256 << 20, Config: g.currentConfig, Logger: slog.New(slog.DiscardHandler), Now: g.clock})
	g.must(err)
	t.Cleanup(func() { g.must(g.store.Close()) })
	g.restart()
	return g
}

func (g *rig) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *rig) clock() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.now
}

func (g *rig) currentConfig() *config.Config {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.config
}

func (g *rig) configure(yaml string) {
	g.t.Helper()
	c, err := config.Parse("test.yaml", []byte(yaml))
	g.must(err)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.config = c
}

func (g *rig) restart() {
	g.t.Helper()
	var err error
	g.Alerter, err = New(Options{Store: g, Config: g.currentConfig, Feed: g.feed, Logger: slog.New(slog.NewTextHandler(&g.log, nil)), Dir: g.dir, Now: g.clock})
	g.must(err)
}

func (g *rig) feed() ask.Feed {
	feed := ask.Feed{AsOf: g.now, LastEvent: g.now, FillingFrom: g.now.Add(-5 * time.Second).Truncate(time.Minute)}
	if g.spoil != nil {
		g.spoil(&feed)
	}
	return feed
}

func (g *rig) Ask(ctx context.Context, q store.Question) (store.Answer, error) {
	if g.failure != nil {
		return store.Answer{}, g.failure
	}
	return g.store.Ask(ctx, q)
}

func (g *rig) FoldedTags(ctx context.Context, q store.Question, tags []string) ([]string, error) {
	return g.store.FoldedTags(ctx, q, tags)
}

// event is in the window that was open so long ago. Tags are keys and values in turn.
func (g *rig) event(ago time.Duration, value int64, tags ...string) wire.Event {
	g.events++
	e := wire.Event{
		Version: 1, ID: fmt.Sprintf("test-%d", g.events), Kind: wire.KindCounter, Name: metricName, Value: value,
		WindowStart: g.now.Add(-ago).Truncate(time.Minute).UnixMilli(), WindowMS: 60_000, Tags: map[string]string{},
	}
	for pair := range slices.Chunk(tags, 2) {
		e.Tags[pair[0]] = pair[1]
	}
	return e
}

func (g *rig) commit(events ...wire.Event) {
	g.t.Helper()
	g.must(g.store.Commit(g.t.Context(), events, nil))
}

// after lets time pass, makes a round, and returns what /v1/alerts says.
func (g *rig) after(d time.Duration) (s status) {
	g.t.Helper()
	g.mu.Lock()
	g.now = g.now.Add(d)
	g.mu.Unlock()
	g.round(g.t.Context())
	page := httptest.NewRecorder()
	g.ServeHTTP(page, nil)
	g.must(json.Unmarshal(page.Body.Bytes(), &s))
	return s
}

// want checks which subjects fire after so long.
func (g *rig) want(d time.Duration, subjects ...string) status {
	g.t.Helper()
	s := g.after(d)
	var got []string
	for _, a := range s.Alerts {
		got = append(got, a.Tags["user"]+a.Tags["app"]+a.Tags["src_zone"]+a.Tags["dst_zone"])
	}
	slices.Sort(got)
	if slices.Sort(subjects); !slices.Equal(got, subjects) {
		g.t.Fatalf("at %v, %q fire and not %q; problems: %q", g.now, got, subjects, s.Problems)
	}
	return s
}

// receiver stands in for an Alertmanager that fails on demand.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	status int
	posts  []string // each as its alerts' users, with a ! on those that have ended
}

func (g *rig) newReceiver() *receiver {
	r := &receiver{status: http.StatusOK}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		var alerts []struct {
			Labels map[string]string
			EndsAt time.Time
		}
		if err := json.NewDecoder(req.Body).Decode(&alerts); err != nil || req.URL.Path != alertsPath {
			g.t.Errorf("%s %s: %v", req.Method, req.URL, err)
		}
		var users []string
		for _, a := range alerts {
			users = append(users, a.Labels["user"]+map[bool]string{false: "!"}[a.EndsAt.After(g.clock())])
		}
		if w.WriteHeader(r.status); r.status == http.StatusOK {
			r.posts = append(r.posts, strings.Join(users, " "))
		}
	}))
	g.t.Cleanup(r.Close)
	return r
}

func (r *receiver) answerWith(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// want checks what was taken since the last call.
func (r *receiver) want(t *testing.T, posts ...string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.posts, posts) {
		t.Fatalf("got the posts %q, want %q", r.posts, posts)
	}
	r.posts = nil
}
