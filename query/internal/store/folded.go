package store

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/hicam/hicam/query/internal/ask"
)

// FoldedTags returns those of the tags that may have a folded value in the question's
// range. It reads only the tag dictionary, which all metrics share, so it can
// name too many but never too few.
func (s *Store) FoldedTags(ctx context.Context, q Question, tags []string) ([]string, error) {
	if len(tags) == 0 {
		return nil, nil
	}
	ctx, cancel := withTimeout(ctx, s.Config())
	defer cancel()
	var found []string
	err := s.admission.run(ctx, func() error {
		ids, err := s.metricIDs(ctx, q.Name)
		if err != nil {
			return err
		}
		return s.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			found, err = findFolded(ctx, tx, ids[q.Kind], between(q.From, q.To), tags)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("cannot tell which tags were folded: %w", err)
	}
	return found, nil
}

func findFolded(ctx context.Context, tx *sql.Tx, metric int64, days span, tags []string) (found []string, err error) {
	places, err := readPlaces(ctx, tx, metric)
	if err != nil {
		return nil, err
	}
	tagAt := map[int32]string{}
	for _, tag := range tags {
		if place, ok := places[tag]; ok {
			tagAt[place] = tag
		}
	}
	if len(tagAt) == 0 {
		return nil, nil
	}
	p := plan{wordDays: days}
	query := fmt.Sprintf("SELECT DISTINCT place FROM %s AND suffix(text, '%s')", p.wordsSQL(slices.Sorted(maps.Keys(tagAt))...), ask.Other)
	var place int32
	err = eachRow(ctx, tx, query, []any{&place}, func() { found = append(found, tagAt[place]) })
	return found, err
}
