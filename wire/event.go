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
)

// Event is a delta for one series in one window. The total of a series is the
// sum (for sets, the union) of its events, taking each ID once.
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
}

// MarshalJSON writes the fields of the event's kind, even where they are zero.
func (e Event) MarshalJSON() ([]byte, error) {
	type plain Event
	if e.Tags == nil {
		e.Tags = map[string]string{}
	}
	switch e.Kind {
	case KindCounter:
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
	if e, ok := parsePlainCounter(data); ok {
		return e, nil
	}
	return parseAnyEvent(data)
}

func parseAnyEvent(data []byte) (Event, error) {
	var e Event
	if err := json.Unmarshal(data, &e); err != nil {
		return Event{}, fmt.Errorf("not an event: %w", err)
	}
	if e.Version == 0 {
		return Event{}, errors.New(`not an event: it has no "v"`)
	}
	if e.Version != EventVersion {
		return Event{}, fmt.Errorf("event has version %d, and this release reads version %d", e.Version, EventVersion)
	}
	if _, _, err := SplitEventID(e.ID); err != nil {
		return Event{}, err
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
