// Package wire defines what HiCam takes in and gives out: the [Batch] that
// clients post to a reducer, and the [Event] that reducers flush.
//
// A batch travels as JSON (encoding/json writes a [Batch] in that form) or as
// protobuf ([Batch.AppendProto], described by batch.proto). An event is one
// JSON object, described by the schemas in the schema folder.
package wire

import "time"

// BatchVersion is the version of the batch format, in either encoding.
const BatchVersion = 1

// Batch is a client's report. A reducer takes it whole or not at all.
type Batch struct {
	// ID makes a retry safe: a reducer counts an id once. Without one, a retry
	// counts again.
	ID string `json:"id,omitempty"`
	// Time picks the window, to the millisecond. Zero means the arrival time.
	Time time.Time `json:"time,omitzero"`
	// Tags apply to every point that does not have the same key itself. An
	// empty value, here or on a point, is the same as no such tag.
	Tags       map[string]string `json:"tags,omitempty"`
	Counters   []Counter         `json:"counters,omitempty"`
	Gauges     []Gauge           `json:"gauges,omitempty"`
	Histograms []Histogram       `json:"histograms,omitempty"`
	Sets       []Set             `json:"sets,omitempty"`
}

// Counter is an amount to add, not a running total.
type Counter struct {
	Name  string            `json:"name"`
	Tags  map[string]string `json:"tags,omitempty"`
	Value int64             `json:"value"`
}

// Gauge is one reading. It must be finite.
type Gauge struct {
	Name  string            `json:"name"`
	Tags  map[string]string `json:"tags,omitempty"`
	Value float64           `json:"value"`
}

// Histogram is a number of new observations in each bucket.
type Histogram struct {
	Name    string            `json:"name"`
	Tags    map[string]string `json:"tags,omitempty"`
	Buckets []Bucket          `json:"buckets,omitempty"`
}

// Set adds members to a distinct set, as text, as a partial, or both.
type Set struct {
	Name string            `json:"name"`
	Tags map[string]string `json:"tags,omitempty"`
	// IDs is "hash64", "uuid" or "integer". If empty, it is the type that the
	// reducer's configuration pins for Name, else the partial's, else "hash64".
	IDs     string   `json:"ids,omitempty"`
	Members []string `json:"members,omitempty"`
	// Partial holds members in the format of package bitmapagg.
	Partial []byte `json:"partial,omitempty"`
}
