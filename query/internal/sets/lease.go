package sets

// A lease keeps the packs that one goroutine has opened usable until it ends.
type lease struct {
	cache *packCache
	packs map[uint64]*cachedPack
}

func (c *packCache) lease() *lease { return &lease{c, map[uint64]*cachedPack{}} }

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
	for _, r := range runs {
		p, err := l.open(r)
		if err != nil {
			return err
		}
		for found := range p.visible(r.Hidden) {
			visit(found)
		}
	}
	return nil
}

// end lets go of the packs. The lease can be used again.
func (l *lease) end() {
	l.cache.release(l.packs)
	clear(l.packs)
}
