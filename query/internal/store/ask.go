package store

import (
	"context"
	"database/sql"
	"errors"
	"math/big"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/wire"
)

// Ask answers a question from one snapshot of the store.
func (s *Store) Ask(ctx context.Context, q Question) (answer Answer, err error) {
	if q.To.Before(q.From) || q.Step < 0 || q.Top < 0 {
		return answer, ask.Errorf(ask.ErrInvalid, "the range must not end before it starts, and step and top must not be negative")
	}
	c, start := s.Config(), time.Now()
	ctx, cancel := withTimeout(ctx, c)
	defer cancel()
	err = s.admission.run(ctx, func() error {
		metric, err := s.metricID(ctx, q.Name, q.Kind)
		if err != nil {
			return err
		}
		return s.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error {
			r := request{Question: q, store: s, tx: tx, limits: c.Query, plan: plan{identity: s.identity, metric: metric, kind: q.Kind}}
			answer, err = r.answer(ctx, c.Location())
			return err
		})
	})
	s.metrics.askSeconds.Observe(time.Since(start).Seconds())
	if e, ok := errors.AsType[*duckdb.Error](err); ok && strings.Contains(e.Msg, "Out of Memory") {
		err = ask.Errorf(ask.ErrLimit, "the question needs more memory than the store has; ask for a shorter range or fewer tags, or raise --query-memory")
	} else if ok && e.Type == duckdb.ErrorTypeInvalidInput {
		err = ask.Errorf(ask.ErrInvalid, "a regular expression cannot be used: %s", e.Msg)
	}
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, ask.ErrLimit):
		s.metrics.refused.WithLabelValues("limit").Inc()
	case errors.Is(err, ask.ErrBusy):
		s.metrics.refused.WithLabelValues("busy").Inc()
	}
	return Answer{}, err
}

func withTimeout(ctx context.Context, c *config.Config) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(c.Query.Timeout), ask.Errorf(ask.ErrLimit,
		"the question took longer than query.timeout, which is %v; ask for a shorter range or fewer tags", c.Query.Timeout))
}

// A request is a question being answered.
type request struct {
	Question
	plan
	store  *Store
	tx     *sql.Tx
	limits config.QueryLimits
	// textBytes is the size of the tags' values that have been fetched.
	textBytes int64
}

func (r *request) answer(ctx context.Context, loc *time.Location) (Answer, error) {
	places, err := readPlaces(ctx, r.tx, r.metric)
	if err != nil {
		return Answer{}, err
	}
	if r.cover, err = findCover(ctx, r.tx, r.metric, r.Question, loc); err != nil {
		return Answer{}, err
	}
	if err := r.setTags(r.Question, places); err != nil {
		return Answer{}, err
	}
	if err := r.steps.check(r.stop, r.limits.MaxSteps); err != nil {
		return Answer{}, err
	}
	answer := Answer{From: utc(r.start), To: utc(r.stop), Step: time.Duration(r.steps.length) * time.Millisecond, Total: new(big.Int), steps: r.steps}
	if found, err := r.findWordDays(ctx); err != nil || !found {
		return answer, err
	}
	detail := shape{step: r.steps.length > 0, bounds: r.kind == wire.KindHistogram, last: true}
	fetching, release := budget.Scope(ctx)
	defer release()
	var cells []cell
	if r.Top == 0 || len(r.by) == 0 {
		cells, answer.Total, err = r.all(fetching, detail)
	} else {
		cells, answer.Total, err = r.top(fetching, detail)
	}
	if err != nil {
		return Answer{}, err
	}
	budget.Release(fetching, r.textBytes) // the texts outlive the cells, in the rows
	if err := budget.Reserve(ctx, r.textBytes+r.rowBytes(cells)); err != nil {
		return Answer{}, err
	}
	answer.Rows = r.rows(cells)
	if len(answer.Rows) > r.limits.MaxRows {
		return Answer{}, r.tooManyRows()
	}
	return answer, nil
}

// findWordDays reports whether any row may match. All of a row's words are of one day, so a
// question about one app needs only the words of the days on which it ran, however long the range.
func (r *request) findWordDays(ctx context.Context) (bool, error) {
	r.wordDays = r.span
	for _, f := range r.filters {
		if !f.isEqual || len(r.tiers) == 0 || r.stop-r.start <= dayMS/2 {
			continue
		}
		var start, stop sql.NullInt64
		err := r.tx.QueryRowContext(ctx, "SELECT min(start), max(stop) FROM "+r.wordsSQL(f.place)+" AND "+f.test).Scan(&start, &stop)
		if err != nil || !start.Valid {
			return false, err
		}
		r.wordDays = span{max(r.wordDays.start, start.Int64), min(r.wordDays.stop, stop.Int64)}
	}
	return len(r.tiers) > 0, nil
}

// top ranks the groups first, so that only the few that are kept are split into steps and buckets.
func (r *request) top(ctx context.Context, detail shape) ([]cell, *big.Int, error) {
	whole := shape{last: !detail.step && !detail.bounds}
	cells, total, err := r.fetch(ctx, whole, "ORDER BY value DESC"+r.eachColumn(", h%d"), r.Top)
	if err != nil || whole == detail || len(cells) == 0 {
		return cells, total, err
	}
	only := ""
	if len(cells) <= maxNarrowed {
		only = r.narrow(cells)
	}
	wanted := map[digest]bool{}
	for _, c := range cells {
		wanted[c.group] = true
	}
	if cells, _, err = r.fetch(ctx, detail, only, 0); err != nil {
		return nil, nil, err
	}
	return slices.DeleteFunc(cells, func(c cell) bool { return !wanted[c.group] }), total, nil
}

// maxNarrowed is the most groups that are spelled out in SQL.
const maxNarrowed = 2000

// all returns every group. DuckDB knows how many there are only once it has summed
// them all, so if that takes long, a sample is counted meanwhile.
func (r *request) all(ctx context.Context, detail shape) ([]cell, *big.Int, error) {
	ctx, refuse := context.WithCancelCause(ctx)
	var sampler sync.WaitGroup
	defer sampler.Wait()
	defer refuse(nil)
	db := r.store.db.sql // under this request's lease
	sampler.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(300 * time.Millisecond):
		}
		for _, times := range []int{3, 20} { // a series usually has several rows
			var rows int
			sample := shape{step: detail.step, sample: times * min(r.limits.MaxRows, 1<<20)}
			err := db.QueryRowContext(ctx, r.sumsSQL(sample)+"SELECT count(*) FROM sums", r.patterns...).Scan(&rows)
			if err == nil && rows > r.limits.MaxRows {
				refuse(r.tooManyRows())
			}
			// One that is far from the limit is not worth a larger sample.
			if err != nil || rows > r.limits.MaxRows || rows < r.limits.MaxRows/10 {
				return
			}
		}
	})
	cells, total, err := r.fetch(ctx, detail, "", 0)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return cells, total, err
}

func (r *request) tooManyRows() error {
	return ask.Errorf(ask.ErrLimit, "the answer has more rows than query.max_rows, which is %d; "+
		"ask for the top few, fewer tags, a longer step or a shorter range", r.limits.MaxRows)
}
