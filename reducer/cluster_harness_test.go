package reducer

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/wire"
)

// network is stepped reducers that reach each other in memory and share a sink.
// A reducer's address is its id.
type network struct {
	t     *testing.T
	out   *memorySink
	nodes map[string]*node

	mu       sync.Mutex
	handoffs int
	// lose says whether a request, or else its reply, is lost.
	lose func() (request, reply bool)
}

type node struct {
	*Reducer
	opts  Options
	disk  *vfstest.FS
	list  []discovery.Reducer
	stale bool
	down  bool
}

func (n *node) Reducers() []discovery.Reducer { return slices.Clone(n.list) }
func (n *node) Current() bool                 { return !n.stale }

func listOf(ids ...string) (list []discovery.Reducer) {
	for _, id := range ids {
		list = append(list, discovery.Reducer{ID: id, Address: id})
	}
	return list
}

func newNetwork(t *testing.T, ids ...string) *network {
	w := &network{t: t, out: newSink(t), nodes: map[string]*node{}}
	for _, id := range ids {
		n := &node{disk: vfstest.New(), list: listOf(ids...)}
		n.opts = options(n.disk, w.out, "")
		n.opts.Cluster, n.opts.PeerClient = n, &http.Client{Transport: w}
		n.Reducer = must(open(n.opts))
		must(0, vfs.WriteFile(n.disk, "data/id", []byte(id)))
		n.reboot(nil)
		w.nodes[id] = n
	}
	return w
}

func (n *node) reboot(rng *rand.Rand) {
	n.disk = n.disk.Reboot(rng)
	n.opts.fs = n.disk
	n.Reducer = must(open(n.opts))
}

func (w *network) RoundTrip(req *http.Request) (*http.Response, error) {
	var loseRequest, loseReply bool
	w.mu.Lock()
	if w.lose != nil {
		loseRequest, loseReply = w.lose()
	}
	if req.URL.Path == handoffPath {
		w.handoffs++
	}
	w.mu.Unlock()
	n := w.nodes[req.URL.Host]
	if n == nil || n.down || loseRequest {
		return nil, errors.New("connection refused")
	}
	recorder := httptest.NewRecorder()
	n.PeerRoutes()[req.Method+" "+req.URL.Path].ServeHTTP(recorder, req)
	if loseReply {
		return nil, errors.New("connection reset")
	}
	return recorder.Result(), nil
}

// step is one round of the hand-over loop.
func (n *node) step() (err error) {
	n.notePeers()
	for _, q := range n.held.takeIdle() {
		err = errors.Join(err, n.handOver(context.Background(), q))
		q.busy = false
	}
	return err
}

func (n *node) sendFor(home string, b wire.Batch) answer {
	return post(n.Reducer, b.AppendProto(nil), "Content-Type", wire.ContentTypeProto, wire.HomeHeader, home)
}

// settle hands over and flushes until nothing is left anywhere.
func (w *network) settle() {
	w.t.Helper()
	for range 2 {
		for _, n := range w.nodes {
			if err := n.step(); err != nil {
				w.t.Fatal(err)
			}
		}
	}
	for id, n := range w.nodes {
		if left := must(n.disk.List("data/held")); len(n.held.queues) > 0 || slices.ContainsFunc(left, isCursor) {
			w.t.Fatalf("%s still holds %v", id, left)
		}
		must(0, flush(n.Reducer))
		if gaps := stated(n.Reducer).gaps(w.out); (len(gaps) > 0) != (counted(n.metrics.inDoubt) > 0) {
			w.t.Fatalf("%s has %d batches in doubt, and names these gaps: %v", id, counted(n.metrics.inDoubt), gaps)
		}
	}
}

func isCursor(name string) bool { return strings.HasSuffix(name, cursorSuffix) }

func (w *network) inDoubt() (sum int) {
	for _, n := range w.nodes {
		sum += counted(n.metrics.inDoubt)
	}
	return sum
}

func counted(c prometheus.Counter) int {
	var m dto.Metric
	must(0, c.Write(&m))
	return int(m.GetCounter().GetValue())
}

func (w *network) expectSum(want int64) {
	w.t.Helper()
	var sum int64
	for _, e := range w.out.events() {
		sum += e.Value
	}
	if sum != want {
		w.t.Fatalf("the events add up to %d, want %d:\n%s", sum, want, w.out.text())
	}
}

func worth(id string, value int64) wire.Batch {
	return wire.Batch{ID: id, Counters: []wire.Counter{{Name: "n", Value: value}}}
}
