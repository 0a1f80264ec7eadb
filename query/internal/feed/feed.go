// Package feed brings one topic's events to one store, each once, and knows how
// complete that store is.
//
// The events come from Kafka (Follow) or from a reducer in this process (Take).
// Either way, the ids seen go into the checkpoint that the store commits with
// the events, so no crash can part the two.
package feed

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const (
	// A healthy feed is complete a few times a second.
	stalledAfter = 15 * time.Second
	// senderDelay covers a reporter's default interval, its jitter and a retry.
	senderDelay = 15 * time.Second
)

// Store keeps events together with a checkpoint.
type Store interface {
	// Commit stores both durably, or neither.
	Commit(ctx context.Context, events []wire.Event, checkpoint []byte) error
	// Checkpoint returns that of the last Commit that succeeded.
	Checkpoint() []byte
}

// Options say what a Feed joins.
type Options struct {
	Topic                 sink.Topic
	Store                 Store
	Window, FlushInterval time.Duration // the reducers'
	Logger                *slog.Logger
	Metrics               prometheus.Registerer // may be nil
}

// Feed is safe for concurrent use.
type Feed struct {
	opts    Options
	log     *slog.Logger
	metrics metrics
	started time.Time

	committing sync.Mutex // held from reading the store's checkpoint to committing the next

	mu        sync.Mutex
	asOf      time.Time
	lastEvent time.Time
	events    int64
	gaps      []ask.Gap
}

// New goes on from the store's checkpoint.
func New(opts Options) (*Feed, error) {
	f := &Feed{opts: opts, log: opts.Logger.With("store", string(opts.Topic)), started: time.Now()}
	c, err := f.checkpoint()
	if err != nil {
		return nil, err
	}
	f.asOf, f.gaps = c.AsOf, c.Gaps
	f.metrics = newMetrics(opts.Metrics, opts.Topic, f.age)
	return f, nil
}

// State says how complete the store is. Read it before asking the store, so that
// the answer has at least what it promises.
func (f *Feed) State() ask.Feed {
	stalled := f.age() > stalledAfter
	f.mu.Lock()
	defer f.mu.Unlock()
	state := ask.Feed{AsOf: f.asOf, Stalled: stalled, LastEvent: f.lastEvent, Gaps: f.gaps}
	if !f.asOf.IsZero() {
		state.FillingFrom = f.asOf.Add(-f.opts.FlushInterval - senderDelay).Truncate(f.opts.Window)
	}
	return state
}

// Events counts those stored since the process started.
func (f *Feed) Events() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.events
}

// CompleteAt notes that the store had every event that was flushed by a time.
func (f *Feed) CompleteAt(t time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !t.IsZero() {
		f.asOf = t
	}
}

func (f *Feed) age() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asOf.IsZero() {
		return time.Since(f.started)
	}
	return time.Since(f.asOf)
}

func (f *Feed) checkpoint() (*checkpoint, error) {
	c, err := decodeCheckpoint(f.opts.Store.Checkpoint())
	if err != nil {
		return nil, fmt.Errorf("the %s store's checkpoint: %w", f.opts.Topic, err)
	}
	return c, nil
}

// commit stores events with the checkpoint as advance leaves it. It starts from the
// store's own, so a commit that failed leaves no trace in the next.
func (f *Feed) commit(ctx context.Context, advance func(*checkpoint) []wire.Event) error {
	f.committing.Lock()
	defer f.committing.Unlock()
	c, err := f.checkpoint()
	if err != nil {
		return err
	}
	c.AsOf = f.State().AsOf
	events := advance(c)
	data, err := c.encode()
	if err == nil {
		err = f.opts.Store.Commit(ctx, events, data)
	}
	if err != nil {
		f.metrics.failures.Inc()
		return fmt.Errorf("the %s store: %w", f.opts.Topic, err)
	}
	f.metrics.events.Add(float64(len(events)))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asOf, f.gaps = later(f.asOf, c.AsOf), c.Gaps
	if len(events) > 0 {
		f.lastEvent, f.events = time.Now(), f.events+int64(len(events))
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
