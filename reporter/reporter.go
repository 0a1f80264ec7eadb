// Package reporter is HiCam's Go client. It adds up counters, histograms and
// distinct sets in memory and delivers them to a reducer, where each batch is
// counted once however often it has to be sent.
//
// A [Reporter] is a [tally.StatsReporter], for an ordinary Tally scope. Series
// with many tag values, such as bytes per path, should bypass Tally and use
// [Reporter.Add] or a [Counter]: those hold no memory while idle, and keep any
// two tag values apart.
//
// All methods are safe for concurrent use. Only [Reporter.Sync] and
// [Reporter.Close] wait for the network.
package reporter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/handle"
	"github.com/hicam/hicam/internal/uuidcase"
)

// Reporter accumulates metrics and delivers them in the background.
//
// Closing a Tally root scope closes its Reporter, and returns the result.
type Reporter struct {
	keys     keyer
	handles  handle.List
	pending  *accumulator
	sealer   *sealer
	queue    *queue
	ledger   *ledger
	interval time.Duration
	patience time.Duration // of Close

	sealing sync.Mutex // held from taking the pending series until their batches are queued
	crowded signal     // memory should be freed before the next report
	closed  atomic.Bool
	warned  atomic.Bool // of a value recorded after Close

	stop      func() // ends the background work and waits for it
	closeOnce sync.Once
	closeErr  error
}

// New starts a Reporter. It does not wait for ZooKeeper or a reducer: what is
// recorded before one is found is kept.
func New(opts Options) (*Reporter, error) {
	r, err := start(opts, openDirectory)
	if err != nil {
		return nil, fmt.Errorf("reporter: %w", err)
	}
	return r, nil
}

func start(opts Options, open func(Options, *client) (directory, error)) (*Reporter, error) {
	opts, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	r := &Reporter{
		pending:  newAccumulator(opts.Window, opts.MaxPendingBytes, time.Now()),
		ledger:   &ledger{log: opts.Logger},
		interval: opts.Interval,
		patience: opts.CloseTimeout,
		crowded:  newSignal(),
	}
	r.handles = handle.List{Record: r.recordCounter, Crowded: r.crowded.raise, Closed: &r.closed, Late: r.warnIfClosed}
	if r.keys, err = newKeyer(opts.Tags, r.ledger); err != nil {
		return nil, err
	}
	if r.sealer, err = newSealer(r.keys.common); err != nil {
		return nil, err
	}
	c := newClient(opts)
	dir, err := open(opts, c)
	if err != nil {
		return nil, err
	}
	r.queue = newQueue(opts.MaxQueueBytes, dir, c, r.ledger)

	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { r.keepSchedule(ctx) })
	wg.Go(func() { r.queue.deliver(ctx) })
	r.stop = func() {
		cancel()
		wg.Wait()
		dir.close()
		c.close()
	}
	return r, nil
}

// Add adds delta to a counter. It does not keep tags, so the caller may reuse
// the map. On a hot path, use a [Counter].
func (r *Reporter) Add(name string, tags map[string]string, delta int64) {
	if delta != 0 {
		_ = r.record(name, tags, sample{kind: counterKind, n: delta}) // only a member can be invalid
	}
}

// AddMember adds a member to a distinct set. It fails only if member is not an
// id of the given type.
func (r *Reporter) AddMember(name string, tags map[string]string, ids bitmapagg.IDType, member string) error {
	if err := r.record(name, tags, sample{kind: setKind, ids: ids, member: member}); err != nil {
		r.ledger.note(droppedInvalid, 1)
		return fmt.Errorf("reporter: set %q: %w", name, err)
	}
	if ids == bitmapagg.Hash64 && uuidcase.IsUpper(member) {
		r.ledger.note(upperCaseUUID, 1)
	}
	return nil
}

