package sets

import (
	"context"
	"slices"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
)

// Contains tells whether a member was seen, and when last. It reads a few frames of each run that it looks in.
func (s *Store) Contains(ctx context.Context, sel Selection, member string) (Membership, error) {
	st, unpin := s.pin()
	defer unpin()
	c := s.calendar()
	sc, err := c.resolve(st, sel, nil, "")
	if err != nil {
		return Membership{}, err
	}
	if _, err := bitmapagg.New(sc.IDs).Contains(member); err != nil {
		return Membership{}, ask.Errorf(ask.ErrInvalid, "member: %v", err)
	}
	f := finder{scope: sc, lease: s.packs.lease(sc.set), member: member, answers: map[shelfID]bool{}}
	m := Membership{Coverage: sc.Coverage}
	from, to := sc.From, sc.To
	if !sc.byWindow {
		d, found := f.lastDay(ctx)
		if !found {
			return m, f.err
		}
		from, to = d.start(c.zone), (d + 1).start(c.zone)
		m.Contains, m.LastSeen = true, from
	}
	for _, id := range slices.Backward(sc.windows(from, to)) {
		if start := time.UnixMilli(id.StartMS).In(c.zone); !start.Before(m.LastSeen) && f.in(ctx, id) {
			m.Contains, m.LastSeen = true, start
			break
		}
	}
	return m, f.err
}

// A finder looks for one member. After its first error it finds nothing.
type finder struct {
	*scope
	lease   *lease
	member  string
	answers map[shelfID]bool
	err     error
}

func (f *finder) lastDay(ctx context.Context) (day, bool) {
	for i, d := range slices.Backward(f.days(f.first, f.end)) {
		// One look in a period spares all of its days.
		ruledOut := func(p Period) bool {
			id := periodID(p, d)
			return i > 0 && !f.set.Shelves[id].Loose && !f.in(ctx, id)
		}
		if !ruledOut(Quarter) && !ruledOut(Month) && !ruledOut(Week) && f.in(ctx, periodID(Day, d)) {
			return d, true
		}
	}
	return 0, false
}

func (f *finder) in(ctx context.Context, id shelfID) bool {
	found, known := f.answers[id]
	if !known && f.err == nil {
		if f.err = ctx.Err(); f.err == nil {
			found, f.err = f.search(ctx, f.set.Shelves[id])
		}
		f.answers[id] = found
	}
	return found && f.err == nil
}

func (f *finder) search(ctx context.Context, sh *shelf) (bool, error) {
	defer f.lease.end()
	if !sh.Loose { // the whole may spare a look in each of many series
		pieces, err := f.lease.pieces(sh.Runs, whole)
		if err != nil {
			return false, err
		}
		if found, err := anyContains(pieces, f.member); !found || f.tests == nil {
			return found, err
		}
	}
	rows, _, err := f.rows(ctx, f.lease, sh, nil)
	if err != nil {
		return false, err
	}
	return anyContains(rows[""], f.member)
}

func anyContains(pieces []*piece, member string) (bool, error) {
	for _, p := range pieces {
		if found, err := p.contains(member); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
