package reducer

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
)

const cursorSuffix = ".cursor"

// queue is what is held for one home: a log, <home>/, and a mark of how far that
// is handed over, <home>.cursor. The mark is made first and removed last, so the
// marks list the queues.
type queue struct {
	home string
	log  *seglog.Log
	mark *mark.Mark

	// Guarded by holds.mu.
	pos, durable int64
	arriving     int64     // bytes on their way into the log
	moving       bool      // as far as is known, its home takes batches
	movedAt      time.Time // when pos last moved, or the queue was opened
	owed         owed      // all that it has held since it was last empty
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
	q.recallOwed()
	h.queues[home] = q
	return q, nil
}

// recallOwed goes by the first batch, as the others were acknowledged after that
// one arrived. If it cannot be read, nothing is known of their times.
func (q *queue) recallOwed() {
	q.owed.any = q.pos < q.durable
	_ = q.log.Read(q.pos, q.durable, func(record []byte, _ int64) error {
		if e, _, err := parseEnvelope(record); err == nil {
			q.owed = owed{true, e.receivedMS, e.timeMS}
		}
		return seglog.ErrStop
	})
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
		h.handedOver = q.movedAt.UnixMilli()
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
	if err == nil {
		_ = h.fs.Remove(filepath.Join(h.dir, q.home)) // it has no segment left, but may have a stranger's file
		err = h.fs.Remove(filepath.Join(h.dir, q.home+cursorSuffix))
	}
	if err == nil {
		err = h.fs.SyncDir(h.dir)
	}
	h.fail(err)
	return err
}

// bytes needs holds.mu.
func (q *queue) bytes() int64 { return q.durable - q.pos + q.arriving }
