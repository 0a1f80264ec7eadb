package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hicam/hicam/wire"
)

// An encoder turns the events of one commit into rows of numbers.
type encoder struct {
	*Store
	loc     *time.Location
	drafts  map[metricKey]*draftMetric
	day     span // the last one used
	daySalt uint64
	tags    []word // of the event at hand
	skipped []*wire.Event

	// What is to be written.
	series     []series
	newWords   []word
	newSpans   []metricSpan
	newEntries []catalogueRow
}

// A draftMetric is a metric as it will be after the commit.
type draftMetric struct {
	metric
	metricKey
	ownPlaces bool // places is a copy, which may be changed
	lastSpan  span
}

// A series repeats what a counter's row needs of its event, which is far away in memory.
type series struct {
	event     *wire.Event
	metric    int64
	window    span
	value     int64
	isCounter bool
	ids       [tagColumns]int64 // 0 where it has none of the column's tags
}

type metricSpan struct {
	metric int64
	span
}

type catalogueRow struct {
	metric *draftMetric
	tag    string
	place  int32
}

// encode adds the events to e.series, in the order in which they compress best.
func (e *encoder) encode(events []wire.Event) []*series {
	e.series = slices.Grow(e.series[:0], len(events))
	for i := range events {
		if !e.add(&events[i]) {
			e.skipped = append(e.skipped, &events[i])
		}
	}
	sorted := make([]*series, len(e.series))
	for i := range sorted {
		sorted[i] = &e.series[i]
	}
	slices.SortFunc(sorted, func(a, b *series) int {
		switch {
		case a.metric != b.metric:
			return cmp.Compare(a.metric, b.metric)
		case a.window.start != b.window.start:
			return cmp.Compare(a.window.start, b.window.start)
		}
		return cmp.Compare(a.ids[0], b.ids[0])
	})
	return sorted
}

// add reports false for an event that no reducer would have written.
func (e *encoder) add(event *wire.Event) bool {
	window := span{event.WindowStart, event.WindowStart + event.WindowMS}
	if event.WindowMS <= 0 || event.WindowMS > 2*dayMS || window.stop <= window.start || !allTime.holds(window) ||
		event.Name == "" || !utf8.ValidString(event.Name) || !slices.Contains(kinds, event.Kind) {
		return false
	}
	m := e.draft(metricKey{event.Name, event.Kind}, window)
	if window != m.lastSpan {
		m.lastSpan, m.extent = window, span{min(m.extent.start, window.start), max(m.extent.stop, window.stop)}
		if key := (metricSpan{m.id, window}); !e.noted[key] {
			e.noted[key] = true
			e.newSpans = append(e.newSpans, key)
		}
	}
	if window.start < e.day.start || window.start >= e.day.stop {
		e.day = dayOf(window.start, e.loc)
		e.daySalt = e.words.salt(e.day)
	}
	e.series = append(e.series, series{event, m.id, window, event.Value, event.Kind == wire.KindCounter, e.ids(m, event.Tags)})
	return true
}

func (e *encoder) ids(m *draftMetric, tags map[string]string) (ids [tagColumns]int64) {
	var columns [tagColumns]digest
	e.tags = e.tags[:0]
	for tag, text := range tags {
		if text == "" {
			continue
		}
		place, ok := m.places[tag]
		if !ok {
			place = e.place(m, tag)
		}
		column := &columns[columnOf(place)]
		*column = column.with(e.hash(place, text))
		e.tags = append(e.tags, word{place: place, text: text})
	}
	for column, words := range columns {
		if words == (digest{}) {
			continue
		}
		id := e.words.find(words, e.daySalt)
		if *id == 0 {
			e.state.Words[column]++
			*id = e.state.Words[column]
			for _, w := range e.tags {
				if columnOf(w.place) == column {
					e.newWords = append(e.newWords, word{e.day, w.place, *id, validText(w.text)})
				}
			}
		}
		ids[column] = *id
	}
	return ids
}

// validText repairs what DuckDB would store as NULL. Reducers refuse such text.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (e *encoder) draft(key metricKey, window span) *draftMetric {
	m := e.drafts[key]
	if m != nil {
		return m
	}
	m = &draftMetric{metricKey: metricKey{strings.Clone(key.name), key.kind}}
	if known := e.catalogue.metrics[key]; known != nil {
		m.metric = *known
	} else {
		e.state.Metrics++
		m.metric = metric{e.state.Metrics, map[string]int32{}, window}
		e.newEntries = append(e.newEntries, catalogueRow{m, "", -1})
	}
	e.drafts[m.metricKey] = m
	return m
}

func (e *encoder) place(m *draftMetric, tag string) int32 {
	tag = strings.Clone(validText(tag))
	if place, ok := m.places[tag]; ok {
		return place
	}
	if !m.ownPlaces {
		m.places, m.ownPlaces = maps.Clone(m.places), true
	}
	place := m.freePlace(tag)
	m.places[tag] = place
	e.newEntries = append(e.newEntries, catalogueRow{m, tag, place})
	return place
}
