package sets

import (
	"maps"
	"slices"
	"time"

	"github.com/hicam/hicam/bitmapagg"
)

// addPart puts a part on its import's shelf, and adds the import to its day once all parts have come.
//
// That shelf stays as long as the day, unless a replacement voids it. Partitions are read in any
// order and with any delay, so a missing part may still come, and so may a replacement that was
// sent before the import and must spare its members. prune.go keeps repeats from piling up.
func (s *Store) addPart(d *draft, t *set, a *arrival, at time.Time) error {
	id := shelfID{Kind: imported, Day: a.Day, Series: a.Series, Revision: a.Import.Revision}
	sh := t.edit(id)
	p := &sh.Import
	i, repeated := slices.BinarySearch(p.Parts, a.Import.Part)
	if repeated || p.Complete {
		return nil
	}
	r, err := memoryRun(s.lastRun.Add(1), func(w *packWriter) error {
		defer w.list(whole)
		return w.add(a.key, func() (uint64, error) {
			_, err := w.Write(a.Partial)
			return a.members.Count(), err
		})
	})
	if err != nil {
		return err
	}
	sh.Runs = append(sh.Runs, r)
	p.Parts, p.Replace, p.At = slices.Insert(slices.Clip(p.Parts), i, a.Import.Part), a.Import.Replace, at
	p.Abandoned = false
	t.noteTags(a.Series) // now, since a void import may be deleted before it is complete
	if a.Import.Last {
		p.Total = a.Import.Part + 1
	}
	if len(p.Parts) != p.Total || p.Parts[p.Total-1] != p.Total-1 {
		return nil
	}
	p.Parts, p.Complete = nil, true
	if t.day(a.Day).voids(a.Series, id.Revision) {
		d.replaced++
		return nil
	}
	t.linkImport(id)
	if p.Replace {
		return s.replace(t, a.Set.IDs, id)
	}
	t.attach(a.Day, sh.Runs)
	return nil
}

// attach adds runs to a day and to the periods around it.
func (t *set) attach(on day, runs []run) {
	for _, p := range append([]Period{Day}, longPeriods...) {
		sh := t.edit(periodID(p, on))
		sh.Runs, sh.Loose = append(sh.Runs, runs...), true
	}
}

// voids reports whether a day has had a replacement that outranks members of that
// series and revision, which is 0 if they are no import. The day may be nil.
func (sh *shelf) voids(s series, revision int64) bool {
	if sh != nil {
		for tags, replaced := range sh.Replaced {
			if replaced > revision && s.has(tags) {
				return true
			}
		}
	}
	return false
}

// replace takes from a day all series that have an import's tags, and gives it
// those of their imports that still count, that one among them.
func (s *Store) replace(t *set, ids bitmapagg.IDType, id shelfID) error {
	sh := t.edit(periodID(Day, id.Day))
	replaced := map[series]int64{}
	maps.Copy(replaced, sh.Replaced)
	replaced[id.Series], sh.Replaced = id.Revision, replaced

	l := s.packs.lease(t)
	defer l.end()
	var kept, added []run
	emptied := batch{} // these series stay, with no members, so that their 0 is published
	for _, r := range sh.Runs {
		hides, shows := false, false
		err := l.eachWithTags([]run{r}, func(p *piece, tags series) error {
			if tags.has(id.Series) {
				hides, emptied[p.series] = true, bitmapagg.New(ids)
			} else {
				shows = true
			}
			return nil
		})
		if err != nil {
			return err
		}
		if hides {
			r.Hidden = append(slices.Clip(r.Hidden), id.Series)
		}
		if shows {
			kept = append(kept, r)
		}
	}
	for other, waiting := range t.Shelves {
		if waiting.Import.Complete && other.Day == id.Day && other.Series.has(id.Series) && !sh.voids(other.Series, other.Revision) {
			added = append(added, waiting.Runs...)
		}
	}
	if len(emptied) == 0 {
		t.attach(id.Day, added)
		return nil
	}
	empty, err := s.batchRun(emptied.withWhole())
	sh.Runs, sh.Loose = slices.Concat(kept, added, []run{empty}), true
	t.regather(id.Day, false)
	return err
}

// regather makes the periods around a day that has lost members anew, from their days.
func (t *set) regather(on day, trimmed bool) {
	for _, p := range longPeriods {
		part := Day
		if p == Quarter {
			part = Month
		}
		var runs []run
		for d, end := p.around(on); d < end; _, d = part.around(d) {
			if sh := t.Shelves[shelfID{Kind: part, Day: d}]; sh != nil {
				runs = append(runs, sh.Runs...)
			}
		}
		sh := t.edit(periodID(p, on))
		if sh.Runs, sh.Loose, sh.Trimmed = runs, true, sh.Trimmed || trimmed; runs == nil {
			delete(t.Shelves, periodID(p, on))
		}
	}
}
