// Package store keeps counters, gauges and histograms in DuckDB, and answers
// questions about them. docs/formats/data-directory.md describes its tables and files.
//
// A row holds only numbers: in place of each tag's value it has the id of a word
// (see words.go). Rows are never updated. Late data is one more row, and upkeep
// moves old rows to a coarser tier, in the transaction that deletes them.
//
// All methods may be called concurrently.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/config"
)

// MinMemoryBytes is the least that a store uses, whatever its budget.
const MinMemoryBytes = 256 << 20

const defaultMemoryBytes = 1 << 30

// Options configure a Store.
type Options struct {
	Dir         string
	MemoryBytes int64 // 0 is 1 GiB
	Config      func() *config.Config
	Logger      *slog.Logger
	Metrics     prometheus.Registerer // may be nil
	Archive     func() ArchiveMode    // nil is ArchiveOn
	Now         func() time.Time      // nil is clock.Now
	Clock       clock.Source          // by which rows age; nil believes Now
}

// Store is an open store.
type Store struct {
	Options
	identity
	db        *database
	catalogue catalogue
	admission admission
	metrics   *metrics

	// writing is held to add rows or to reopen db. No lease may wait for it.
	writing sync.Mutex
	state   state
	words   *wordCache
	written *cache[metricKey, *metric]
	noted   map[metricSpan]bool // what the table of spans has for this epoch
	stale   bool                // a write failed, so all this may be ahead of the disk

	checkpointMu sync.Mutex
	checkpoint   []byte

	tending sync.Mutex // one pass of upkeep at a time
	stop    context.CancelFunc
	upkeep  sync.WaitGroup
}

// Open opens the store in o.Dir, or makes it, and starts its upkeep.
func Open(o Options) (*Store, error) {
	o.MemoryBytes = max(cmp.Or(o.MemoryBytes, defaultMemoryBytes), MinMemoryBytes)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Now == nil {
		o.Now = clock.Now
	}
	if o.Clock == nil {
		o.Clock = clock.Trusted(o.Now)
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	// The rest of the budget is for Go's heap, and for what DuckDB does not count.
	s := &Store{
		Options: o, db: &database{dir: dir, memory: o.MemoryBytes / 2},
		words: newWordCache(o.MemoryBytes / 24), admission: newAdmission(),
	}
	var damaged bool
	s.identity, damaged, err = s.db.recover(o.Logger)
	if err == nil {
		err = s.load()
	}
	if err == nil {
		err = s.withNewest(context.Background(), s.Clock.Witness)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the store in %s: %w", o.Dir, err), s.db.close())
	}
	s.metrics = newMetrics(o.Metrics, dir)
	if damaged {
		s.metrics.damage.Inc()
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.upkeep.Go(func() { s.keepUp(ctx) })
	return s, nil
}

// Close ends upkeep and any questions, and closes the files.
func (s *Store) Close() error {
	s.stop()
	s.upkeep.Wait()
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.db.close()
}

// Checkpoint returns what the last Commit was given.
func (s *Store) Checkpoint() []byte {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	return s.checkpoint
}

func (s *Store) setCheckpoint(checkpoint []byte) {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	s.checkpoint = checkpoint
}
