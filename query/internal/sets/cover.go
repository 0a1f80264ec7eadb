package sets

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hicam/hicam/query/internal/budget"
)

// days returns those that have data, in order.
func (sc *scope) days(first, end day) (days []day) {
	for d := max(first, sc.set.first); d < min(end, sc.set.end); d++ {
		if sc.set.day(d) != nil {
			days = append(days, d)
		}
	}
	return days
}

// windows returns those that a range touches, in order.
func (sc *scope) windows(from, to time.Time) (ids []shelfID) {
	for id := range sc.set.Shelves {
		if id.Kind == window && time.UnixMilli(id.StartMS).Before(to) && time.UnixMilli(id.StartMS+id.WidthMS).After(from) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b shelfID) int {
		return cmp.Or(cmp.Compare(a.StartMS, b.StartMS), cmp.Compare(a.WidthMS, b.WidthMS))
	})
	return ids
}

// cover returns few shelves whose union is that of the days from first up to end.
// A period serves if it has no data outside them, so "this month so far" is the month.
func (sc *scope) cover(first, end day) (ids []shelfID) {
	if sc.byWindow {
		return sc.windows(sc.From, sc.To)
	}
	for days := sc.days(first, end); len(days) > 0; {
		best, reach := Day, 1
		for _, p := range longPeriods {
			from, to := p.around(days[0])
			n, _ := slices.BinarySearch(days, to)
			if n > reach && sc.days(from, first) == nil && sc.days(end, to) == nil {
				best, reach = p, n
			}
		}
		ids, days = append(ids, periodID(best, days[0])), days[reach:]
	}
	return ids
}

// A group is the pieces whose union is one row.
type group struct {
	pieces []*piece
	// disjoint says that their counts add up.
	disjoint bool
}

// groups sorts the matching pieces of some shelves by the tags that rowOf leaves
// of their series. If rowOf is nil, all are one row.
func (sc *scope) groups(ctx context.Context, l *lease, ids []shelfID, rowOf func(series) series) (map[series]group, error) {
	groups := map[series]group{}
	for _, id := range ids {
		sh := sc.set.Shelves[id]
		sorting, release := budget.Scope(ctx)
		rows, members, err := sc.rows(sorting, l, sh, rowOf)
		release()
		if err != nil {
			return nil, err
		}
		// Series that add up to the whole share no member, as where each user has one region.
		tight, apart := id.Kind != window && !sh.Loose, members == sh.count()
		for row, pieces := range rows {
			g, known := groups[row]
			if !known {
				if err := budget.Reserve(ctx, 2*rowBytes+int64(len(row))); err != nil {
					return nil, err
				}
			}
			g.disjoint = g.pieces == nil && tight &&
				(apart || !slices.ContainsFunc(pieces, func(p *piece) bool { return p.series != pieces[0].series }))
			g.pieces = append(g.pieces, pieces...)
			groups[row] = g
		}
	}
	return groups, nil
}

// rowBytes is about what a row takes in the maps of a count, besides its tags.
const rowBytes = 100

// rows is groups for one shelf. A row that has all of its series is given the whole.
// Members is the sum of the series that it looked at, matching or not.
func (sc *scope) rows(ctx context.Context, l *lease, sh *shelf, rowOf func(series) series) (_ map[series][]*piece, members uint64, err error) {
	rows, all := map[series][]*piece{}, true
	var row series
	if sh.Loose || sc.tests != nil || rowOf != nil {
		err = l.walk(sh.Runs, sc.tests != nil || rowOf != nil, func(p *piece, tags series) error {
			members += p.members
			if !sc.matches(tags) {
				all = false
				return nil
			}
			if rowOf != nil {
				row = rowOf(tags)
			}
			rows[row] = append(rows[row], p)
			if len(rows[row]) > 1 {
				return nil
			}
			return budget.Reserve(ctx, 2*rowBytes+int64(len(row)))
		})
	}
	if err == nil && all && len(rows) <= 1 && !sh.Loose {
		rows[row], err = l.pieces(sh.Runs, whole)
	}
	return rows, members, err
}
