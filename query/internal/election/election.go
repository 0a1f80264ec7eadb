// Package election lets only one query process publish totals and write the archive,
// however many were started without --replica. Kafka's order of records decides.
//
// The publisher writes a heartbeat to the progress topic each second. A process that
// hears none for long enough writes one with the next term. Of those with the highest
// term, the first in the topic wins. So if B and C both claim term 8 after A has died,
// each reads the topic up to its own heartbeat, and both see the same winner.
//
// A heartbeat that has been read back is a lease, which ends before anyone else would
// take over. So a publisher that was frozen, or cut off from Kafka, has stopped by then.
package election

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/sink"
)

const (
	heartbeatInterval = time.Second
	// A heartbeat lets its sender publish for leaseTime, and keeps others away for takeoverTime.
	leaseTime    = 10 * time.Second
	takeoverTime = 15 * time.Second
	// After kill -9, the next run in the same directory waits only for this long. That is
	// enough to hear the last one if it is alive after all, and the directory is a copy.
	restartTime = 3 * time.Second
	// A process that may not use the topic tries again after this long.
	deniedRetry = 30 * time.Second
	// Stopping waits this long, at most, to say so.
	resignTime = time.Second
)

// State is what a process may do.
type State string

const (
	// Publishing is the state of the publisher.
	Publishing State = "publishing"
	// Standby means that another process is the publisher.
	Standby State = "standby"
	// Waiting means that it is not known who is, as at the start or while Kafka is away.
	Waiting State = "waiting"
)

// Options say where an Election is held.
type Options struct {
	// Read is that of a sink.ProgressReader that nothing else uses, and Write that of a sink.Kafka.
	Read  func(context.Context) (values [][]byte, completeAt time.Time, err error)
	Write func(context.Context, []sink.Record) error
	// File keeps the id of the last run that published from this directory.
	File string
	// Revision returns the revision that this process would give to totals now.
	Revision func() int64
	Logger   *slog.Logger
}

// Election is one process's part in it. Its methods are safe for concurrent use.
type Election struct {
	opts        Options
	run, host   string
	previousRun string

	// Only Run uses these.
	leader     heartbeat     // the last of the winner so far
	leaderLive bool          // it has written since this process first read the whole topic
	contested  bool          // another has claimed the leader's term
	silence    time.Duration // for how long the topic has been seen to get nothing from the leader
	completeAt time.Time
	// sentAt is when the last heartbeat left, and storedAt when Kafka acknowledged it, if it did.
	sentAt, storedAt time.Time
	warned           bool

	mu       sync.Mutex
	leaseEnd time.Time
	denied   bool
	standby  bool
	floor    int64
}

// New returns an election in the state Waiting.
func New(opts Options) *Election {
	host, _ := os.Hostname()              // only for the log
	previous, _ := os.ReadFile(opts.File) // without it, a restart only waits longer
	return &Election{opts: opts, run: rand.Text(), host: host, previousRun: string(previous)}
}

// State returns the state at this moment.
func (e *Election) State() State {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.standby:
		return Standby
	case e.denied || time.Now().Before(e.leaseEnd):
		return Publishing
	default:
		return Waiting
	}
}

// RevisionFloor returns a revision that no other publisher has passed, whatever its clock
// read. It is 0 if none has published since this store did.
func (e *Election) RevisionFloor() int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.floor
}

