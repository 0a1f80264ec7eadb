package sets

import (
	"context"
	"io"

	"github.com/hicam/hicam/bitmapagg"
)

// Export writes the selected members as one partial, with no time limit. It calls open for
// the writer once nothing but a failure to read or write can stop it.
func (s *Store) Export(ctx context.Context, sel Selection, open func(Coverage) io.Writer) error {
	st, unpin := s.pin()
	defer unpin()
	sc, err := s.calendar().resolve(st, sel, nil, "")
	if err != nil {
		return err
	}
	l := s.packs.lease()
	defer l.end()
	groups, err := sc.groups(l, sc.cover(sc.first, sc.end), nil)
	if err != nil {
		return err
	}
	all := groups[""]
	if all.work() > s.limits.long {
		if err := s.turns.take(ctx); err != nil {
			return err
		}
		defer s.turns.give()
	}
	src, err := s.unite(sc.IDs, all)
	if err != nil {
		return err
	}
	_, err = bitmapagg.Write(ctx, open(sc.Coverage), src, bitmapagg.Options{Workers: workers()})
	if err != nil {
		s.opts.Logger.Warn("the export of a set broke off", "name", sel.Name, "error", err)
	}
	return err
}
