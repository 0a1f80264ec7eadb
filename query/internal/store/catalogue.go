package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// One name may be used for several kinds, which are then different metrics.
type metricKey struct {
	name string
	kind wire.Kind
}

type metric struct {
	id     int64
	places map[string]int32 // of its tags
	extent span
}

// catalogue has the committed metrics. An entry is replaced, and never changed.
// Only the holder of Store.writing writes, so it may read without mu.
type catalogue struct {
	mu      sync.RWMutex
	metrics map[metricKey]*metric
}

func (c *catalogue) load(ctx context.Context, db querier) error {
	var (
		key     metricKey
		m       metric
		tag     string
		place   int32
		metrics = map[metricKey]*metric{}
	)
	// A metric's own row has the place -1.
	err := eachRow(ctx, db, `SELECT metric, name, kind, tag, place, start, stop FROM catalogue
		JOIN (SELECT metric, min(start) AS start, max(stop) AS stop FROM spans GROUP BY metric) USING (metric)`,
		[]any{&m.id, &key.name, &key.kind, &tag, &place, &m.extent.start, &m.extent.stop}, func() {
			if metrics[key] == nil {
				metrics[key] = &metric{m.id, map[string]int32{}, m.extent}
			}
			if place >= 0 {
				metrics[key].places[tag] = place
			}
		})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.metrics = metrics
	return nil
}

func (c *catalogue) update(drafts map[metricKey]*draftMetric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, d := range drafts {
		c.metrics[key] = new(d.metric)
	}
}

// ids returns the metrics of a name, by kind.
func (c *catalogue) ids(name string) map[wire.Kind]int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	ids := map[wire.Kind]int64{}
	for _, kind := range kinds {
		if m := c.metrics[metricKey{name, kind}]; m != nil {
			ids[kind] = m.id
		}
	}
	return ids
}

var kinds = []wire.Kind{wire.KindCounter, wire.KindGauge, wire.KindHistogram}

func (c *catalogue) id(name string, kind wire.Kind) (int64, error) {
	if !slices.Contains(kinds, kind) {
		return 0, ask.Errorf(ask.ErrInvalid, "the kind %q is not counter, gauge or histogram", kind)
	}
	ids := c.ids(name)
	if id, ok := ids[kind]; ok {
		return id, nil
	}
	if len(ids) > 0 {
		return 0, ask.Errorf(ask.ErrUnknown, "%q is a %s, not a %s", name, slices.Min(slices.Collect(maps.Keys(ids))), kind)
	}
	return 0, ask.Errorf(ask.ErrUnknown, "no metric is named %q", name)
}

// readPlaces reads a metric's tags as of a transaction, which may see rows before the catalogue does.
func readPlaces(ctx context.Context, tx *sql.Tx, metric int64) (map[string]int32, error) {
	var tag string
	var place int32
	places := map[string]int32{}
	return places, eachRow(ctx, tx, fmt.Sprintf("SELECT tag, place FROM catalogue WHERE metric = %d AND place >= 0", metric),
		[]any{&tag, &place}, func() { places[tag] = place })
}

// Metrics returns the metrics that have data, by name and then by kind.
func (s *Store) Metrics() []Metric {
	s.catalogue.mu.RLock()
	entries := maps.Clone(s.catalogue.metrics)
	s.catalogue.mu.RUnlock()
	metrics := make([]Metric, 0, len(entries))
	for key, m := range entries {
		tags := slices.AppendSeq(make([]string, 0, len(m.places)), maps.Keys(m.places))
		slices.Sort(tags)
		metrics = append(metrics, Metric{key.name, key.kind, tags, utc(m.extent.start), utc(m.extent.stop)})
	}
	slices.SortFunc(metrics, func(a, b Metric) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return metrics
}

func utc(moment int64) time.Time { return time.UnixMilli(moment).UTC() }
