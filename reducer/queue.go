package reducer

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
)

const (
	cursorSuffix = ".cursor"
	heldPrefix   = "held-" // of a queue's file in highWaterDir
)

// queue is what is held for one home: a log, <home>/, and a mark of how far that
// is handed over, <home>.cursor. The mark is made before the log and removed last, so the
// marks list the queues. So do their high-water marks, which outlive the loss of held/.
type queue struct {
	home         string
	log          *seglog.Log
	mark         *mark.Mark
	acknowledged *highWater

	// Guarded by holds.mu.
	pos, durable int64
	arriving     int64     // bytes on their way into the log
	moving       bool      // as far as is known, its home takes batches
	movedAt      time.Time // when pos last moved, or the queue was opened
	owed         owed      // all that it has held since it was last empty
	readErr      error     // why the log cannot be read at pos
	busy         bool      // a goroutine is handing it over, and owns absence

	absence absence
}

func (r *Reducer) openHolds() error {
	h := &r.held
	h.fs, h.dir, h.queues = r.opts.fs, r.path("held"), map[string]*queue{}
	h.open, h.highWaterDir = r.openQueue, r.path(highWaterDir)
	r.closers = append(r.closers, h)
	if err := h.fs.MakeDir(h.dir); err != nil {
		return err
	}
	homes, err := h.listHomes()
	if err != nil {
		return err
	}
	for _, home := range homes {
		q, err := h.open(home)
		if err != nil {
			return err
		}
		if err := h.retire(q); err != nil {
			return err
		}
	}
	if len(h.queues) > 0 && r.opts.Cluster == nil {
		return errors.New(h.dir + " holds acknowledged batches for other reducers; run in their cluster (--zookeeper) until they are handed over")
	}
	return h.fs.SyncDir(h.dir)
}

func (h *holds) listHomes() (homes []string, _ error) {
	cursors, cursorsErr := h.fs.List(h.dir)
	for _, name := range cursors {
		if home, ok := strings.CutSuffix(name, cursorSuffix); ok {
			homes = append(homes, home)
		}
	}
	marks, marksErr := h.fs.List(h.highWaterDir)
	for _, name := range marks {
		if home, ok := strings.CutPrefix(name, heldPrefix); ok && !slices.Contains(homes, home) {
			homes = append(homes, home)
		}
	}
	return homes, errors.Join(cursorsErr, marksErr)
}

// openQueue opens or creates a queue. It needs holds.mu.
func (r *Reducer) openQueue(home string) (*queue, error) {
	h := &r.held
	if err := h.fs.MakeDir(h.dir); err != nil { // it may have been removed since the start
		return nil, err
	}
	acknowledged, err := openHighWater(h.fs, filepath.Join(h.highWaterDir, heldPrefix+home), r.opts.Window)
	if err != nil {
		return nil, err
	}
	m, at, err := r.openMark(filepath.Join(h.dir, home+cursorSuffix), acknowledged.start)
	if err != nil {
		return nil, errors.Join(err, acknowledged.Close())
	}
	log, err := seglog.Open(h.fs, filepath.Join(h.dir, home), max(at[0], acknowledged.end))
	if err != nil {
		return nil, errors.Join(err, acknowledged.Close(), m.Close())
	}
	if log.End() > acknowledged.end {
		acknowledged.cover(log.End(), anyTime) // the mark does not describe the last batches
	}
	q := &queue{home: home, log: log, mark: m, acknowledged: acknowledged, pos: at[0], durable: log.End(), movedAt: time.Now()}
	q.recallOwed()
	h.queues[home] = q
	return q, nil
}

func (q *queue) close() error {
	return errors.Join(q.log.Close(), q.mark.Close(), q.acknowledged.Close())
}

// recallOwed goes by the first batch, as the others were acknowledged after that
// one arrived. If it cannot be read, nothing is known of their times. Any of them
// may be dated earlier, which only the high-water mark tells.
func (q *queue) recallOwed() {
	q.owed.any = q.pos < q.durable
	_ = q.log.Read(q.pos, q.durable, func(record []byte, _ int64) error {
		if e, _, err := parseEnvelope(record); err == nil {
			oldestWindow := max(1, q.acknowledged.current().windows.from) // 0 would mean that none is held
			q.owed = owed{true, e.receivedMS, oldestWindow}
		}
		return seglog.ErrStop
	})
}

// advance durably forgets the records before pos.
func (h *holds) advance(q *queue, pos int64) error {
	err := q.mark.Set(pos)
	if err == nil {
		q.acknowledged.release(pos)
		err = q.log.Trim(pos)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fail(err); err == nil {
		q.pos, q.movedAt = pos, time.Now()
		h.handedOver = clock.Now().UnixMilli()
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
	err := errors.Join(q.log.Trim(q.pos), q.close())
	if err == nil {
		// The next queue for this home starts at position 0, and must not find this mark.
		err = h.remove(h.highWaterDir, heldPrefix+q.home)
	}
	if err == nil {
		_ = h.fs.Remove(filepath.Join(h.dir, q.home)) // it has no segment left, but may have a stranger's file
		err = h.remove(h.dir, q.home+cursorSuffix)
	}
	h.fail(err)
	return err
}

// remove durably removes a file, unless someone else has.
func (h *holds) remove(dir, name string) error {
	err := h.fs.Remove(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return h.fs.SyncDir(dir)
}

// bytes needs holds.mu.
func (q *queue) bytes() int64 { return q.durable - q.pos + q.arriving }
