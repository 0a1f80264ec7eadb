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
	look := func(_ *piece, its series) error {
		if !strings.Contains(string(its), ask.Other) {
			return nil
		}
		for tag, value := range its.all {
			if ask.IsFolded(value) && slices.Contains(tags, tag) && !slices.Contains(found, tag) {
				found = append(found, strings.Clone(tag))
			}
		}
		return nil
	}
	l := s.packs.lease(sc.set)
	for _, id := range sc.cover(sc.first, sc.end) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		err := l.eachWithTags(sc.set.Shelves[id].Runs, look)
		l.end()
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
