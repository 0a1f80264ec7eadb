package store

import (
	"maps"
	"strings"
)

// A draftMetric is a metric as it will be after the commit.
type draftMetric struct {
	metric
	metricKey
	ownPlaces bool // places is a copy, which may be changed
	lastSpan  span
	// recent spares most tags a lookup in places.
	recent [61]placedTag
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

// place returns the place of a tag, which it adds to the metric if it is new.
func (e *encoder) place(m *draftMetric, tag string) int32 {
	if tag == "" {
		return e.findPlace(m, tag)
	}
	recent := &m.recent[(uint(len(tag))*5+uint(tag[0]))%uint(len(m.recent))]
	if recent.name != tag {
		*recent = placedTag{tag, e.findPlace(m, tag)}
	}
	return recent.place
}

func (e *encoder) findPlace(m *draftMetric, tag string) int32 {
	tag = validText(tag)
	if place, ok := m.places[tag]; ok {
		return place
	}
	if !m.ownPlaces {
		m.places, m.ownPlaces = maps.Clone(m.places), true
	}
	place := m.freePlace(tag)
	m.places[strings.Clone(tag)] = place
	e.newEntries = append(e.newEntries, catalogueRow{m, tag, place})
	return place
}
