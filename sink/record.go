package sink

// Topic is the part of a Kafka topic's name after the prefix and its dot.
type Topic string

// The topics.
const (
	Metrics  Topic = "metrics"  // counters, gauges and histograms
	Sets     Topic = "sets"     // partials of distinct sets
	Distinct Topic = "distinct" // distinct counts for calendar periods

	// Progress holds no events, but what each reducer says that it has delivered. Only the
	// [Kafka] sink takes it, and only a [ProgressReader] reads it.
	Progress Topic = "progress"
)

// Record is one encoded event on its way to a sink.
type Record struct {
	Topic Topic
	Key   []byte // the event's id or, in Distinct, what it is the count of
	Value []byte // the event's JSON, with no newline
}
