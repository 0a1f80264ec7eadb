// Package feed brings one topic's events to one store, each once, and knows how
// complete that store is.
//
// The events come from Kafka (Follow) or from a reducer in this process (Write).
// Either way, the ids seen go into the checkpoint that the store commits with
// the events, so no crash can part the two.
//
// Completeness comes from the reducers' progress records (wire.Progress):
//
//  1. The roster (roster.go) has each reducer's last status, and gives the time
//     before which all that was acknowledged is among the listed events.
//  2. Whenever all records have been read, that time and those lists make a claim
//     (claim.go), which waits until the store has read as far.
//  3. The account (account.go) then turns the listed ids that the store lacks into
//     gaps, and answers move on to the claim's time.
package feed

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/idset"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const (
	// A healthy feed settles a claim, and a reducer writes a record, at least every 5 s.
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
	// HoldLimit is the longest that answers wait for a reducer. Its own may be shorter.
	HoldLimit time.Duration
	Logger    *slog.Logger
	Metrics   prometheus.Registerer // may be nil
}

// Feed is safe for concurrent use.
type Feed struct {
	opts    Options
	log     *slog.Logger
	metrics metrics
	started time.Time
	// takenBefore has the ids that came to Write before this process started.
	takenBefore idset.Set

	committing sync.Mutex // held from reading the store's checkpoint to committing the next

	mu      sync.Mutex
	hearing hearing
	account account
	// unsaved says that the account has changed in a way that deserves a commit of its own.
	unsaved bool
	// settled is when the last settled claim was made, and awaited is that claim's.
	settled time.Time
	awaited []string
	// lingering is that of the claim that gave AsOf.
	lingering []string
	lastEvent time.Time
	events    int64
}

// New goes on from the store's checkpoint.
func New(opts Options) (*Feed, error) {
	f := &Feed{opts: opts, log: opts.Logger.With("store", string(opts.Topic)), started: time.Now()}
	c, err := f.checkpoint()
	if err != nil {
		return nil, err
	}
	f.account, f.takenBefore = c.account, c.taken
	f.hearing = hearing{reducers: maps.Clone(c.Reducers), runs: map[string]wire.Progress{}, answered: map[string]time.Time{}}
	f.metrics = newMetrics(opts.Metrics, opts.Topic, f.age)
	return f, nil
}

// State says how complete the store is. Read it before asking the store, so that
// the answer has at least what it promises.
func (f *Feed) State() ask.Feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := &f.account
	state := ask.Feed{
		AsOf: a.AsOf, CatchingUp: f.settled.IsZero(), Awaited: f.awaited, LastEvent: f.lastEvent,
		Gaps: a.allGaps(), Unknown: f.unknown(),
	}
	state.Stalled = len(f.awaited) > 0 || time.Since(later(f.started, f.settled)) > stalledAfter
	if age := clock.Now().Sub(a.AsOf); age < 0 { // the clock has been set back
		state.AsOf = time.Time{}
	} else if !a.AsOf.IsZero() {
		state.Stalled = state.Stalled || state.CatchingUp && age > stalledAfter
		state.FillingFrom = a.AsOf.Add(-f.opts.FlushInterval - senderDelay).Truncate(f.opts.Window)
	}
	return state
}

// CaughtUpTo reports whether the store has every event that could be had at some moment after t.
func (f *Feed) CaughtUpTo(t time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.settled.After(t)
}

// unknown returns the doubts as answers show them. It needs f.mu.
func (f *Feed) unknown() []ask.Gap {
	now := clock.Now()
	doubts := slices.Collect(maps.Values(f.account.Doubts))
	if len(f.hearing.reducers) == 0 { // so whoever sent those events may be down, and owe more
		for i := range doubts {
			doubts[i].To = later(doubts[i].To, now.Add(f.opts.Window))
		}
	}
	for _, id := range f.lingering {
		doubts = append(doubts, ask.Gap{From: beforeLateness(now), To: now.Add(f.opts.Window), Detail: unheardDetail(id)})
	}
	return merge(doubts)
}

// Events counts those stored since the process started.
func (f *Feed) Events() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.events
}

func (f *Feed) age() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.account.AsOf.IsZero() {
		return time.Since(f.started)
	}
	return clock.Now().Sub(f.account.AsOf)
}

func (f *Feed) checkpoint() (*checkpoint, error) {
	c, err := decodeCheckpoint(f.opts.Store.Checkpoint())
	if err != nil {
		return nil, fmt.Errorf("the %s store's checkpoint: %w", f.opts.Topic, err)
	}
	return c, nil
}

// commit stores events with the account, and with the ids as advance leaves them. It
// starts from the store's own ids, so a commit that failed leaves no trace in the next.
func (f *Feed) commit(ctx context.Context, advance func(*checkpoint) []wire.Event) error {
	f.committing.Lock()
	defer f.committing.Unlock()
	c, err := f.checkpoint()
	if err != nil {
		return err
	}
	events := advance(c)
	f.mu.Lock()
	c.account = f.account
	data, err := c.encode()
	unsaved := f.unsaved
	f.unsaved = false
	f.mu.Unlock()
	if err == nil {
		err = f.opts.Store.Commit(ctx, events, data)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.unsaved = f.unsaved || unsaved
		f.metrics.failures.Inc()
		return fmt.Errorf("the %s store: %w", f.opts.Topic, err)
	}
	f.metrics.events.Add(float64(len(events)))
	if len(events) > 0 {
		f.lastEvent, f.events = clock.Now(), f.events+int64(len(events))
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
