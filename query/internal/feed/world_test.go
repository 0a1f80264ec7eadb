package feed

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/idset"
	"github.com/hicam/hicam/internal/uvarints"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// world has naive reducers, their two topics, and a feed that follows those. It is for synctest.
type world struct {
	t     *testing.T
	store *batchStore
	feed  *Feed
	stop  func()

	sync.Mutex
	batches []ackedBatch
	events  []wire.Event
	records [][]byte
	// expired is the offset of the first event that Kafka still has.
	expired int
	// throttled keeps the events from being read, and denied the records.
	throttled, denied bool
	// cutOff keeps the query process from all of Kafka.
	cutOff bool
	listed []string
}

type ackedBatch struct{ at, window time.Time }

// batchStore keeps which batches it has: each event's value is a batch's index.
type batchStore struct {
	sync.Mutex
	has        map[int64]bool
	checkpoint []byte
}

func (s *batchStore) Commit(_ context.Context, events []wire.Event, checkpoint []byte) error {
	s.Lock()
	defer s.Unlock()
	for _, e := range events {
		s.has[e.Value] = true
	}
	s.checkpoint = checkpoint
	return nil
}

func (s *batchStore) Checkpoint() []byte { s.Lock(); defer s.Unlock(); return s.checkpoint }

func newWorld(t *testing.T) *world {
	w := &world{t: t, store: &batchStore{has: map[int64]bool{}}, stop: func() {}}
	w.start()
	t.Cleanup(func() { w.stop() })
	return w
}

