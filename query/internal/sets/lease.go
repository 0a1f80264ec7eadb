package sets

import "slices"

// A lease keeps the packs that one goroutine has opened usable until it ends.
type lease struct {
	cache *packCache
	packs map[uint64]*cachedPack
	set   *set
	texts []run // of the set's long tags, once they are needed
}

// lease is for the runs of one set, which may be nil if no series' tags are needed.
func (c *packCache) lease(t *set) *lease {
	return &lease{cache: c, packs: map[uint64]*cachedPack{}, set: t}
}

func (l *lease) open(r run) (*pack, error) {
	if r.pack != nil {
		return r.pack, nil
	}
	if l.packs[r.ID] == nil {
		p, err := l.cache.acquire(r)
		if err != nil {
			return nil, err
		}
		l.packs[r.ID] = p
	}
	return l.packs[r.ID].pack, nil
}

// pieces returns what runs that hide nothing have of one series, or of the whole.
func (l *lease) pieces(runs []run, s series) ([]*piece, error) {
	var pieces []*piece
	for _, r := range runs {
		p, err := l.open(r)
		if err != nil {
			return nil, err
		}
		if found := p.find(s); found != nil {
			pieces = append(pieces, found)
		}
	}
	return pieces, nil
}

// each visits the pieces of every series that the runs do not hide.
func (l *lease) each(runs []run, visit func(*piece)) error {
	return l.walk(runs, false, func(p *piece, _ series) error {
		visit(p)
		return nil
	})
}

// eachWithTags is each with the series, where a piece has only its key.
func (l *lease) eachWithTags(runs []run, visit func(*piece, series) error) error {
	return l.walk(runs, true, visit)
}

func (l *lease) walk(runs []run, needsTags bool, visit func(*piece, series) error) error {
	for _, r := range runs {
		p, err := l.open(r)
		if err != nil {
			return err
		}
		for i := range len(p.pieces) - 1 { // the last is the whole
			var tags series
			if needsTags || len(r.Hidden) > 0 {
				tags, err = l.tags(p.pieces[i].series)
			}
			if err == nil && !slices.ContainsFunc(r.Hidden, tags.has) {
				err = visit(&p.pieces[i], tags)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// end lets go of the packs. The lease can be used again.
func (l *lease) end() {
	l.cache.release(l.packs)
	clear(l.packs)
}
