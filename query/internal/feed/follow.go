package feed

import (
	"context"
	"errors"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const (
	// A commit has a fixed cost, so what arrives soon after one waits for company.
	commitEvery = 200 * time.Millisecond
	commitBytes = 16 << 20 // of JSON
	maxBackoff  = 5 * time.Second
)

// Reader is a *sink.Reader with heartbeats.
type Reader interface {
	Read(context.Context) (sink.Batch, error)
	Position() []byte
	Missing(run string, first, end uint64) uint64
}

// OpenKafka returns a reader for Follow, at the store's position.
func (f *Feed) OpenKafka(ctx context.Context, cfg sink.ReaderConfig) (*sink.Reader, error) {
	c, err := f.checkpoint()
	if err != nil {
		return nil, err
	}
	cfg.Topics, cfg.Position, cfg.Logger = []sink.Topic{f.opts.Topic}, c.Position, f.log
	cfg.Follow, cfg.Heartbeats, cfg.ReportExpired = true, true, true
	return sink.OpenReader(ctx, cfg)
}

// pending is what was read since the last commit.
type pending struct {
	events []wire.Event
	bytes  int
	moved  bool // the position did
	// completeAt is when the reader last had all that Kafka had. It outlasts commits.
	completeAt time.Time
}

// Follow stores what the reader gives until ctx ends. It outlasts every failure.
func (f *Feed) Follow(ctx context.Context, r Reader) {
	// A store that was once fed in this process has those ids apart.
	missing := func(run string, first, end uint64) uint64 {
		return min(r.Missing(run, first, end), f.takenBefore.Missing(run, first, end))
	}
	var p pending
	var committed time.Time
	for {
		f.persist(ctx, "could not read events", func() error { return f.read(ctx, r, &p) })
		if p.moved && (p.bytes >= commitBytes || time.Since(committed) >= commitEvery) {
			f.persist(ctx, "could not store events", func() error {
				return f.commit(ctx, func(c *checkpoint) []wire.Event {
					c.Following, c.Position = true, r.Position()
					return p.events
				})
			})
			p, committed = pending{completeAt: p.completeAt}, time.Now()
		}
		if ctx.Err() != nil {
			return
		}
		if !p.moved {
			f.settle(ctx, p.completeAt, missing)
		}
	}
}

func (f *Feed) read(ctx context.Context, r Reader, p *pending) error {
	if p.moved {
		// What has been read must not wait out an outage.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 5*commitEvery)
		defer cancel()
	}
	batch, err := r.Read(ctx)
	if err != nil && ctx.Err() == nil {
		f.metrics.failures.Inc()
		return err
	}
	before := len(p.events)
	for _, e := range batch.Events {
		p.events, p.bytes = append(p.events, e.Event), p.bytes+len(e.JSON)
	}
	var bad []error
	f.mu.Lock()
	f.account.doubtUnlisted(p.events[before:])
	for _, problem := range batch.Problems {
		if gap, ok := errors.AsType[*sink.GapError](problem); ok {
			f.account.addOffsets(gap, time.Now())
			f.log.Warn("Kafka has lost records; the progress records will tell whether the store lacks any", "error", gap)
		} else {
			bad = append(bad, problem)
		}
	}
	f.mu.Unlock()
	if len(bad) > 0 {
		f.skip(len(bad), bad[0])
	}
	f.metrics.repeats.Add(float64(batch.Repeats))
	p.moved = p.moved || len(batch.Events)+batch.Repeats+len(batch.Problems) > 0
	p.completeAt = later(p.completeAt, batch.CompleteAt)
	return nil
}

// persist repeats try until it works or ctx ends.
func (f *Feed) persist(ctx context.Context, failure string, try func() error) {
	for wait := 100 * time.Millisecond; ctx.Err() == nil; wait = min(2*wait, maxBackoff) {
		err := try()
		if err == nil || ctx.Err() != nil {
			return
		}
		f.log.Warn(failure+"; trying again", "error", err)
		sleep(ctx, wait)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
