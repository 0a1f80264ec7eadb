package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// EventVersion is the version of the event format.
const EventVersion = 1

// Kind says which of an event's fields carry its measurement.
type Kind string

// The kinds of event.
const (
	KindCounter   Kind = "counter"
	KindGauge     Kind = "gauge"
	KindHistogram Kind = "histogram"
	KindSet       Kind = "set"
	KindDistinct  Kind = "distinct"
)

// Event is a delta for one series in one window. The total of a series is the
// sum (for sets, the union) of its events, taking each ID once. A distinct event
// is no delta but a total, whose window is a calendar period.
type Event struct {
	Version int `json:"v"`
	// ID is "<run>-<n>"; see [SplitEventID]. An ID never returns with other contents.
	ID          string            `json:"id"`
	Kind        Kind              `json:"kind"`
	Name        string            `json:"name"`
	WindowStart int64             `json:"window_start"` // Unix milliseconds
	WindowMS    int64             `json:"window_ms"`
	Tags        map[string]string `json:"tags"`

	// A counter has Value.
	Value int64 `json:"value,omitempty"`

	// A gauge has the Min, Max, Sum and Count of its readings.
	Min   float64 `json:"min,omitempty"`
	Max   float64 `json:"max,omitempty"`
	Sum   float64 `json:"sum,omitempty"`
	Count int64   `json:"count,omitempty"`

	// A histogram has Buckets, in ascending order of their bounds.
	Buckets []Bucket `json:"buckets,omitempty"`

	// A set has an id type, and members in the format of package bitmapagg.
	IDs     string `json:"ids,omitempty"`
	Partial []byte `json:"partial,omitempty"`
	// Import is there if the members were backfilled. The window is then their day.
	Import *Import `json:"import,omitempty"`

	// A distinct event has IDs, and in Value the count so far of a day, week, month
	// or quarter. With no tags, it counts all series of the name. Of the events for
	// one count, that with the highest Revision holds.
	Period   string `json:"period,omitempty"`
	Revision int64  `json:"revision,omitempty"`
}

// Import marks a set event as one part of a backfill of one series and day. A
// backfill counts only once all of its parts have been read.
type Import struct {
	Day string `json:"day"` // as 2026-12-25
	// Revision tells the backfills of a series and day apart, and orders them.
	Revision int64 `json:"revision"`
	// Replace applies to the day's series that have all the event's tags. It voids
	// their backfills with a lower Revision, and all their events that are no backfill.
	Replace bool `json:"replace,omitempty"`
	Part    int  `json:"part"` // from 0
	Last    bool `json:"last,omitempty"`
}

// MarshalJSON writes the fields of the event's kind, even where they are zero.
func (e Event) MarshalJSON() ([]byte, error) {
	type plain Event
	if e.Tags == nil {
		e.Tags = map[string]string{}
	}
	switch e.Kind {
	case KindCounter, KindDistinct:
		return json.Marshal(struct {
			plain
			Value int64 `json:"value"`
		}{plain(e), e.Value})
	case KindGauge:
		return json.Marshal(struct {
			plain
			Min   float64 `json:"min"`
			Max   float64 `json:"max"`
			Sum   float64 `json:"sum"`
			Count int64   `json:"count"`
		}{plain(e), e.Min, e.Max, e.Sum, e.Count})
	case KindHistogram:
		return json.Marshal(struct {
			plain
			Buckets []Bucket `json:"buckets"`
		}{plain(e), append([]Bucket{}, e.Buckets...)})
	}
	return json.Marshal(plain(e))
}

// ParseEvent reads one Kafka record's value, or one line of an events file.
// It ignores fields that it does not know, which later releases may add.
func ParseEvent(data []byte) (Event, error) {
	if e, ok := parsePlainEvent(data); ok {
		return e, nil
	}
	return parseAnyEvent(data)
}

func parseAnyEvent(data []byte) (Event, error) {
	var read struct {
		Event
		Value *int64 `json:"value"` // to tell none from 0
	}
	if err := json.Unmarshal(data, &read); err != nil {
		return Event{}, fmt.Errorf("not an event: %w", err)
	}
	e := read.Event
	if e.Version == 0 {
		return Event{}, errors.New(`not an event: it has no "v"`)
	}
	if e.Version != EventVersion {
		return Event{}, fmt.Errorf("event has version %d, and this release reads version %d", e.Version, EventVersion)
	}
	if _, _, err := SplitEventID(e.ID); err != nil {
		return Event{}, err
	}
	if read.Value != nil {
		e.Value = *read.Value
	} else if e.Kind == KindCounter || e.Kind == KindDistinct {
		return Event{}, fmt.Errorf(`the %s event %s has no "value"`, e.Kind, e.ID)
	}
	return e, nil
}

// SplitEventID returns the two halves of an event's id. A reducer draws a new
// run at each start for each topic, and numbers that run's events from 0
// without gaps, so the ids that a reader has seen fit in a few ranges.
func SplitEventID(id string) (run string, n uint64, err error) {
	run, digits, _ := strings.Cut(id, "-")
	n, err = strconv.ParseUint(digits, 10, 63)
	if err != nil || run == "" {
		return "", 0, fmt.Errorf("event id %q is not of the form <run>-<n>", id)
	}
	return run, n, nil
}
