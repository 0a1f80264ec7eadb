package wire

// Names in the HTTP exchange between a client and a reducer.
const (
	// BatchesPath is the route to which batches are posted.
	BatchesPath = "/v1/batches"
	// ContentTypeProto declares a protobuf body. Any other body is read as JSON.
	ContentTypeProto = "application/x-protobuf"
	// HomeHeader names the reducer that may count a batch.
	HomeHeader = "Hicam-Home"
)

// Reply is the body of a 200 or 202 answer to a batch.
type Reply struct {
	// Accepted is the number of counters, gauges, histograms and sets in the batch.
	Accepted int `json:"accepted"`
	// Duplicate says that the id was seen before, so this copy added nothing.
	Duplicate bool   `json:"duplicate"`
	Warning   string `json:"warning,omitempty"`
}

// ErrorReply is the body of any other answer.
type ErrorReply struct {
	Error string `json:"error"`
}
