package sets

import (
	"context"
	"slices"
	"strings"

	"github.com/hicam/hicam/query/internal/ask"
)

// FoldedTags returns those of the tags that have a folded value in the selection's
// range, whatever its filters. It reads no members.
func (s *Store) FoldedTags(ctx context.Context, sel Selection, tags []string) ([]string, error) {
	st, unpin := s.pin()
	defer unpin()
	sel.Where = nil
	sc, err := s.calendar().resolve(st, sel, nil, "")
	if err != nil {
		return nil, err
	}
	var found []string
	look := func(p *piece) {
		if !strings.Contains(string(p.series), ask.Other) {
			return
		}
		for tag, value := range p.series.all {
			if ask.IsFolded(value) && slices.Contains(tags, tag) && !slices.Contains(found, tag) {
				found = append(found, strings.Clone(tag))
			}
		}
	}
	l := s.packs.lease()
	for _, id := range sc.cover(sc.first, sc.end) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		err := l.each(sc.set.Shelves[id].Runs, look)
		l.end()
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
