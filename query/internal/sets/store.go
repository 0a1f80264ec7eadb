// Package sets keeps the members of distinct sets, and counts them.
//
// Every day, week, month and quarter of a set is a shelf, as is each window of
// the last hour. A shelf is a few runs, which never change, and each holds a
// partial for every series and one for their union, the whole. A commit looks up
// its members in those runs, and adds only the new ones as another run. So the
// runs of a period share no member, and its count is the sum of theirs. Runs are
// merged as they pile up: the small at once and in memory, the large in the
// background and into files.
//
// A backfill is too large to look up, and a replacement or retention takes
// members away. These leave a period loose: a mere union of runs, which a
// question must stream until upkeep has merged them into one.
//
// A commit is durable as one record in a log. Now and then the state is saved,
// with its runs in memory, and the log is trimmed. Merges are not logged, so a
// file stays until a saved state does without it.
package sets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/internal/vfs"
)

// Options say where a Store is, and what it may use.
type Options struct {
	Dir         string
	MemoryBytes int64 // 0: 256 MiB
	Config      func() *config.Config
	Logger      *slog.Logger
	Metrics     prometheus.Registerer // may be nil
	Now         func() time.Time      // nil: clock.Now
	Clock       clock.Source          // by which things age; nil believes Now
}

// limits are in bytes, or in the weight of runs.
type limits struct {
	held     int64  // runs in memory, together
	file     int64  // a merge this large makes a file
	quick    int64  // a merge that a commit waits for
	leftover int64  // what may be looked up at once to tighten a period
	long     uint64 // members that a question may stream without taking a turn
}

// Store is an open set store. Commit is for one goroutine; all else is safe for concurrent use.
type Store struct {
	opts    Options
	fs      vfs.FS
	limits  limits
	metrics metrics
	packs   *packCache
	lastRun atomic.Uint64
	memo    memo
	turns   turns
	opened  clock.Reading

	// writing is held to make and install a draft, and guards what follows.
	writing     sync.Mutex
	log         *seglog.Log
	highWater   *mark.HighWater
	saved       *state
	unsavedWork time.Duration // about what a replay of the log would take
	job         *merge        // that upkeep is at

	mu      sync.Mutex
	state   *state // set with both locks held
	names   nameIndex
	pinned  map[*state]int
	changed chan struct{} // closed when the state is replaced

	wake   chan struct{}
	stop   context.CancelFunc
	upkeep sync.WaitGroup
}

// Open opens or creates a store, and starts its upkeep.
func Open(opts Options) (*Store, error) {
	opts.MemoryBytes = cmp.Or(opts.MemoryBytes, 256<<20)
	s, err := open(opts, vfs.Disk, limits{
		held: min(opts.MemoryBytes/8, 32<<20), file: 1 << 20, quick: 4 << 20, leftover: opts.MemoryBytes / 8, long: 4 << 20,
	})
	if err != nil {
		return nil, fmt.Errorf("the set store: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.upkeep.Go(func() { s.keepUp(ctx) })
	return s, nil
}

func open(opts Options, fsys vfs.FS, lim limits) (_ *Store, err error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	if opts.Now == nil {
		opts.Now = clock.Now
	}
	if opts.Clock == nil {
		opts.Clock = clock.Trusted(opts.Now)
	}
	s := &Store{
		opts: opts, fs: fsys, limits: lim, metrics: newMetrics(opts.Metrics), turns: newTurns(),
		packs: &packCache{fs: fsys, dir: filepath.Join(opts.Dir, runsDir), budget: opts.MemoryBytes / 2, open: map[location]*cachedPack{}},
		names: nameIndex{}, pinned: map[*state]int{}, changed: make(chan struct{}), wake: make(chan struct{}, 1), stop: func() {},
	}
	if err := fsys.MakeDir(s.packs.dir); err != nil {
		return nil, err
	}
	if s.saved, err = readState(fsys, opts.Dir); err != nil {
		return nil, err
	}
	s.state = s.saved
	s.lastRun.Store(s.state.LastRun)
	for id := range s.state.Sets {
		s.names.update(id, true)
	}
	for _, step := range []func() error{s.upgrade, s.sweep, s.openLog} {
		if err := step(); err != nil {
			s.packs.close()
			return nil, err
		}
	}
	s.startClock()
	s.expire()
	s.exposeState()
	return s, nil
}

// Close stops the upkeep and saves the state. Whatever it returns, nothing committed is lost.
func (s *Store) Close() error {
	s.stop()
	s.upkeep.Wait()
	s.writing.Lock()
	defer s.writing.Unlock()
	defer s.packs.close()
	return errors.Join(s.save(), s.closeLog())
}

// install makes a draft the state.
func (s *Store) install(d *draft) {
	for id, t := range d.edited {
		if t.summarize(); len(t.Shelves) == 0 {
			delete(d.Sets, id)
		}
	}
	next := d.state
	next.LastRun = s.lastRun.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range d.edited {
		s.names.update(id, next.Sets[id] != nil)
	}
	close(s.changed)
	s.state, s.changed = &next, make(chan struct{})
}

// current returns the state, whose files may go at any time, and a channel that
// is closed when there is a newer one.
func (s *Store) current() (*state, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.changed
}

// pin returns the state, and keeps its files until unpin is called.
func (s *Store) pin() (st *state, unpin func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st = s.state
	s.pinned[st]++
	return st, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pinned[st]--; s.pinned[st] == 0 {
			delete(s.pinned, st)
		}
	}
}

// Checkpoint returns that of the last Commit, across restarts.
func (s *Store) Checkpoint() []byte {
	st, _ := s.current()
	return slices.Clone(st.Checkpoint)
}