// start replaces the query process.
func (w *world) start() {
	w.stop()
	w.feed = open(w.t, w.store)
	c, _ := w.feed.checkpoint()
	events := &eventReader{world: w, seen: idset.Set{}}
	if len(c.Position) > 0 {
		events.offset, events.seen = int(binary.BigEndian.Uint32(c.Position)), idset.Decode(uvarints.NewDecoder(c.Position[4:]))
	}
	progress := Progress{Reader: &recordReader{world: w}, Feeds: []*Feed{w.feed}, Logger: slog.New(slog.DiscardHandler), Listed: func() ([]string, bool) {
		w.Lock()
		defer w.Unlock()
		return slices.Clone(w.listed), true
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	loops.Go(func() { w.feed.Follow(ctx, events) })
	loops.Go(func() { progress.Follow(ctx) })
	w.stop = func() { cancel(); loops.Wait() }
}

func (w *world) change(do func()) { w.Lock(); defer w.Unlock(); do() }

// state fails the test if the feed promises a batch that the store lacks.
func (w *world) state() ask.Feed {
	w.t.Helper()
	state := w.feed.State()
	w.store.Lock()
	defer w.store.Unlock()
	for i, b := range w.batches {
		excuses := ask.Touching(slices.Concat(state.Gaps, state.Unknown), b.window, b.window.Add(time.Minute))
		if b.at.Before(state.AsOf) && !w.store.has[int64(i)] && len(excuses) == 0 {
			w.t.Fatalf("at %v the store lacks batch %d, acknowledged at %v and dated %v: %+v", time.Now(), i, b.at, b.window, state)
		}
	}
	return state
}

// run lets the reducers work for a time, and checks the feed's promise all along.
func (w *world) run(d time.Duration, reducers ...*naiveReducer) ask.Feed {
	w.t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second) {
		for _, r := range reducers {
			r.deliver()
			r.state(false)
		}
		w.state()
	}
	return w.state()
}

type eventReader struct {
	*world
	offset int
	seen   idset.Set
}

func (r *eventReader) Read(ctx context.Context) (b sink.Batch, _ error) {
	sleep(ctx, 330*time.Millisecond)
	r.Lock()
	defer r.Unlock()
	if r.throttled || r.cutOff || ctx.Err() != nil {
		return b, ctx.Err()
	}
	if r.offset < r.expired {
		r.offset, b.Problems = r.expired, []error{&sink.GapError{Before: time.Now(), Expired: true}}
	}
	for ; r.offset < len(r.events) && len(b.Events) < 5; r.offset++ {
		run, n, _ := wire.SplitEventID(r.events[r.offset].ID)
		r.seen.Add(run, n)
		b.Events = append(b.Events, sink.Event{Event: r.events[r.offset]})
	}
	if r.offset == len(r.events) {
		b.CompleteAt = time.Now()
	}
	return b, nil
}

func (r *eventReader) Position() []byte {
	return r.seen.Append(binary.BigEndian.AppendUint32(nil, uint32(r.offset)))
}

func (r *eventReader) Missing(run string, first, end uint64) uint64 {
	return r.seen.Missing(run, first, end)
}

type recordReader struct {
	*world
	offset int
}

func (r *recordReader) Read(ctx context.Context) (values [][]byte, completeAt time.Time, _ error) {
	sleep(ctx, 270*time.Millisecond)
	r.Lock()
	defer r.Unlock()
	if r.denied {
		return nil, completeAt, sink.ErrDenied
	}
	if r.cutOff {
		return nil, completeAt, nil
	}
	values = r.records[r.offset:min(r.offset+500, len(r.records))]
	if r.offset += len(values); r.offset == len(r.records) {
		completeAt = time.Now()
	}
	return values, completeAt, nil
}

// naiveReducer makes one event of each batch.
type naiveReducer struct {
	*world
	id            string
	counted, held []owedBatch
	spans         []wire.Span
	handedOver    time.Time
	holdLimit     time.Duration
	// ahead is how far its clock is ahead.
	ahead time.Duration
}

type owedBatch struct {
	index int
	since time.Time
}

func (w *world) reducer(id string) *naiveReducer {
	r := &naiveReducer{world: w, id: id, holdLimit: 2 * time.Minute}
	r.state(false)
	return r
}

// take acknowledges a batch of an age, into r.counted or r.held.
func (r *naiveReducer) take(into *[]owedBatch, age time.Duration) {
	*into = append(*into, owedBatch{len(r.batches), time.Now()})
	r.batches = append(r.batches, ackedBatch{time.Now(), time.Now().Add(-age).Truncate(time.Minute)})
}

func (r *naiveReducer) handOver(home *naiveReducer) {
	for _, b := range r.held {
		home.counted, r.handedOver = append(home.counted, owedBatch{b.index, time.Now()}), time.Now()
	}
	r.held = nil
}

func (r *naiveReducer) deliver() {
	r.Lock()
	defer r.Unlock()
	for _, b := range r.counted {
		window := r.batches[b.index].window.UnixMilli()
		r.events = append(r.events, wire.Event{ID: fmt.Sprintf("%s-%d", r.id, len(r.spans)), Value: int64(b.index), WindowStart: window, WindowMS: 60_000})
		r.spans = append(r.spans, wire.Span{End: uint64(len(r.spans) + 1), From: window, To: window + 60_000})
	}
	r.counted = nil
}

// state writes a progress record.
func (r *naiveReducer) state(stopped bool) {
	ms := func(t time.Time) int64 { return t.Add(r.ahead).UnixMilli() }
	s := wire.Status{Through: ms(time.Now()), Stopped: stopped, FlushIntervalMS: 5000, HoldLimitMS: r.holdLimit.Milliseconds()}
	if len(r.counted) > 0 {
		s.Through = ms(r.counted[0].since)
	}
	if len(r.held) > 0 {
		s.HeldFor, s.HeldSince = []string{"other"}, ms(r.held[0].since)
	}
	if !r.handedOver.IsZero() {
		s.HandedOver = ms(r.handedOver)
	}
	for _, b := range slices.Concat(r.counted, r.held) {
		if window := r.batches[b.index].window.UnixMilli(); s.OldestWindow == 0 || window < s.OldestWindow {
			s.OldestWindow = window
		}
	}
	value, _ := json.Marshal(wire.Progress{
		Version: 1, Reducer: r.id, Run: r.id, Time: ms(time.Now()), Status: &s,
		Delivered: map[string]wire.Delivered{"metrics": {Run: r.id, Spans: r.spans}},
	})
	r.change(func() { r.records = append(r.records, value) })
}
