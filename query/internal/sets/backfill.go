package sets

import (
	"maps"
	"slices"
	"time"
)

// An import waits on a shelf of its own until all its parts have come. That shelf
// stays for a while longer, since a replacement that was sent before the import
// may yet be read after it, and must spare its members.
const (
	completeImportsKept   = 24 * time.Hour
	incompleteImportsKept = 7 * 24 * time.Hour
)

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
		return w.add(a.Series, func() (uint64, error) {
			_, err := w.Write(a.Partial)
			return a.members.Count(), err
		})
	})
	if err != nil {
		return err
	}
	sh.Runs = append(sh.Runs, r)
	p.Parts, p.Replace, p.At = slices.Insert(slices.Clip(p.Parts), i, a.Import.Part), a.Import.Replace, at
	if a.Import.Last {
		p.Total = a.Import.Part + 1
	}
	if len(p.Parts) != p.Total || p.Parts[p.Total-1] != p.Total-1 {
		return nil
	}
	p.Parts, p.Complete = nil, true
	if on := t.day(a.Day); on != nil && on.Replaced[a.Series] > id.Revision {
		d.replaced++
		return nil
	}
	t.noteTags(a.Series)
	if p.Replace {
		return s.replace(t, id)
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

// replace makes a day's series the union of an import and of those that follow it.
func (s *Store) replace(t *set, id shelfID) error {
	sh := t.edit(periodID(Day, id.Day))
	replaced := map[series]int64{}
	maps.Copy(replaced, sh.Replaced)
	replaced[id.Series], sh.Replaced = id.Revision, replaced

	l := s.packs.lease()
	defer l.end()
	var kept []run
	had := false
	for _, r := range sh.Runs {
		p, err := l.open(r)
		if err != nil {
			return err
		}
		if p.find(id.Series) != nil && !slices.Contains(r.Hidden, id.Series) {
			r.Hidden, had = append(slices.Clip(r.Hidden), id.Series), true
		}
		if len(r.Hidden) < len(p.pieces)-1 {
			kept = append(kept, r)
		}
	}
	sh.Runs = kept

	var runs []run
	for other, sh := range t.Shelves {
		if sh.Import.Complete && other.Day == id.Day && other.Series == id.Series && other.Revision >= id.Revision {
			runs = append(runs, sh.Runs...)
		}
	}
	if t.attach(id.Day, runs); had {
		t.regather(id.Day)
	}
	return nil
}

// regather makes the periods around a day that has lost members anew, from their days.
func (t *set) regather(on day) {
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
		if t.Shelves[periodID(p, on)] = (&shelf{Runs: runs, Loose: true}); runs == nil {
			delete(t.Shelves, periodID(p, on))
		}
	}
}
