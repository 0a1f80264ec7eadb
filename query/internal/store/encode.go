package store

import (
	"cmp"
	"fmt"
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
	shared  []word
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

type series struct {
	event  *wire.Event
	metric int64
	ids    [tagColumns]int64 // 0 where it has no such tag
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
		case a.event.WindowStart != b.event.WindowStart:
			return cmp.Compare(a.event.WindowStart, b.event.WindowStart)
		}
		return slices.Compare(a.ids[:], b.ids[:])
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
	row := series{event: event, metric: m.id}
	e.shared = e.shared[:0]
	for tag, text := range event.Tags {
		if text == "" {
			continue
		}
		place, ok := m.places[tag]
		if !ok {
			place = e.place(m, tag)
		}
		if place >= sharedColumn {
			e.shared = append(e.shared, word{place: place, text: text})
			continue
		}
		id := e.words.find(e.hash(text), e.daySalt, int(place))
		if *id == 0 {
			*id = e.nextID(place)
			e.addWord(place, *id, text)
		}
		row.ids[place] = *id
	}
	if len(e.shared) > 0 {
		row.ids[sharedColumn] = e.sharedID()
	}
	e.series = append(e.series, row)
	return true
}

// sharedID gives one id to all the tags in the shared column. Each is a word with that id.
func (e *encoder) sharedID() int64 {
	slices.SortFunc(e.shared, func(a, b word) int { return cmp.Compare(a.place, b.place) })
	var all strings.Builder
	for _, w := range e.shared {
		fmt.Fprintf(&all, "%d %d %s", w.place, len(w.text), w.text)
	}
	id := e.words.find(e.hash(all.String()), e.daySalt, sharedColumn)
	if *id == 0 {
		*id = e.nextID(sharedColumn)
		for _, w := range e.shared {
			e.addWord(w.place, *id, w.text)
		}
	}
	return *id
}

func (e *encoder) nextID(column int32) int64 {
	e.state.Words[column]++
	return e.state.Words[column]
}

func (e *encoder) addWord(place int32, id int64, text string) {
	text = validText(text)
	e.newWords = append(e.newWords, word{e.day, place, id, e.hash(text), text})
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