func (e *Election) locked(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

// Run takes part until ctx ends. It outlasts every failure.
func (e *Election) Run(ctx context.Context) {
	for ctx.Err() == nil {
		err := e.step(ctx)
		if err == nil || ctx.Err() != nil {
			continue
		}
		pause := heartbeatInterval
		if errors.Is(err, sink.ErrDenied) {
			pause = deniedRetry
			if e.State() != Publishing {
				e.opts.Logger.Warn("may not use the progress topic, so this process publishes without knowing whether another does", "error", err)
			}
			e.locked(func() { e.denied, e.standby = true, false })
		} else if !e.warned {
			e.warned = true
			e.opts.Logger.Warn("cannot use the progress topic; distinct totals and the archive wait until that works", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// step reads once, and acts if that has reached the end of the topic.
func (e *Election) step(ctx context.Context) error {
	values, completeAt, err := e.opts.Read(ctx)
	for _, value := range values {
		if h, ok := parseHeartbeat(value); ok {
			e.hear(h)
		}
	}
	if err != nil || !completeAt.After(e.completeAt) {
		return err
	}
	if !e.completeAt.IsZero() {
		// An outage of Kafka is not silence: the leader could not have written.
		e.silence += min(completeAt.Sub(e.completeAt), heartbeatInterval)
	}
	e.completeAt = completeAt
	if completeAt.Before(e.storedAt) {
		return nil // the last heartbeat has yet to be read back
	}

	if e.leader.Run != e.run {
		if e.silence < e.takeoverWait() {
			return nil
		}
		return e.claim(ctx)
	}
	e.renewLease()
	if time.Since(e.sentAt) < heartbeatInterval {
		return nil
	}
	if e.contested {
		// Compaction may keep only the loser's claim, so the winner moves past that term.
		return e.send(ctx, e.leader.Term+1, false)
	}
	return e.send(ctx, e.leader.Term, false)
}

func (e *Election) hear(h heartbeat) {
	e.raiseFloor(h)
	if h.Term < e.leader.Term {
		return
	}
	if h.Term == e.leader.Term && h.Run != e.leader.Run {
		e.contested = true
		return
	}
	e.contested = e.contested && h.Term == e.leader.Term
	e.leader, e.silence = h, 0
	e.leaderLive = h.Run != e.run && !e.completeAt.IsZero()
	if !e.leaderLive {
		return
	}
	if e.State() != Standby {
		e.opts.Logger.Warn("another query process publishes distinct totals and writes the archive; this one acts as a replica until that one stops. "+
			"Start one of them with --replica", "publisher_host", h.Host)
	}
	e.locked(func() { e.standby, e.denied, e.leaseEnd = true, false, time.Time{} })
}

// raiseFloor allows for the totals that a publisher writes after its last heartbeat.
func (e *Election) raiseFloor(h heartbeat) {
	if h.Run == e.run {
		return
	}
	floor := max(e.RevisionFloor(), h.Revision+leaseTime.Microseconds())
	if h.Run == e.previousRun && e.completeAt.IsZero() && h.Revision <= e.opts.Revision() {
		floor = 0 // a plain restart: the store is past all that came before
	}
	e.locked(func() { e.floor = floor })
}

// takeoverWait is the silence after which this process claims the next term. A standby
// waits even for a leader that has stopped, so that a quick restart moves nothing.
func (e *Election) takeoverWait() time.Duration {
	switch {
	case e.leaderLive:
		return takeoverTime
	case e.leader.Run == "" || e.leader.Stopped:
		return 0
	case e.leader.Run == e.previousRun:
		return restartTime
	default:
		return takeoverTime
	}
}

func (e *Election) claim(ctx context.Context) error {
	if err := vfs.WriteFile(vfs.Disk, e.opts.File, []byte(e.run)); err != nil {
		e.opts.Logger.Warn("could not note that this run publishes; after a crash, the next will wait longer", "error", err)
	}
	return e.send(ctx, e.leader.Term+1, false)
}

func (e *Election) renewLease() {
	if e.storedAt.IsZero() {
		return
	}
	before := e.State()
	e.locked(func() { e.leaseEnd, e.standby, e.denied = e.sentAt.Add(leaseTime), false, false })
	if before != Publishing && e.State() == Publishing {
		e.opts.Logger.Info("this process publishes distinct totals and writes the archive", "term", e.leader.Term)
	}
}

func (e *Election) send(ctx context.Context, term int64, stopped bool) error {
	revision := max(e.opts.Revision(), e.RevisionFloor())
	h := heartbeat{Version: heartbeatVersion, Run: e.run, Host: e.host, Term: term, Revision: revision, Stopped: stopped}
	e.sentAt, e.storedAt = time.Now(), time.Time{}
	if err := e.opts.Write(ctx, []sink.Record{h.record()}); err != nil {
		return err
	}
	e.storedAt, e.warned = time.Now(), false
	return nil
}

// Resign lets the next process that starts publish at once. Run must have returned,
// and publishing ended.
func (e *Election) Resign() {
	e.locked(func() { e.leaseEnd, e.denied = time.Time{}, false })
	if e.leader.Run != e.run {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), resignTime)
	defer cancel()
	_ = e.send(ctx, e.leader.Term, true) // or else that one waits, as after a crash
}
