package fsclient

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/reporter"
	"github.com/hicam/hicam/wire"
)

// rig stands in for a reducer, and keeps what a real reporter sends it.
type rig struct {
	t        testing.TB
	reporter *reporter.Reporter // nil if the test closes its meter before it asks

	mu     sync.Mutex
	ids    map[string]bool
	points []wire.Counter // a histogram as the number of its samples
	token  string
}

func newRig(t testing.TB) (*Meter, *rig) {
	t.Helper()
	g := &rig{t: t}
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	var err error
	g.reporter, err = reporter.New(reporter.Options{URLs: []string{server.URL}})
	noError(t, err)
	t.Cleanup(func() { noError(t, g.reporter.Close()) })
	return newMeter(g.reporter, defaultMaxPaths), g
}

var rigDecoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))

func (g *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method == http.MethodGet {
		_, _ = fmt.Fprint(w, `{"reducers": [{"id": "r1"}]}`)
		return
	}
	var decoded flat.Batch
	body, readErr := io.ReadAll(req.Body)
	raw, unpackErr := rigDecoder.DecodeAll(body, nil)
	if err := cmp.Or(readErr, unpackErr, decoded.DecodeProto(raw)); err != nil {
		g.t.Errorf("a reducer would refuse this batch: %v", err)
	}
	g.keep(decoded.Wire(), req.Header.Get("Authorization"))
	_, _ = fmt.Fprint(w, `{"accepted": 1}`)
}

func (g *rig) keep(batch wire.Batch, token string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ids[batch.ID] {
		return
	}
	if g.ids == nil {
		g.ids = map[string]bool{}
	}
	g.ids[batch.ID], g.token = true, token
	for _, h := range batch.Histograms {
		for _, b := range h.Buckets {
			batch.Counters = append(batch.Counters, wire.Counter{Name: h.Name, Tags: h.Tags, Value: b.Count})
		}
	}
	for _, c := range batch.Counters {
		tags := map[string]string{}
		maps.Copy(tags, batch.Tags)
		maps.Copy(tags, c.Tags)
		g.points = append(g.points, wire.Counter{Name: c.Name, Tags: tags, Value: c.Value})
	}
}

// by sums a metric by one tag, over the points that have the given keys and values.
func (g *rig) by(name, tag string, where ...string) map[string]int64 {
	g.t.Helper()
	if g.reporter != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		noError(g.t, g.reporter.Sync(ctx))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	sums := map[string]int64{}
	for _, p := range g.points {
		match := p.Name == name
		for i := 0; i < len(where); i += 2 {
			match = match && p.Tags[where[i]] == where[i+1]
		}
		if match {
			sums[p.Tags[tag]] += p.Value
		}
	}
	return sums
}

func (g *rig) sum(name string, where ...string) int64 {
	g.t.Helper()
	return g.by(name, "", where...)[""]
}

func (g *rig) expect(want map[string]int64, name, tag string, where ...string) {
	g.t.Helper()
	if got := g.by(name, tag, where...); !maps.Equal(got, want) {
		g.t.Errorf("%s by %s where %v:\n got %v\nwant %v", name, tag, where, got, want)
	}
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
