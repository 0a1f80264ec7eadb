package reporter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type tags = map[string]string

// fault is what a fake reducer does with a request, in place of its work.
type fault struct {
	refuseDial bool
	hang       bool
	loseReply  bool // after the work
	status     int
	retryAfter string
}

// post is a batch that reached a fake reducer.
type post struct {
	wire.Batch
	to, home, token string
	at              time.Time
	size            int
}

// cluster is a set of fake reducers, each with its own memory of ids, and also
// the transport and the directory through which a Reporter sees them. It fails
// the test if a batch breaks a limit, or returns with another home or body.
type cluster struct {
	t       *testing.T
	decoder *zstd.Decoder

	mu       sync.Mutex
	live     []discovery.Reducer
	news     chan struct{}
	faults   map[string]fault
	randomly func() fault
	forwards bool // a reducer takes batches for other homes
	posts    []post
	counted  []post
	sealed   map[string]string // by id: the home and the body
	seen     map[[2]string]bool
}

func newCluster(t *testing.T, ids ...string) *cluster {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{t: t, decoder: decoder, news: make(chan struct{}),
		faults: map[string]fault{}, sealed: map[string]string{}, seen: map[[2]string]bool{}}
	c.list(ids...)
	return c
}

func (c *cluster) list(ids ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = nil
	for _, id := range ids {
		c.live = append(c.live, discovery.Reducer{ID: id, Address: id})
	}
	close(c.news)
	c.news = make(chan struct{})
}

func (c *cluster) set(id string, f fault) { c.with(func() { c.faults[id] = f }) }

func (c *cluster) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *cluster) view() (v view) {
	c.with(func() { v = viewOf(c.live, errors.New("no reducer is listed")) })
	return v
}

func (c *cluster) changed() (news <-chan struct{}) {
	c.with(func() { news = c.news })
	return news
}

func (c *cluster) recheck() {}
func (c *cluster) close()   {}

// reporter starts a Reporter that finds the cluster as if through ZooKeeper,
// unless opts has URLs.
func (c *cluster) reporter(opts Options) *Reporter {
	open := openDirectory
	if opts.URLs == nil {
		opts.ZooKeeper = "unused"
		open = func(Options, *client) (directory, error) { return c, nil }
	}
	if opts.Client == nil {
		opts.Client = &http.Client{Transport: c}
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	r, err := start(opts, open)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = r.shutdown(c.t.Context()) })
	return r
}

func (c *cluster) RoundTrip(req *http.Request) (*http.Response, error) {
	var f fault
	c.with(func() {
		if f = c.faults[req.URL.Host]; c.randomly != nil {
			f = c.randomly()
		}
	})
	if f.refuseDial {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	}
	rec := httptest.NewRecorder()
	c.serve(req.URL.Host, f, rec, req)
	switch {
	case f.hang:
		<-req.Context().Done()
		return nil, req.Context().Err()
	case f.loseReply:
		return nil, io.ErrUnexpectedEOF
	}
	return rec.Result(), nil
}

func (c *cluster) serve(id string, f fault, w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	w.Header().Set(wire.HomeHeader, id)
	if req.Method == http.MethodGet {
		_ = json.NewEncoder(w).Encode(map[string]any{"reducers": c.live})
		return
	}

	var b flat.Batch
	raw, err := c.decoder.DecodeAll(body, nil)
	if err == nil {
		err = b.DecodeProto(raw)
	}
	if err == nil {
		err = b.CheckCardinality()
	}
	if err != nil || req.URL.Path != wire.BatchesPath || req.Header.Get("Content-Type") != wire.ContentTypeProto ||
		req.Header.Get("Content-Encoding") != "zstd" {
		c.t.Errorf("a reducer would refuse %s %v: %v", req.URL, req.Header, err)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	p := post{b.Wire(), id, req.Header.Get(wire.HomeHeader), req.Header.Get("Authorization"), time.Now(), len(body)}
	c.posts = append(c.posts, p)
	if first, ok := c.sealed[p.ID]; p.ID == "" || p.home == "" || ok && first != p.home+string(body) {
		c.t.Errorf("batch %q for home %q lacks an id or a home, or was changed after it left", p.ID, p.home)
	}
	c.sealed[p.ID] = p.home + string(body)

	if f.status == 0 && p.home != id && !c.forwards {
		f = fault{status: http.StatusServiceUnavailable, retryAfter: "1"}
	}
	if f.status != 0 {
		w.Header().Set("Retry-After", f.retryAfter)
		w.WriteHeader(f.status)
		_ = json.NewEncoder(w).Encode(wire.ErrorReply{Error: "as the test asked"})
		return
	}
	duplicate := c.seen[[2]string{p.home, p.ID}]
	if !duplicate {
		c.seen[[2]string{p.home, p.ID}] = true
		c.counted = append(c.counted, p)
	}
	if p.home != id {
		w.WriteHeader(http.StatusAccepted)
	}
	_ = json.NewEncoder(w).Encode(wire.Reply{Accepted: len(b.Points), Duplicate: duplicate})
}

func (c *cluster) allPosts() (posts []post) {
	c.with(func() { posts = slices.Clone(c.posts) })
	return posts
}

func (c *cluster) batches() (posts []post) {
	c.with(func() { posts = slices.Clone(c.counted) })
	return posts
}

func seriesName(name string, t tags) string {
	if len(t) == 0 {
		return name
	}
	return fmt.Sprintf("%s%q", name, t)
}

// sums returns each counter's total, by name and the point's own tags.
func (c *cluster) sums() map[string]string {
	totals := map[string]*big.Int{}
	for _, b := range c.batches() {
		for _, p := range b.Counters {
			key := seriesName(p.Name, p.Tags)
			if totals[key] == nil {
				totals[key] = new(big.Int)
			}
			totals[key].Add(totals[key], big.NewInt(p.Value))
		}
	}
	sums := map[string]string{}
	for key, n := range totals {
		sums[key] = n.String()
	}
	return sums
}

func (c *cluster) wantSums(want map[string]string) {
	c.t.Helper()
	if got := c.sums(); !maps.Equal(got, want) {
		c.t.Errorf("sums are\n%.2000s\nwant\n%.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (c *cluster) members(name string, ids bitmapagg.IDType) *bitmapagg.Set {
	all := bitmapagg.New(ids)
	for _, b := range c.batches() {
		for _, p := range b.Sets {
			if p.Name == name && p.IDs == ids.String() {
				s, err := bitmapagg.Read(bytes.NewReader(p.Partial))
				must(c.t, err)
				must(c.t, all.Merge(s))
			}
		}
	}
	return all
}

func dropped(reason string) string { return seriesName(droppedMetric, tags{"reason": reason}) }

// appAt returns an app whose home is the given one.
func (c *cluster) appAt(home string) tags {
	for i := 0; ; i++ {
		app := fmt.Sprint("app-", i)
		if r, _ := discovery.Home(c.view().reducers, app); r.ID == home {
			return tags{"app": app}
		}
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !bytes.Contains([]byte(err.Error()), []byte(part)) {
			t.Errorf("error is %v, want one with %q", err, part)
		}
	}
}
