package store

import (
	"cmp"
	"context"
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
	day     span // the last one used
	daySalt uint64
	pending []pending
	skipped []*wire.Event

	recentTags [1024]recentTag

	// What is to be written.
	series     []series
	newWords   []word
	newSpans   []metricSpan
	newEntries []catalogueRow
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
	metric *metric
	tag    string
	place  int32
}

// encode adds the events to e.series, in the order in which they compress best.
func (e *encoder) encode(ctx context.Context, tx querier, events []wire.Event) ([]*series, error) {
	metricOf, metrics, err := e.findMetrics(ctx, tx, events)
	if err != nil {
		return nil, err
	}
	e.series = slices.Grow(e.series[:0], len(events))
	for i := range events {
		if metricOf[i] == nil {
			e.skipped = append(e.skipped, &events[i])
		} else {
			e.add(metricOf[i], &events[i])
		}
		if len(e.pending) == maxPending || i == len(events)-1 {
			e.findIDs()
		}
	}
	for _, m := range metrics {
		e.written.put(m.metricKey, m, m.bytes)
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
	return sorted, nil
}

// maxNoted bounds Store.noted. A span that it has forgotten is written twice, which changes no answer.
const maxNoted = 64 << 10

func (e *encoder) noteSpan(m *metric, window span) {
	m.lastSpan, m.lastEpoch = window, e.state.Epoch
	key := metricSpan{m.id, window}
	if e.noted[key] {
		return
	}
	if len(e.noted) == maxNoted {
		clear(e.noted)
	}
	e.noted[key] = true
	e.newSpans = append(e.newSpans, key)
}

func (e *encoder) add(m *metric, event *wire.Event) {
	window := span{event.WindowStart, event.WindowStart + event.WindowMS}
	if window != m.lastSpan || m.lastEpoch != e.state.Epoch {
		e.noteSpan(m, window)
	}
	if window.start < e.day.start || window.start >= e.day.stop {
		e.day = dayOf(window.start, e.loc)
		e.daySalt = e.words.salt(e.day)
	}
	e.series = append(e.series, series{event: event, metric: m.id, window: window, value: event.Value, isCounter: event.Kind == wire.KindCounter})
	p := pending{metric: m, day: e.day, salt: e.daySalt}
	for tag, text := range event.Tags {
		if text != "" {
			place := e.place(m, tag)
			column := &p.columns[columnOf(place)]
			*column = column.with(e.hash(place, text))
		}
	}
	e.pending = append(e.pending, p)
}

// pending is what the last few series have in place of ids. They are looked up
// together, so that the waits for memory overlap.
type pending struct {
	metric  *metric
	day     span
	salt    uint64
	columns [tagColumns]digest
}

const maxPending = 16

func (e *encoder) findIDs() {
	for i := range e.pending {
		for _, words := range e.pending[i].columns {
			e.words.warm(words, e.pending[i].salt)
		}
	}
	for i := range e.pending {
		p, s := &e.pending[i], &e.series[len(e.series)-len(e.pending)+i]
		var isNew [tagColumns]bool
		for column, words := range p.columns {
			if words == (digest{}) {
				continue
			}
			id := e.words.find(words, p.salt)
			if *id == 0 {
				e.state.Words[column]++
				*id, isNew[column] = e.state.Words[column], true
			}
			s.ids[column] = *id
		}
		if isNew == [tagColumns]bool{} {
			continue
		}
		for tag, text := range s.event.Tags {
			if text == "" {
				continue
			}
			if place := e.place(p.metric, tag); isNew[columnOf(place)] {
				e.newWords = append(e.newWords, word{p.day, place, s.ids[columnOf(place)], validText(text)})
			}
		}
	}
	e.pending = e.pending[:0]
}

// validText repairs what DuckDB would store as NULL. Reducers refuse such text.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
