package sets

import (
	"context"
	"runtime"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
)

const (
	maxWorkers = 4
	// What it costs to open a piece, in members read.
	pieceWork = 500
)

// A tally does the counting for one question.
type tally struct {
	store  *Store
	ctx    context.Context
	cancel context.CancelFunc

	progress func(float64)
	from, to float64 // the part of all progress that the next call of count makes
	streamed uint64
	hasTurn  bool
}

// newTally sets no time limit for a caller who follows the progress, and so can give up.
func (s *Store) newTally(ctx context.Context, c calendar, progress func(float64)) *tally {
	t := &tally{store: s, ctx: ctx, cancel: func() {}, progress: progress}
	if progress == nil {
		t.progress = func(float64) {}
		t.ctx, t.cancel = context.WithTimeoutCause(ctx, time.Duration(c.Query.Timeout), ask.Errorf(ask.ErrLimit,
			"the count takes more than %v (query.timeout); ask with progress=true, which has no limit, or for a whole period", c.Query.Timeout))
	}
	return t
}

func (t *tally) end() {
	if t.cancel(); t.hasTurn {
		t.store.turns.give()
	}
}

// rows counts the union of some shelves, for each row.
func (t *tally) rows(sc *scope, ids []shelfID, rowOf func(series) series) (map[series]uint64, error) {
	if err := context.Cause(t.ctx); err != nil {
		return nil, err
	}
	if len(ids) == 1 && !sc.byWindow && sc.tests == nil && rowOf == nil && !sc.set.Shelves[ids[0]].Loose {
		return map[series]uint64{"": sc.set.Shelves[ids[0]].count()}, nil // with no file opened
	}
	l := t.store.packs.lease(sc.set)
	defer l.end()
	grouping, release := budget.Scope(t.ctx)
	defer release()
	byRow, err := sc.groups(grouping, l, ids, rowOf)
	if err != nil {
		return nil, err
	}
	var rows []series
	var groups []group
	for row, g := range byRow {
		rows, groups = append(rows, row), append(groups, g)
	}
	counts, err := t.count(sc.IDs, groups)
	result := make(map[series]uint64, len(rows))
	for i, n := range counts {
		result[rows[i]] = n
	}
	return result, err
}

func (t *tally) count(ids bitmapagg.IDType, groups []group) (_ []uint64, err error) {
	counts, work := make([]uint64, len(groups)), make([]uint64, len(groups))
	var all, done uint64
	for i, g := range groups {
		var known bool
		if g.disjoint || len(g.pieces) <= 1 {
			counts[i] = sumMembers(g.pieces)
		} else if counts[i], known = t.store.memo.get(g); !known {
			work[i] = g.work()
			all += work[i]
		}
	}
	if t.streamed += all; t.streamed > t.store.limits.long && !t.hasTurn {
		t.progress(t.from)
		if err := t.store.turns.take(t.ctx); err != nil {
			return nil, err
		}
		t.hasTurn = true
	}
	for i, g := range groups {
		if work[i] == 0 {
			continue
		}
		counts[i], err = t.stream(ids, g, func(fraction float64) {
			if t.hasTurn {
				t.progress(min(t.to, t.from+(t.to-t.from)*(float64(done)+fraction*float64(work[i]))/float64(all)))
			}
		})
		if cause := context.Cause(t.ctx); cause != nil {
			return nil, cause
		} else if err != nil {
			return nil, err
		}
		t.store.memo.put(g, counts[i])
		done += work[i]
	}
	return counts, nil
}

func (g group) work() uint64 { return sumMembers(g.pieces) + pieceWork*uint64(len(g.pieces)) }

func workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// unite refuses a group whose pieces memory could not hold open.
func (s *Store) unite(ids bitmapagg.IDType, g group) (bitmapagg.Source, error) {
	// Each costs some hundred bytes while it is open.
	if limit := min(int(s.opts.MemoryBytes>>11), bitmapagg.MaxExpressionSize/2); len(g.pieces) > limit {
		return nil, ask.Errorf(ask.ErrLimit, "one count would unite %d stored sets, and memory allows %d; narrow the range or where", len(g.pieces), limit)
	}
	return unite(ids, g.pieces)
}

func (t *tally) stream(ids bitmapagg.IDType, g group, progress func(float64)) (uint64, error) {
	src, err := t.store.unite(ids, g)
	if err != nil {
		return 0, err
	}
	if members, ok := src.(*bitmapagg.Set); ok {
		progress(1)
		return members.Count(), nil
	}
	return bitmapagg.Count(t.ctx, src, bitmapagg.Options{Workers: workers(), Progress: progress})
}
