package reducer

import (
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/internal/vfs"
)

const (
	// A queue has open files and 2 MiB of buffers, and a sender can name any home.
	maxHeldHomes = 128
	cursorSuffix = ".cursor"
	// noLimit is for a batch that moves between queues, and so adds nothing.
	noLimit = -1
)

// holds is the batches that wait on disk for their homes. Each home has a log,
// <home>/, and a mark of how far that is handed over, <home>.cursor. The mark is
// made first and removed last, so the marks list the queues.
type holds struct {
	fs  vfs.FS
	dir string

	mu     sync.Mutex // taken after Reducer.mu
	queues map[string]*queue
	seal   bool  // nothing new is held
	err    error // only a restart gets past it
	closed bool
}

type queue struct {
	home string
	log  *seglog.Log
	mark *mark.Mark

	// Guarded by holds.mu.
	pos, durable int64
	arriving     int64     // bytes on their way into the log
	moving       bool      // its home took the last batch offered
	movedAt      time.Time // when pos last moved, or the queue was opened
	busy         bool      // a goroutine is handing it over, and owns absence

	absence absence
}

func (r *Reducer) openHolds() error {
	h := &r.held
	h.fs, h.dir, h.queues = r.opts.fs, r.path("held"), map[string]*queue{}
	r.closers = append(r.closers, h)
	if err := h.fs.MakeDir(h.dir); err != nil {
		return err
	}
	names, err := h.fs.List(h.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if home, ok := strings.CutSuffix(name, cursorSuffix); ok {
			q, err := h.open(home)
			if err != nil {
				return err
			}
			if err := h.retire(q); err != nil {
				return err
			}
		}
	}
	if len(h.queues) > 0 && r.opts.Cluster == nil {
		return errors.New(h.dir + " holds acknowledged batches for other reducers; run in their cluster (--zookeeper) until they are handed over")
	}
	return h.fs.SyncDir(h.dir)
}

func (h *holds) open(home string) (*queue, error) {
	m, at, err := mark.Open(h.fs, filepath.Join(h.dir, home+cursorSuffix), 0)
	if err != nil {
		return nil, err
	}
	log, err := seglog.Open(h.fs, filepath.Join(h.dir, home), at[0])
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	q := &queue{home: home, log: log, mark: m, pos: at[0], durable: log.End(), movedAt: time.Now()}
	h.queues[home] = q
	return q, nil
}

// add returns once the record is durable. Limit is on the bytes of all queues.
func (h *holds) add(home string, record []byte, limit int64) error {
	q, err := h.reserve(home, int64(len(record)), limit)
	if err != nil {
		return err
	}
	end, err := q.log.Append(record)
	if err == nil {
		err = q.log.Sync(end)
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

func (h *holds) reserve(home string, bytes, limit int64) (q *queue, err error) {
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
	q.arriving += bytes
	return q, nil
}

// fail needs h.mu.
func (h *holds) fail(err error) {
	if h.err == nil && !h.closed {
		h.err = err
	}
}

// advance durably forgets the records before pos.
func (h *holds) advance(q *queue, pos int64) error {
	err := q.mark.Set(pos)
	if err == nil {
		err = q.log.Trim(pos)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fail(err); err == nil {
		q.pos, q.movedAt = pos, time.Now()
	}
	return err
}

// retire removes a queue if it is empty.
func (h *holds) retire(q *queue) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if q.bytes() > 0 || h.err != nil {
		return h.err
	}
	delete(h.queues, q.home)
	err := errors.Join(q.log.Trim(q.pos), q.log.Close(), q.mark.Close())
	for _, name := range []string{q.home, q.home + cursorSuffix} {
		if err == nil {
			if err = h.fs.Remove(filepath.Join(h.dir, name)); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	if err == nil {
		err = h.fs.SyncDir(h.dir)
	}
	h.fail(err)
	return err
}

// bytes needs holds.mu.
func (q *queue) bytes() int64 { return q.durable - q.pos + q.arriving }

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
		err = errors.Join(err, q.log.Close(), q.mark.Close())
	}
	return err
}
