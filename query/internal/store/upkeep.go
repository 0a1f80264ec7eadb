package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/hicam/hicam/internal/config"
)

func (s *Store) keepUp(ctx context.Context) {
	for {
		if err := s.tend(ctx); err != nil && ctx.Err() == nil {
			s.Logger.Error("the store's upkeep failed, and will be tried again", "error", errors.Join(err, s.revive()))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(time.Minute, max(time.Second, time.Duration(s.Config().Archive.Every)))):
		}
	}
}

// revive reopens a database that DuckDB has given up, as no commit may come to do so.
func (s *Store) revive() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.stale || s.db.works() { // if stale, the commit that is tried again will
		return nil
	}
	return s.db.alone(s.load)
}

// A pass is one round of upkeep.
type pass struct {
	*Store
	config *config.Config
	now    int64
	steady int64 // the time by which rows age
	sealed int64 // the last epoch that no commit adds to
	// archived is the last epoch that the archive has, and movable the last whose
	// rows may be rolled up or deleted.
	archived, movable int64
	moved             bool
}

// tend archives, rolls up and deletes whatever is due.
func (s *Store) tend(ctx context.Context) error {
	s.tending.Lock()
	defer s.tending.Unlock()
	p := &pass{Store: s, config: s.Config(), now: s.Now().UnixMilli(), sealed: s.seal()}
	step := func(name string, run func(context.Context) error) error {
		err := run(ctx)
		if err != nil && ctx.Err() == nil {
			s.metrics.failures.WithLabelValues(name).Inc()
			return fmt.Errorf("%s: %w", name, err)
		}
		return err
	}
	// Expiry goes on when the others fail, since the cause may be a full disk.
	return errors.Join(step("expire", p.readClock), step("archive", p.archive), step("expire", p.expire), step("rollup", p.rollUp), step("expire", p.sweep))
}

// seal ends the epoch, if it has rows, and returns the last that has ended.
func (s *Store) seal() int64 {
	s.writing.Lock()
	defer s.writing.Unlock()
	if len(s.noted) > 0 && !s.stale {
		s.state.Epoch++
		s.noted = map[metricSpan]bool{}
	}
	return s.state.Epoch - 1
}

// horizon is the start of the oldest day that is kept.
func (p *pass) horizon() int64 {
	return dayOf(p.ago(p.config.Retention.Days), p.config.Location()).start
}

func (p *pass) ago(age config.Duration) int64 { return p.steady - time.Duration(age).Milliseconds() }

// expire deletes the rows that are past retention.
func (p *pass) expire(ctx context.Context) error {
	var deleted int64
	err := p.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error {
		where := fmt.Sprintf(" WHERE stop <= %d AND epoch <= %d", p.horizon(), p.movable)
		if spans, err := execute(ctx, tx, "DELETE FROM spans"+where); err != nil || spans == 0 {
			return err
		}
		p.moved = true
		for _, t := range tiers {
			rows, err := execute(ctx, tx, "DELETE FROM "+t.String()+where)
			if err != nil {
				return err
			}
			deleted += rows
		}
		return nil
	})
	if err == nil && deleted > 0 {
		p.metrics.expired.Add(float64(deleted))
		p.Logger.Info("deleted rows that are older than retention.days", "rows", deleted, "before", dateOf(p.horizon(), p.config.Location()))
	}
	return err
}

// sweep deletes what nothing refers to: earlier states, and the words and metrics of expired rows.
func (p *pass) sweep(ctx context.Context) error {
	p.writing.Lock() // or a commit could come to refer to them
	defer p.writing.Unlock()
	if p.moved {
		defer p.forgetMetrics()
	}
	if p.stale {
		return nil
	}
	return p.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := execute(ctx, tx, fmt.Sprintf("DELETE FROM commits WHERE seq < %d", p.state.Seq))
		if err != nil || !p.moved {
			return err
		}
		var day span
		var unused []span
		if err := eachRow(ctx, tx, fmt.Sprintf(`FROM (SELECT DISTINCT start, stop FROM words WHERE start < %d) w
			ANTI JOIN (SELECT DISTINCT start, stop FROM spans WHERE start < %d) s ON s.start < w.stop AND s.stop > w.start`, p.horizon(), p.horizon()+2*dayMS),
			[]any{&day.start, &day.stop}, func() { unused = append(unused, day) }); err != nil {
			return err
		}
		for _, day := range unused {
			delete(p.words.salts, day)
			if _, err := execute(ctx, tx, fmt.Sprintf("DELETE FROM words WHERE start = %d AND stop = %d", day.start, day.stop)); err != nil {
				return err
			}
		}
		_, err = execute(ctx, tx, "DELETE FROM catalogue WHERE metric NOT IN (SELECT DISTINCT metric FROM spans)")
		return err
	})
}

// execute returns how many rows a statement touched.
func execute(ctx context.Context, tx *sql.Tx, statement string) (int64, error) {
	result, err := tx.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
