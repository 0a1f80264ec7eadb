package store

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hicam/hicam/wire"
)

// A metric is an entry of the catalogue as a commit needs it. Only the holder of
// Store.writing uses one, and forgets them all after a commit that failed.
type metric struct {
	entry
	places map[string]int32 // of its tags
	bytes  int64            // that it takes in memory
	// The table of spans is known to have this one for this epoch.
	lastSpan  span
	lastEpoch int64
}

func newMetric(key metricKey) *metric {
	const emptyMapBytes = 250
	key.name = strings.Clone(key.name)
	return &metric{entry: entry{metricKey: key}, places: map[string]int32{}, bytes: int64(2*entryBytes + emptyMapBytes + len(key.name))}
}

func (m *metric) addTag(tag string, place int32) {
	m.places[tag] = place
	m.bytes += int64(48 + len(tag))
}

// isPossible is false for an event that no reducer would have written.
func isPossible(event *wire.Event) bool {
	window := span{event.WindowStart, event.WindowStart + event.WindowMS}
	return event.WindowMS > 0 && event.WindowMS <= 2*dayMS && window.stop > window.start && allTime.holds(window) &&
		event.Name != "" && utf8.ValidString(event.Name) && slices.Contains(kinds, event.Kind)
}

// findMetrics returns each event's metric, or nil for an impossible event, and all of them
// by key. It adds those that are new to the catalogue.
func (e *encoder) findMetrics(ctx context.Context, tx querier, events []wire.Event) ([]*metric, map[metricKey]*metric, error) {
	ofEvent, all := make([]*metric, len(events)), map[metricKey]*metric{}
	var uncached []*metric
	for i := range events {
		if !isPossible(&events[i]) {
			continue
		}
		key := metricKey{events[i].Name, events[i].Kind}
		m := all[key]
		if m == nil {
			m = e.written.get(key)
			if m == nil {
				m = newMetric(key)
				uncached = append(uncached, m)
			}
			all[key] = m
		}
		ofEvent[i] = m
	}
	if err := readMetrics(ctx, tx, uncached); err != nil {
		return nil, nil, err
	}
	for _, m := range uncached {
		if m.id == 0 {
			e.state.Metrics++
			m.id = e.state.Metrics
			e.newEntries = append(e.newEntries, catalogueRow{m, "", -1})
		}
	}
	return ofEvent, all, nil
}

// readMetrics gives the metrics that are in the catalogue their ids and tags, in one pass over it.
func readMetrics(ctx context.Context, tx querier, metrics []*metric) error {
	if len(metrics) == 0 {
		return nil
	}
	byKey, names := make(map[metricKey]*metric, len(metrics)), map[string]bool{}
	for _, m := range metrics {
		byKey[m.metricKey] = m
		names[hex.EncodeToString([]byte(m.name))] = true
	}
	var (
		row   entry
		tag   string
		place int32
	)
	return eachRow(ctx, tx, `SELECT metric, name, kind, tag, place FROM catalogue
		SEMI JOIN (SELECT decode(unhex(unnest(string_split($1, ',')))) AS name) USING (name) ORDER BY metric DESC`,
		[]any{&row.id, &row.name, &row.kind, &tag, &place}, func() {
			m := byKey[row.metricKey]
			if m == nil || m.id > row.id { // of two entries, the newer counts, as in metricIDs
				return
			}
			m.id = row.id
			if place >= 0 {
				m.addTag(tag, place)
			}
		}, strings.Join(slices.Collect(maps.Keys(names)), ","))
}

// A recentTag spares most tags a lookup in their metric's places.
type recentTag struct {
	metric *metric
	placedTag
}

// place returns the place of a tag, which it adds to the metric if it is new.
func (e *encoder) place(m *metric, tag string) int32 {
	if tag == "" {
		return e.findPlace(m, tag)
	}
	recent := &e.recentTags[(uint(m.id)*61+uint(len(tag))*5+uint(tag[0]))%uint(len(e.recentTags))]
	if recent.metric != m || recent.name != tag {
		*recent = recentTag{m, placedTag{tag, e.findPlace(m, tag)}}
	}
	return recent.place
}

func (e *encoder) findPlace(m *metric, tag string) int32 {
	tag = validText(tag)
	if place, ok := m.places[tag]; ok {
		return place
	}
	place := m.freePlace(tag)
	m.addTag(strings.Clone(tag), place)
	e.newEntries = append(e.newEntries, catalogueRow{m, tag, place})
	return place
}
