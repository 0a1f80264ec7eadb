package sets

import (
	"maps"
	"slices"

	"github.com/hicam/hicam/bitmapagg"
)

// A batch is members on their way to a shelf, by the keys of their series. Its sets are shared, so never changed.
type batch map[series]*bitmapagg.Set

// A heap is a batch whose series are still in parts.
type heap map[series][]*bitmapagg.Set

func (h heap) batch() batch {
	b := make(batch, len(h)+1)
	for key, parts := range h {
		b[key] = union(parts...)
	}
	return b
}

// union takes one or more sets of one type.
func union(sets ...*bitmapagg.Set) *bitmapagg.Set {
	if len(sets) == 1 {
		return sets[0]
	}
	all := bitmapagg.New(sets[0].Type())
	for _, members := range sets {
		_ = all.Merge(members) // the types match
	}
	return all
}

func (b batch) withWhole() batch {
	if len(b) > 0 {
		b[whole] = union(slices.Collect(maps.Values(b))...)
	}
	return b
}

// addDay adds members to a day and to the periods around it. Only what is new to
// the day can be new to those, and what is new to the quarter is new to all within it.
func (s *Store) addDay(d *draft, t *set, on day, zone string, b batch) error {
	if sh := t.day(on); sh == nil || !slices.Contains(sh.Zones, zone) {
		sh = t.edit(periodID(Day, on))
		sh.Zones = append(slices.Clip(sh.Zones), zone)
	}
	add := func(p Period, b, known batch) (batch, error) {
		fresh, err := s.fresh(t.Shelves[periodID(p, on)], b, known)
		if err != nil {
			fresh, err = s.fresh(s.stopLookups(t, p, on, err), b, known)
		}
		if err != nil {
			return nil, err
		}
		return fresh, s.shelve(d, t, periodID(p, on), fresh)
	}
	b, err := add(Day, b, nil)
	if err != nil {
		return err
	}
	known, err := add(Quarter, b, nil)
	if err != nil || len(b) == 0 {
		return err
	}
	if t.Shelves[periodID(Quarter, on)].Loose {
		known = nil
	}
	if _, err := add(Month, b, known); err != nil {
		return err
	}
	if first, end := Week.around(on); periodID(Quarter, first) != periodID(Quarter, end-1) {
		known = nil
	}
	_, err = add(Week, b, known)
	return err
}

// shelve adds a batch that has its whole to a shelf, as a run.
func (s *Store) shelve(d *draft, t *set, id shelfID, b batch) error {
	if len(b) == 0 {
		return nil
	}
	r, err := s.batchRun(b)
	if err != nil {
		return err
	}
	sh := t.edit(id)
	sh.Runs, sh.Changed = append(sh.Runs, r), d.Clock
	d.newHeld += r.held()
	return nil
}

// fresh returns what a period lacks of each series in b, and of the whole. It is
// known to lack known, a part of b. A loose period is taken to lack everything.
func (s *Store) fresh(sh *shelf, b, known batch) (batch, error) {
	var runs []run
	if sh != nil && !sh.Loose {
		runs = sh.Runs
	}
	l := s.packs.lease(nil)
	defer l.end()
	fresh, had := make(batch, len(b)+1), uint64(0)
	for key, members := range b {
		if key == whole {
			continue
		}
		pieces, err := l.pieces(runs, key)
		if err == nil {
			members, err = missing(members, known[key], pieces)
		}
		if err != nil {
			return nil, err
		}
		if members.Count() > 0 {
			fresh[key], had = members, sumMembers(pieces)
		}
	}
	if len(fresh.withWhole()) == 0 {
		return nil, nil
	}
	pieces, err := l.pieces(runs, whole)
	// A series as large as the whole is the whole, and has just been looked in.
	if err == nil && (len(fresh) > 2 || had != sumMembers(pieces)) {
		fresh[whole], err = missing(fresh[whole], known[whole], pieces)
	}
	return fresh, err
}

// missing returns the members that are in none of the pieces, as those of known
// are not. Known may be nil.
func missing(members, known *bitmapagg.Set, pieces []*piece) (_ *bitmapagg.Set, err error) {
	if len(pieces) == 0 || known != nil && known.Count() == members.Count() {
		return members, nil
	}
	if known != nil {
		members = members.Clone()
		_ = members.Subtract(known) // the types match
	}
	for _, p := range pieces {
		if members.Count() == 0 {
			break
		}
		if members, err = p.missing(members); err != nil {
			return nil, err
		}
	}
	if known != nil {
		members = union(known, members)
	}
	return members, nil
}
