package sets

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
)

// Count answers with all that was committed when it began. A row that is one period
// of one series, or of all, is ready; any other is streamed, and then remembered.
// A group with no members has no rows, unless it is the only one asked for.
func (s *Store) Count(ctx context.Context, q Question) (Answer, error) {
	st, unpin := s.pin()
	defer unpin()
	c := s.calendar()
	sc, err := c.resolve(st, q.Selection, q.By, q.Each)
	if err != nil {
		return Answer{}, err
	}
	bounds := []day{sc.first} // of the periods
	for d := sc.first; d < sc.end; bounds = append(bounds, d) {
		if _, d = q.Each.around(d); q.Each == "" {
			d = sc.end
		} else if len(bounds) > c.Query.MaxSteps {
			return Answer{}, ask.Errorf(ask.ErrLimit, "the range has more than %d periods (query.max_steps)", c.Query.MaxSteps)
		}
	}
	periods := len(bounds) - 1

	t := s.newTally(ctx, c, q.Progress)
	defer t.end()
	rowOf, counts := q.rowOf(), map[series][]uint64{}
	if rowOf == nil {
		counts[""] = make([]uint64, periods)
	}
	for i := range periods {
		t.from, t.to = float64(i)/float64(periods), float64(i+1)/float64(periods)
		rows, err := t.rows(sc, sc.cover(bounds[i], bounds[i+1]), rowOf)
		if err != nil {
			return Answer{}, err
		}
		for row, n := range rows {
			if n == 0 {
				continue
			}
			if counts[row] == nil {
				if err := q.checkSize(len(counts)+1, periods, c.Query.MaxRows); err != nil {
					return Answer{}, err
				}
				if err := budget.Reserve(ctx, rowBytes+int64(len(row)+8*periods)); err != nil {
					return Answer{}, err
				}
				counts[row] = make([]uint64, periods)
			}
			counts[row][i] = n
		}
	}

	answer := Answer{Coverage: sc.Coverage}
	for _, row := range rank(counts, q.Top) {
		tags := row.tags()
		if err := budget.Reserve(ctx, budget.MapBytes(len(tags))+int64(periods)*rowBytes); err != nil {
			return Answer{}, err
		}
		for i, n := range counts[row] {
			start := sc.From
			if q.Each != "" {
				start = bounds[i].start(c.zone)
			}
			answer.Rows = append(answer.Rows, Row{tags, start, n})
		}
	}
	return answer, nil
}

// rowOf returns what leaves a series the tags of its row, or nil if there is but one row.
func (q Question) rowOf() func(series) series {
	if len(q.By) == 0 && !q.Without {
		return nil
	}
	var kept []byte
	return func(s series) series {
		kept = kept[:0]
		for key, value := range s.all {
			if slices.Contains(q.By, key) != q.Without {
				kept = appendTag(kept, key, value)
			}
		}
		return series(kept)
	}
}

func (q Question) checkSize(groups, periods, maxRows int) error {
	// Groups that Top leaves out must be counted all the same.
	const maxCounts = 4 << 20
	if groups*periods > max(maxCounts, maxRows) {
		return ask.Errorf(ask.ErrLimit, "the question takes more than %d counts; narrow it with where, or use fewer tags in by", max(maxCounts, maxRows))
	}
	if q.Top > 0 {
		groups = min(groups, q.Top)
	}
	if groups*periods > maxRows {
		return ask.Errorf(ask.ErrLimit, "the answer has more than %d rows (query.max_rows); use top, where or fewer tags in by", maxRows)
	}
	return nil
}

// rank returns the top groups by the sum of their counts, or all if top is 0.
func rank(counts map[series][]uint64, top int) []series {
	sums := make(map[series]uint64, len(counts))
	for row, periods := range counts {
		for _, n := range periods {
			sums[row] += n
		}
	}
	rows := slices.SortedFunc(maps.Keys(sums), func(a, b series) int { return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a, b)) })
	if top > 0 {
		return rows[:min(top, len(rows))]
	}
	return rows
}

// Overlap counts two cohorts, and the members that are in both.
func (s *Store) Overlap(ctx context.Context, first, second Selection, progress func(float64)) (Overlap, error) {
	st, unpin := s.pin()
	defer unpin()
	c := s.calendar()
	a, err := c.resolve(st, first, nil, "")
	if err != nil {
		return Overlap{}, err
	}
	b, err := c.resolve(st, second, nil, "")
	if err != nil {
		return Overlap{}, err
	}
	if a.IDs != b.IDs {
		return Overlap{}, ask.Errorf(ask.ErrInvalid, "the set %q has %s ids and %q has %s ids, which cannot be compared", first.Name, a.IDs, second.Name, b.IDs)
	}
	t := s.newTally(ctx, c, progress)
	defer t.end()
	var cohorts []group
	for _, sc := range []*scope{a, b} {
		l := s.packs.lease(sc.set)
		defer l.end()
		groups, err := sc.groups(ctx, l, sc.cover(sc.first, sc.end), nil)
		if err != nil {
			return Overlap{}, err
		}
		cohorts = append(cohorts, groups[""])
	}
	t.from, t.to = 0, 1
	n, err := t.count(a.IDs, append(cohorts, group{pieces: slices.Concat(cohorts[0].pieces, cohorts[1].pieces)}))
	if err != nil {
		return Overlap{}, err
	}
	return Overlap{a.Coverage, b.Coverage, n[0], n[1], n[0] + n[1] - n[2]}, nil
}
