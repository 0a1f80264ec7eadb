package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/wire"
)

var kinds = []wire.Kind{wire.KindCounter, wire.KindGauge, wire.KindHistogram}

// metricIDs returns the metrics of a name, by kind.
func (s *Store) metricIDs(ctx context.Context, name string) (map[wire.Kind]int64, error) {
	ids := map[wire.Kind]int64{}
	err := s.db.lease(ctx, func(ctx context.Context, db *sql.DB) error {
		entries, err := s.catalogue.current().find(ctx, db, search{name: name})
		for _, e := range entries {
			ids[e.kind] = e.id // of two, the older has no rows: a crash kept it from being deleted
		}
		return err
	})
	return ids, err
}

func (s *Store) metricID(ctx context.Context, name string, kind wire.Kind) (int64, error) {
	if !slices.Contains(kinds, kind) {
		return 0, ask.Errorf(ask.ErrInvalid, "the kind %q is not counter, gauge or histogram", kind)
	}
	ids, err := s.metricIDs(ctx, name)
	if id, ok := ids[kind]; ok || err != nil {
		return id, err
	}
	if len(ids) > 0 {
		return 0, ask.Errorf(ask.ErrUnknown, "%q is a %s, not a %s", name, slices.Min(slices.Collect(maps.Keys(ids))), kind)
	}
	return 0, ask.Errorf(ask.ErrUnknown, "no metric is named %q", name)
}

// readPlaces reads a metric's tags as of a transaction.
func readPlaces(ctx context.Context, tx *sql.Tx, metric int64) (map[string]int32, error) {
	var tag string
	var place int32
	places := map[string]int32{}
	return places, eachRow(ctx, tx, fmt.Sprintf("SELECT tag, place FROM catalogue WHERE metric = %d AND place >= 0", metric),
		[]any{&tag, &place}, func() { places[tag] = place })
}

// Empty reports whether the store has never had a metric.
func (s *Store) Empty() bool { return s.catalogue.current().lastID == 0 }

// Similar returns the metrics that have data and the same ask.Loose name, by name and then by kind.
func (s *Store) Similar(ctx context.Context, name string) ([]Metric, error) {
	return s.list(ctx, func(ctx context.Context, db *sql.DB, v catalogueView) ([]entry, error) {
		return v.find(ctx, db, search{name: ask.Loose(name), loose: true})
	})
}

// Metrics returns the metrics that have data and that keep accepts, by name and then by kind.
// If there are more than ask.MaxMetrics, it returns the oldest, so that a flood of names hides
// none that was there before. It reads all names, which Similar does not.
func (s *Store) Metrics(ctx context.Context, keep func(name string, kind wire.Kind) bool) (metrics []Metric, truncated bool, err error) {
	metrics, err = s.list(ctx, func(ctx context.Context, db *sql.DB, v catalogueView) (entries []entry, err error) {
		err = v.scan(ctx, db, 0, "true", func(e entry) bool {
			if keep(e.name, e.kind) {
				entries = append(entries, e)
			}
			return len(entries) <= ask.MaxMetrics
		})
		truncated = len(entries) > ask.MaxMetrics
		return entries[:min(len(entries), ask.MaxMetrics)], err
	})
	return metrics, truncated, err
}

// list describes the entries that find returns, which must be in the order of their ids.
func (s *Store) list(ctx context.Context, find func(context.Context, *sql.DB, catalogueView) ([]entry, error)) (metrics []Metric, err error) {
	ctx, cancel := withTimeout(ctx, s.Config())
	defer cancel()
	err = s.admission.run(ctx, func() error {
		return s.db.lease(ctx, func(ctx context.Context, db *sql.DB) error {
			v := s.catalogue.current()
			entries, err := find(ctx, db, v)
			if err != nil || len(entries) == 0 {
				return err
			}
			metrics, err = v.describe(ctx, db, entries)
			return err
		})
	})
	slices.SortFunc(metrics, func(a, b Metric) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return metrics, err
}

func (v catalogueView) describe(ctx context.Context, db *sql.DB, entries []entry) ([]Metric, error) {
	ids := make([]int64, len(entries))
	for i, e := range entries {
		ids[i] = e.id
	}
	extents, err := v.findExtents(ctx, db, ids)
	if err != nil {
		return nil, err
	}
	from := "FROM catalogue WHERE " + idsSQL("metric", ids)
	var bytes int64
	if err := db.QueryRowContext(ctx, fmt.Sprintf("SELECT coalesce(sum(if(place < 0, %d + strlen(name), 32 + strlen(tag))), 0)::BIGINT %s", entryBytes, from)).Scan(&bytes); err != nil {
		return nil, err
	}
	if err := budget.Reserve(ctx, bytes); err != nil {
		return nil, err
	}
	var id int64
	var tag string
	tags := map[int64][]string{}
	if err := eachRow(ctx, db, "SELECT metric, tag "+from+" AND place >= 0", []any{&id, &tag}, func() { tags[id] = append(tags[id], tag) }); err != nil {
		return nil, err
	}
	var metrics []Metric
	for _, e := range entries {
		if extent := extents[e.id]; extent.found {
			slices.Sort(tags[e.id])
			metrics = append(metrics, Metric{e.name, e.kind, tags[e.id], utc(extent.start), utc(extent.stop)})
		}
	}
	return metrics, nil
}

func utc(moment int64) time.Time { return time.UnixMilli(moment).UTC() }