func (r *Reporter) record(name string, tags map[string]string, s sample) error {
	var buf [512]byte
	err := r.recordKey(r.keys.appendKey(buf[:0], s.kind, s.ids, name, tags), s)
	r.warnIfClosed()
	return err
}

const logPatience = 100 * time.Millisecond

// warnIfClosed logs in place of the background work, which may have ended. It
// does not wait long: the caller may be a metered write of the log itself, which
// holds the logger's lock until it returns.
func (r *Reporter) warnIfClosed() {
	if !r.closed.Load() || r.warned.Swap(true) {
		return
	}
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		r.ledger.log.Warn("hicam reporter: " + mishaps[droppedLate].text)
	}()
	select {
	case <-logged:
	case <-time.After(logPatience):
	}
}

func (r *Reporter) recordKey(key []byte, s sample) error {
	for lastTry := false; ; {
		crowded, err := r.pending.add(key, s)
		switch err {
		case errFull:
			// A caller that outruns the background work lends it a hand. That
			// takes CPU time only, and the alternative is to drop. If it finds
			// nothing to do, another may just have done it.
			if !lastTry {
				lastTry = !r.makeRoom()
				continue
			}
			r.ledger.note(droppedFull, 1)
			return nil
		case errClosed:
			r.ledger.note(droppedLate, 1)
			return nil
		}
		if crowded {
			r.crowded.raise()
		}
		return err
	}
}

// Sync sends everything recorded so far, and waits until reducers have made it
// durable. If ctx ends first, delivery goes on in the background. The error
// says what is not delivered yet, and what was dropped since the last Sync.
//
// A Tally scope hands over its counters only on its own tick or when closed.
func (r *Reporter) Sync(ctx context.Context) error {
	if r.closed.Load() {
		return errClosed
	}
	before := r.ledger.lastSync()
	err := r.flush(ctx)
	return errors.Join(r.undelivered(err), r.ledger.sync().lossesSince(before))
}

// Close delivers what it can within Options.CloseTimeout, and stops the
// Reporter. A nil error means that everything recorded since New is durable at a
// reducer, NaN and invalid members aside; any other says how much is not, and
// why. Later calls return the same.
//
// With a Tally scope, close that instead: it hands over what it holds, and then
// calls Close.
func (r *Reporter) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), r.patience)
	defer cancel()
	return r.shutdown(ctx)
}

func (r *Reporter) shutdown(ctx context.Context) error {
	r.closeOnce.Do(func() {
		// The second flush carries the drops of the first, and whatever a Tally
		// tick that was still running has reported meanwhile.
		_ = r.flush(ctx)
		r.handles.Drain()
		r.pending.close()
		r.closed.Store(true)
		err := r.flush(ctx)
		r.stop()
		r.ledger.logNews(0)
		if err = r.undelivered(err); err != nil { // a deferred Close has nobody to tell
			r.ledger.log.Warn("hicam reporter: closed before everything was delivered", "error", err)
		}
		r.closeErr = errors.Join(err, r.ledger.sync().lossesSince(counts{}))
	})
	return r.closeErr
}

func (r *Reporter) flush(ctx context.Context) error {
	defer r.queue.hurry()()
	r.handles.Drain()
	// Sealing takes time, which a caller past its deadline does not have.
	for ctx.Err() == nil && !r.seal() {
		if err := r.queue.awaitRoom(ctx); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.queue.awaitSettled(ctx)
}

// undelivered words the result of a flush that ended with the error cut.
func (r *Reporter) undelivered(cut error) error {
	if cut == nil {
		return nil
	}
	// Counted in the order in which points move, so that none is missed.
	pending := r.pending.len()
	queued, doubtful, cause := r.queue.backlog()
	if pending+queued+doubtful == 0 {
		return nil
	}
	if cause != nil {
		cut = fmt.Errorf("%w; last failure: %v", cut, cause)
	}
	return fmt.Errorf("reporter: %d points not delivered, and %d more sent but not acknowledged: %w", pending+queued, doubtful, cut)
}
