package reducer

import (
	"cmp"
	"context"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/sink"
)

// Sink takes a reducer's events. [sink.Kafka] and [sink.File] are sinks.
type Sink interface {
	// Write returns nil only once all the records are durable, and does not keep
	// them. After an error or a crash it gets the same records again, perhaps
	// followed by more. It is not called concurrently.
	Write(ctx context.Context, records []sink.Record) error
}

const (
	deliveryBytes = 4 << 20 // of events in one Write, roughly
	firstBackoff  = 100 * time.Millisecond
	maxBackoff    = 5 * time.Second
)

// cursor is how far one sink has taken the outbox.
type cursor struct {
	name string
	sink Sink
	mark *mark.Mark

	// Guarded by Reducer.mu.
	pos     int64
	readErr error // why the outbox cannot be read at pos
}

// announce wakes those who wait for a commit or a delivery. It needs r.mu.
func (r *Reducer) announce() {
	close(r.progress)
	r.progress = make(chan struct{})
}

// await returns once done, which runs under r.mu, is true.
func (r *Reducer) await(ctx context.Context, done func() bool) error {
	for {
		r.mu.Lock()
		ok, progress := done(), r.progress
		r.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// delivered returns how far every sink has taken the outbox. It needs r.mu.
func (r *Reducer) delivered() int64 {
	pos := r.committed.outbox
	for _, c := range r.cursors {
		pos = min(pos, c.pos)
	}
	return pos
}

// deliverLoop sends committed events to one sink until ctx ends.
func (r *Reducer) deliverLoop(ctx context.Context, c *cursor) {
	var blocks blockReader
	var end int64
	backoff := firstBackoff
	for r.await(ctx, func() bool { end = r.committed.outbox; return c.pos < end }) == nil {
		err := r.deliver(ctx, c, end, &blocks)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			if backoff > firstBackoff {
				r.opts.Logger.Info("delivery works again", "sink", c.name)
			}
			backoff = firstBackoff
			continue
		}
		r.metrics.deliveryFailures.WithLabelValues(c.name).Inc()
		r.warnings.warn("deliver "+c.name, "could not deliver events; they stay in the outbox", "sink", c.name, "error", err)
		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, maxBackoff)
		case <-ctx.Done():
			return
		}
	}
}

// deliver makes one Write, of events from the cursor on and before end.
func (r *Reducer) deliver(ctx context.Context, c *cursor, end int64, blocks *blockReader) error {
	if err := c.mark.Err(); err != nil {
		return err // the sink would get the same events for ever
	}
	pos, err := r.readEvents(c.pos, end, blocks)
	r.mu.Lock()
	c.readErr = err
	r.mu.Unlock()
	if err != nil {
		return err
	}
	if len(blocks.records) > 0 {
		if err := c.sink.Write(ctx, blocks.records); err != nil {
			return err
		}
	}
	r.metrics.delivered.WithLabelValues(c.name).Add(float64(len(blocks.records)))
	if err := c.mark.Set(pos); err != nil {
		return r.markFailed(err)
	}

	r.mu.Lock()
	c.pos = pos
	unwanted := r.delivered()
	r.announce()
	r.mu.Unlock()
	return r.outbox.Trim(unwanted)
}

// readEvents fills blocks from a position of the outbox, and returns the position after
// them. Damage is a step of its own, without events, so a sink's retries do not meet it again.
func (r *Reducer) readEvents(from, end int64, blocks *blockReader) (pos int64, err error) {
	blocks.reset()
	pos = from
	err = r.outbox.Salvage(from, end, func(block []byte, next int64) error {
		if err := blocks.add(block); err != nil {
			return err
		}
		pos = next
		if len(blocks.lines) >= deliveryBytes {
			return seglog.ErrStop
		}
		return nil
	}, func(e *seglog.CorruptError) error {
		if pos > from {
			return seglog.ErrStop
		}
		pos = e.To
		return cmp.Or(r.skipEvents(e), seglog.ErrStop)
	})
	return pos, err
}
