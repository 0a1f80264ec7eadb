package store

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hicam/hicam/wire"
)

// state is written with each commit. That is an insert, since an update would
// keep DuckDB from emptying its log while any question runs.
type state struct {
	Seq int64 `json:"seq"`
	// Epoch is stamped on each row. Upkeep starts a new one, and then touches only
	// earlier ones, to which nothing can be added.
	Epoch   int64             `json:"epoch"`
	Metrics int64             `json:"metrics"` // the last id given to a metric
	Words   [tagColumns]int64 `json:"words"`   // the last id given in each column
}

// load sets what the writer keeps in memory to what is on disk.
func (s *Store) load() error {
	var (
		text       string
		checkpoint []byte
		loaded     state
	)
	err := s.db.sql.QueryRow("SELECT state, checkpoint FROM commits WHERE seq = (SELECT max(seq) FROM commits)").Scan(&text, &checkpoint)
	if err == nil {
		err = json.Unmarshal([]byte(text), &loaded)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	var archived int64
	if err := s.db.sql.QueryRow("SELECT coalesce(max(epoch), 0) FROM archived").Scan(&archived); err != nil {
		return err
	}
	loaded.Epoch = max(loaded.Epoch, s.state.Epoch, archived) + 1
	s.state, s.noted, s.stale = loaded, map[metricSpan]bool{}, false
	clear(s.words.salts)
	s.forgetMetrics()
	s.catalogue.advance(s.state)
	s.setCheckpoint(checkpoint)
	return nil
}

// Commit adds events and replaces the checkpoint, durably and in one transaction.
// After an error, call it again with the same arguments.
func (s *Store) Commit(ctx context.Context, events []wire.Event, checkpoint []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.db.closed {
		return errClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(events) == 0 && !s.stale && bytes.Equal(checkpoint, s.Checkpoint()) {
		return nil
	}
	defer func(start time.Time) { s.metrics.commitSeconds.Observe(time.Since(start).Seconds()) }(time.Now())
	if !s.stale {
		err := s.write(events, checkpoint)
		if err == nil {
			return nil
		}
		s.metrics.failures.WithLabelValues("commit").Inc()
		s.Logger.Warn("a commit failed; stopping all questions to try it again", "error", err)
	}
	// The usual cause is that questions hold all the memory.
	err := s.db.alone(func() error {
		seq := s.state.Seq
		if err := s.load(); err != nil {
			return err
		}
		// DuckDB can fail after a commit is durable, when it goes on to empty its log.
		if s.state.Seq == seq {
			if bytes.Equal(checkpoint, s.Checkpoint()) {
				return nil
			}
			s.state.Seq, s.stale = seq, true
			return errors.New("a commit that reported a failure did take effect; restart the server, to go on from there")
		}
		return s.write(events, checkpoint)
	})
	if err != nil {
		return fmt.Errorf("storing %d events in %s: %w", len(events), s.Dir, err)
	}
	return nil
}

// commitSlice bounds the memory that encoding takes.
const commitSlice = 32 << 10

func (s *Store) write(events []wire.Event, checkpoint []byte) error {
	ctx := context.Background()
	s.stale = true
	s.state.Seq++
	conn, err := s.db.sql.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	e := encoder{Store: s, loc: s.Config().Location()}
	for slice := range slices.Chunk(events, commitSlice) {
		rows, err := e.encode(ctx, tx, slice)
		if err != nil {
			return err
		}
		if err := conn.Raw(func(conn any) error { return e.appendAll(conn.(driver.Conn), rows) }); err != nil {
			return err
		}
	}
	text, err := json.Marshal(s.state)
	if err != nil {
		return err
	}
	checkpoint = bytes.Clone(checkpoint)
	if _, err := tx.Exec("INSERT INTO commits VALUES (?, ?, ?)", s.state.Seq, string(text), checkpoint); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	s.stale = false
	s.db.committed(s.state.Seq)
	s.catalogue.advance(s.state)
	s.setCheckpoint(checkpoint)
	s.metrics.events.Add(float64(len(events) - len(e.skipped)))
	if len(e.skipped) > 0 {
		s.metrics.skipped.Add(float64(len(e.skipped)))
		s.Logger.Warn("skipped events whose kind, name or window is impossible", "events", len(e.skipped), "first", e.skipped[0].ID)
	}
	return nil
}
