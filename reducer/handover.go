package reducer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/internal/vfs"
)

const (
	handOverEvery = 500 * time.Millisecond
	handOverTime  = 30 * time.Second // for one batch
	// A pass over a queue takes this much, several batches at a time, so that
	// they share the home's fsyncs and the cursor's.
	passRecords, passBytes = 256, 4 << 20
	passWidth              = 16
)

// absence is for how long a home has been away. Only time that this reducer saw
// with a current list counts: after an outage of its own, it must not give away
// the batches of homes that are about to return too.
type absence struct {
	length time.Duration
	seenAt time.Time
}

func (a *absence) extend(current bool) {
	if current && !a.seenAt.IsZero() {
		a.length += min(time.Since(a.seenAt), 2*handOverTime)
	}
	a.seenAt = time.Now()
}

// handOverLoop offers each home what is held for it, until ctx ends.
func (r *Reducer) handOverLoop(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	ticker := time.NewTicker(handOverEvery)
	defer ticker.Stop()
	for {
		r.notePeers()
		for _, q := range r.held.takeIdle() {
			workers.Go(func() {
				if err := r.handOver(ctx, q); err != nil && ctx.Err() == nil {
					r.metrics.handoffFailures.Inc()
					r.warnings.warn("hand over", "held batches cannot be handed over yet", "home", q.home, "error", err)
				}
				r.held.locked(func() { q.busy = false })
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// handOver empties a queue, or says why it cannot yet.
func (r *Reducer) handOver(ctx context.Context, q *queue) error {
	q.log.CheckActive()
	// One batch finds out whether the home is there.
	for records, more := 1, true; more; records = passRecords {
		var empty bool
		r.held.locked(func() { empty = q.pos == q.durable })
		err := errUnlisted // known without reading a batch, which may be large
		if _, listed := r.find(q.home); listed || empty || q.home == r.id {
			more, err = r.pass(q, records, func(record []byte) error { return r.offer(ctx, q.home, record) })
		}
		// An unreadable queue is not the home's fault, and new batches must still be forwarded.
		r.held.locked(func() { q.moving = err == nil || q.readErr != nil })
		if !errors.Is(err, errAway) {
			q.absence = absence{}
		} else if current := r.opts.Cluster.Current(); ctx.Err() == nil {
			if q.absence.extend(current); current && q.absence.length >= r.opts.HoldLimit {
				return r.rehomeAll(ctx, q)
			}
		}
		if err != nil {
			return err
		}
	}
	return r.held.retire(q)
}

// pass gives a queue's first records to take, and forgets those before the first
// that fails. The others come again.
func (r *Reducer) pass(q *queue, most int, take func(record []byte) error) (more bool, err error) {
	var from, to int64
	r.held.locked(func() { from, to = q.pos, q.durable })
	var records [][]byte
	var ends []int64
	err = q.log.Read(from, to, func(record []byte, end int64) error {
		if records, ends = append(records, bytes.Clone(record)), append(ends, end); len(records) == most || end-from >= passBytes {
			return seglog.ErrStop
		}
		return nil
	})
	if len(records) > 0 {
		err = nil // the next pass meets it
	}
	if e, damaged := errors.AsType[*seglog.CorruptError](err); damaged {
		if err := r.skipBatches("held/"+q.home, q.acknowledged.current(), e); err != nil {
			return false, err
		}
		return e.To < to, r.held.advance(q, e.To)
	}
	r.held.locked(func() { q.readErr = err })
	if len(records) == 0 {
		return false, err
	}

	taken := make([]bool, len(records))
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(passWidth)
	for i, record := range records {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error {
			err := take(record)
			taken[i] = err == nil
			return err
		})
	}
	err = group.Wait()
	pos := from
	for i := 0; i < len(taken) && taken[i]; i++ {
		pos = ends[i]
	}
	if pos > from {
		err = errors.Join(err, r.held.advance(q, pos))
	}
	return pos < to, err
}

func (r *Reducer) offer(ctx context.Context, home string, record []byte) error {
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	_, err := r.handOff(ctx, home, record)
	if isConflict(err) {
		return r.keepConflict(record, err)
	}
	if err == nil {
		r.metrics.handedOver.Inc()
	}
	return err
}

// keepConflict saves a body whose id its home has counted with another body. Its
// sender, who would have got the 409, is gone.
func (r *Reducer) keepConflict(record []byte, cause error) error {
	e, body, err := parseEnvelope(record)
	if err != nil {
		return err
	}
	if room, err := r.canSpare(int64(len(body)) + holdReserve/2); err != nil {
		return err
	} else if !room {
		return fmt.Errorf("the disk is too full to keep a batch in %s: %w", r.path("conflicts"), cause)
	}
	format := "json"
	if e.proto {
		format = "pb"
	}
	sum := sha256.Sum256(record)
	file := r.path("conflicts", fmt.Sprintf("%x.%s%s", sum[:12], format, [...]string{"", ".gz", ".zst"}[e.encoding]))
	if err := r.opts.fs.MakeDir(r.path("conflicts")); err != nil {
		return err
	}
	if err := vfs.WriteFile(r.opts.fs, file, body); err != nil {
		return err
	}
	r.metrics.heldConflicts.Inc()
	r.warnings.warn("held conflict", "a held batch is not counted, and is kept in a file", "file", file, "error", cause)
	return nil
}

// rehomeAll moves a queue's batches to those of new homes. These are chosen by
// batch id, so that two reducers that hold one batch choose the same.
func (r *Reducer) rehomeAll(ctx context.Context, q *queue) (err error) {
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if more, err = r.pass(q, passRecords, r.rehome); err != nil {
			return err
		}
	}
	r.opts.Logger.Warn("a home stayed away past the hold limit; its batches have new homes, and count as in doubt", "home", q.home)
	return r.held.retire(q)
}

func (r *Reducer) rehome(record []byte) error {
	e, body, err := parseEnvelope(record)
	if err != nil {
		return err
	}
	home, ok := r.choose(string(e.id), e.home)
	if !ok {
		return errors.New("it is away past the hold limit, and no other reducer can take its batches")
	}
	e.home, e.rehomed = home, true
	if err := r.held.add(home, append(e.appendEnvelope(nil), body...), noLimit); err != nil {
		return err
	}
	r.metrics.rehomed.Inc()
	return nil
}
