package sets

import (
	"maps"
	"slices"
	"time"
)

// upgrade brings a state of version 1, whose runs have even the longest series in their
// directories, to the current version. Until the result is saved, the old files are whole.
func (s *Store) upgrade() error {
	if s.state.version == version {
		return nil
	}
	d := s.state.draft()
	d.version = version
	rewritten := map[uint64]run{} // shelves may share a run
	for at, sh := range s.state.shelves {
		for i := range sh.Runs {
			if err := s.upgradeRun(d, at, i, rewritten); err != nil {
				return err
			}
		}
	}
	s.install(d)
	s.saved = s.state
	return writeState(s.fs, s.opts.Dir, s.state)
}

func (s *Store) upgradeRun(d *draft, at place, i int, rewritten map[uint64]run) error {
	old := d.Sets[at.set].Shelves[at.shelf].Runs[i]
	l := s.packs.lease(nil)
	defer l.end()
	p, err := l.open(old)
	if err != nil {
		return err
	}
	pieces, texts := map[series]*piece{}, map[series]series{}
	for j := range p.pieces {
		key := p.pieces[j].series.key()
		pieces[key] = &p.pieces[j]
		if key.isHash() {
			texts[key] = p.pieces[j].series
		}
	}
	if len(texts) == 0 {
		return nil
	}
	t, on := d.edit(at.set), at.shelf.Day
	if at.shelf.Kind == window {
		on = dayOf(time.UnixMilli(at.shelf.StartMS), s.opts.Config().Location())
	}
	if err := s.addTexts(t, tagsShelf(on), texts, s.packs.fileRun); err != nil {
		return err
	}
	r, done := rewritten[old.ID]
	if !done {
		r, err = s.packs.fileRun(s.lastRun.Add(1), func(w *packWriter) error {
			for _, key := range slices.Sorted(maps.Keys(pieces)) {
				if err := w.addCopy(key, pieces[key]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		rewritten[old.ID] = r
	}
	r.Hidden = old.Hidden
	t.edit(at.shelf).Runs[i] = r
	return nil
}
