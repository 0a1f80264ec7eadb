package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
)

// FoldedTags returns those of the tags that may have a folded value in the question's
// range. It reads only the tag dictionary, which all metrics share, so it can
// name too many but never too few.
func (s *Store) FoldedTags(ctx context.Context, q Question, tags []string) ([]string, error) {
	var places []int32
	tagAt := map[int32]string{}
	for tag, place := range s.catalogue.placesOf(metricKey{q.Name, q.Kind}, tags) {
		places = append(places, place)
		tagAt[place] = tag
	}
	if len(places) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(s.Config().Query.Timeout))
	defer cancel()
	p := plan{wordDays: between(q.From, q.To)}
	query := fmt.Sprintf("SELECT DISTINCT place FROM %s AND suffix(text, '%s')", p.wordsSQL(places...), ask.Other)
	var found []string
	err := s.admission.run(ctx, func() error {
		return s.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error {
			var place int32
			found = nil
			return eachRow(ctx, tx, query, []any{&place}, func() { found = append(found, tagAt[place]) })
		})
	})
	if err != nil {
		return nil, fmt.Errorf("cannot tell which tags were folded: %w", err)
	}
	return found, nil
}

// placesOf returns the places of those of the tags that a metric has.
func (c *catalogue) placesOf(key metricKey, tags []string) map[string]int32 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	places := map[string]int32{}
	if m := c.metrics[key]; m != nil {
		for _, tag := range tags {
			if place, ok := m.places[tag]; ok {
				places[tag] = place
			}
		}
	}
	return places
}
