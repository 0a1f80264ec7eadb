package reducer

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hicam/hicam/internal/vfs"
)

const (
	// A queue has open files and 2 MiB of buffers, and a sender can name any home.
	maxHeldHomes = 128
	// noLimit is for a batch that moves between queues, and so adds nothing.
	noLimit = -1
)

// holds is the batches that wait on disk for their homes, in a queue for each,
// and the limits on taking more.
type holds struct {
	fs                vfs.FS
	dir, highWaterDir string
	open              func(home string) (*queue, error)

	mu     sync.Mutex // taken after Reducer.mu
	queues map[string]*queue
	seal   bool  // nothing new is held
	err    error // only a restart gets past it
	closed bool
	// handedOver is when a batch may last have left for its home, in Unix milliseconds.
	handedOver int64
}

// add returns once the record is durable. Limit is on the bytes of all queues.
func (h *holds) add(home string, record []byte, limit int64) error {
	e, _, err := parseEnvelope(record)
	if err != nil {
		return err
	}
	q, err := h.reserve(home, &e, int64(len(record)), limit)
	if err != nil {
		return err
	}
	end, err := q.log.Append(record)
	if err == nil {
		err = q.log.Sync(end)
	}
	if err == nil {
		q.acknowledged.raise(q.log.Synced(), e.timeMS)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	q.arriving -= int64(len(record))
	if err != nil {
		h.fail(q.log.Err())
		return err
	}
	q.durable = max(q.durable, end)
	return nil
}

func (h *holds) reserve(home string, e *envelope, bytes, limit int64) (q *queue, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch q = h.queues[home]; {
	case h.closed:
		return nil, errClosing
	case h.err != nil:
		return nil, h.err
	case limit == noLimit:
	case h.seal:
		return nil, refuse(http.StatusServiceUnavailable, "draining", "the batch's home is away, and this reducer is draining; retry at another")
	case q != nil && q.readErr != nil:
		return nil, refuse(http.StatusServiceUnavailable, "disk", "the batch's home is away, and what is held for it cannot be read; retry: %v", q.readErr)
	case h.total()+bytes > limit:
		return nil, refuse(http.StatusServiceUnavailable, "held_full", "the batch's home is away, and this reducer holds all that --max-held allows; retry")
	case q == nil && len(h.queues) >= maxHeldHomes:
		return nil, refuse(http.StatusServiceUnavailable, "held_full", "the batch's home is away, and this reducer holds batches for %d others; retry", maxHeldHomes)
	}
	if q == nil {
		if q, err = h.open(home); err != nil {
			return nil, err
		}
	}
	if q.bytes() == 0 {
		q.owed = owed{}
	}
	q.owed.add(e.receivedMS, e.timeMS)
	q.arriving += bytes
	return q, nil
}

// fail needs h.mu.
func (h *holds) fail(err error) {
	if h.err == nil && !h.closed {
		h.err = err
	}
}

// total needs h.mu.
func (h *holds) total() (bytes int64) {
	for _, q := range h.queues {
		bytes += q.bytes()
	}
	return bytes
}

// locked runs f under h.mu.
func (h *holds) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

func (h *holds) sealed() (seal bool) {
	h.locked(func() { seal = h.seal })
	return seal
}

func (h *holds) failure() (err error) {
	h.locked(func() { err = h.err })
	return err
}

// failing reports whether a forward to home would only make its sender wait.
func (h *holds) failing(home string) (failing bool) {
	h.locked(func() { failing = h.queues[home] != nil && !h.queues[home].moving })
	return failing
}

// stall spares the next senders the wait for a home that has stopped answering.
// An offer to that home takes much longer to give up than a forward does.
func (h *holds) stall(home string) {
	h.locked(func() {
		if q := h.queues[home]; q != nil {
			q.moving = false
		}
	})
}

// backlog returns the bytes held for each home, and the longest that one has
// gone without taking any.
func (h *holds) backlog() (bytes map[string]int64, wait time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	bytes = map[string]int64{}
	for home, q := range h.queues {
		if q.bytes() > 0 {
			bytes[home], wait = q.bytes(), max(wait, time.Since(q.movedAt))
		}
	}
	return bytes, wait
}

// takeIdle returns the queues that nobody is handing over, marked busy.
func (h *holds) takeIdle() []*queue {
	h.mu.Lock()
	defer h.mu.Unlock()
	idle := slices.DeleteFunc(slices.Collect(maps.Values(h.queues)), func(q *queue) bool { return q.busy || h.err != nil })
	for _, q := range idle {
		q.busy = true
	}
	return idle
}

// Close implements io.Closer.
func (h *holds) Close() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for _, q := range h.queues {
		err = errors.Join(err, q.close())
	}
	return err
}
