package faults

import (
	"crypto/sha256"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/wire"
)

// tap is one reporter's transport. It enters in the ledger each batch that gets a 200 or a 202, and
// takes nothing else from the reply.
type tap struct {
	platform  *platform
	transport *http.Transport
	way       int // of finding the reducers

	home   atomic.Value // string: that of the latest acknowledged batch
	newest atomic.Int64 // the latest time, in Unix milliseconds, of an acknowledged batch
	closed atomic.Bool

	mu      sync.Mutex
	pending map[[sha256.Size]byte]*attempts // by body
}

type attempts struct {
	first time.Time
	count int
}

func newTap(p *platform, way int) *tap {
	return &tap{platform: p, way: way, transport: new(http.Transport), pending: map[[sha256.Size]byte]*attempts{}}
}

func (t *tap) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path != wire.BatchesPath {
		return t.transport.RoundTrip(req)
	}
	reader, err := req.GetBody()
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(body)
	firstSent := t.attempt(key)
	response, err := t.transport.RoundTrip(req)
	if err != nil || response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted {
		return response, err
	}
	batchTime, err := t.platform.ledger.acknowledge(body, firstSent)
	if err != nil {
		t.platform.cluster.abort(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pending, key)
	if batchTime > t.newest.Load() {
		t.newest.Store(batchTime)
		t.home.Store(req.Header.Get(wire.HomeHeader))
	}
	return response, nil
}

func (t *tap) attempt(key [sha256.Size]byte) (first time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending[key] == nil {
		t.pending[key] = &attempts{first: time.Now()}
	}
	if t.pending[key].count++; t.pending[key].count == 2 {
		t.platform.ledger.retried.Add(1)
	}
	return t.pending[key].first
}

func (t *tap) waitingSince(then time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.pending {
		if a.first.Before(then) {
			return true
		}
	}
	return false
}
