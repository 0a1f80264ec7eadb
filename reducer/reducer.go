// Package reducer sums batches of metrics into events, and counts every
// acknowledged batch once, through retries and crashes.
//
// A batch goes this way:
//
//  1. Admit (http.go, admit.go): it is checked whole, and its id is looked up.
//  2. Journal: it is appended to a log, which is synced before the answer.
//  3. Reduce (reduce.go): the rules fold its points into tables in memory.
//  4. Cut (cut.go): the tables become events in the outbox, and one write
//     commits them together with the journal position that they cover.
//  5. Deliver (deliver.go): each sink gets the committed events, again and
//     again with the same ids, until it has acknowledged them.
//  6. State (progress.go, history.go): a progress record tells the sink's readers
//     which events they should now have.
//
// [Open] discards what was not committed and replays the journal from there.
// Damaged records are set aside and named as a gap (damage.go). A copy of another
// reducer's directory refuses to start, or steps back (clones.go).
//
// In a [Cluster], only a batch's home (home.go) counts it. Any other reducer
// forwards it (handoff.go), or holds it on disk (held.go, queue.go) and hands it
// over when the home returns (handover.go).
package reducer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/sink"
)

// Reducer is an http.Handler for batches. It is safe for concurrent use.
type Reducer struct {
	opts     Options
	id       string
	newID    bool // this run made it
	rules    atomic.Pointer[Rules]
	metrics  metrics
	warnings warnings
	clock    *clock.Clock

	journal, outbox, idLog *seglog.Log
	journalMark            *highWater
	commitMarks            []*mark.Mark
	idsMark                *mark.Mark   // where the log of ids begins, which tells a removed segment from a trimmed one
	idsStart               atomic.Int64 // what idsMark holds
	forgotten              forgottenIDs
	cursors                []*cursor
	history                history
	progressWriters        []*progressWriter
	held                   holds
	leaving                leaving
	clones                 clones
	closers                []io.Closer

	space         freeSpace
	markErr       atomic.Pointer[error]
	intake        intake
	arrivingBytes atomic.Int64 // of disk that the batches being admitted may come to need
	decoders      *decoderQueue
	largeDecoder  *semaphore.Weighted

	// The locks, in the order in which they are taken.

	cutting             sync.Mutex // one cut at a time; guards the runs
	metricsRun, setsRun run
	cutNow              chan struct{}

	barrier sync.RWMutex // shared by each batch from the journal into the tables

	mu        sync.Mutex // guards the rest
	folder    folder
	live      *generation
	frozen    *generation // being cut, or nil
	pastIDs   idRuns
	claims    map[idKey]chan struct{} // ids on their way in; closed when that is settled
	committed commit
	progress  chan struct{}
	cutErr    error
	closing   bool

	stop  context.CancelFunc
	loops sync.WaitGroup
}

// Open recovers the state in opts.Dir, or creates it, and starts cutting and
// delivering.
func Open(opts Options) (*Reducer, error) {
	r, err := open(opts)
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	if r.live.dirty || r.frozen != nil {
		r.cutSoon() // what was replayed has waited long enough
	}
	r.loops.Go(func() { r.clock.Keep(ctx) })
	r.loops.Go(func() { r.cutLoop(ctx) })
	for _, c := range r.cursors {
		r.loops.Go(func() { r.deliverLoop(ctx, c) })
	}
	if r.opts.Cluster != nil {
		r.loops.Go(func() { r.handOverLoop(ctx) })
	}
	if r.opts.Address != "" && r.opts.ProgressReader != nil {
		r.loops.Go(func() { r.followOtherRuns(ctx) })
	}
	r.startProgress(ctx)
	return r, nil
}

// open starts no goroutine.
func open(opts Options) (*Reducer, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	r := &Reducer{
		opts:         opts,
		metrics:      newMetrics(opts.Metrics),
		warnings:     warnings{logger: opts.Logger, last: map[string]time.Time{}},
		decoders:     newDecoderQueue(runtime.GOMAXPROCS(0)),
		largeDecoder: semaphore.NewWeighted(1),
		metricsRun:   newRun(sink.Metrics),
		setsRun:      newRun(sink.Sets),
		cutNow:       make(chan struct{}, 1),
		claims:       map[idKey]chan struct{}{},
		progress:     make(chan struct{}),
		leaving:      leaving{peers: map[string]sighting{}},
		clones:       clones{steppingBack: make(chan struct{})},
	}
	r.SetRules(opts.Rules)
	if err := r.recover(); err != nil {
		_ = r.closeFiles() // would only repeat the cause
		return nil, err
	}
	r.clones.deliveredAtStart = r.delivered()
	r.exposeState()
	r.clock.Expose(opts.Metrics, "reducer")
	return r, nil
}

// ID returns the reducer's id, which lives in its directory.
func (r *Reducer) ID() string { return r.id }

// SetRules applies other rules, or the defaults if nil, to the batches that
// follow. What was reduced under the old ones is flushed as it is.
func (r *Reducer) SetRules(rules *Rules) {
	if rules == nil {
		rules, _ = ParseRules("", nil) // no data has no mistakes
	}
	r.rules.Store(rules)
}

// Close refuses further batches, cuts, and delivers until that is done or ctx
// ends. Whatever it reports as left is on disk, for the next Open. It does not
// close the sinks.
func (r *Reducer) Close(ctx context.Context) error {
	r.mu.Lock()
	again := r.closing
	r.closing = true
	r.mu.Unlock()
	if again {
		return errors.New("the reducer is already closed")
	}

	cutErr := r.cut()
	if cutErr != nil {
		cutErr = fmt.Errorf("batches stay in the journal: %w", cutErr)
	}
	var left int64
	deliverErr := r.await(ctx, func() bool { left = r.committed.outbox - r.delivered(); return left == 0 })
	if deliverErr != nil {
		deliverErr = fmt.Errorf("%d bytes of events stay in the outbox: %w", left, deliverErr)
	}
	r.awaitHandOver(ctx)
	r.stop()
	r.loops.Wait()
	var heldErr error
	if held, _ := r.held.backlog(); len(held) > 0 {
		heldErr = fmt.Errorf("batches stay held for other reducers; bytes by home: %v", held)
	}
	filesErr := r.closeFiles() // after which nothing more can be held
	r.finishProgress()
	r.forgetAddress()
	return r.closeError(errors.Join(cutErr, deliverErr, heldErr, filesErr))
}

func (r *Reducer) closeFiles() (err error) {
	for _, c := range r.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}
