package election

import (
	"encoding/json"

	"github.com/hicam/hicam/sink"
)

const heartbeatVersion = 1

// All heartbeats have one key, so they have one order however many partitions the
// topic has, and compaction keeps only the last.
const heartbeatKey = "publisher"

// heartbeat is a process's statement that it is the publisher.
type heartbeat struct {
	Version int `json:"v"`
	// Run is new at each start of the process.
	Run string `json:"publisher"`
	// Host is for people.
	Host string `json:"host"`
	// Term rises with each change of publisher.
	Term int64 `json:"term"`
	// Revision is what it would give to totals now.
	Revision int64 `json:"revision"`
	// Stopped says that it has shut down.
	Stopped bool `json:"stopped,omitempty"`
}

func parseHeartbeat(value []byte) (h heartbeat, ok bool) {
	err := json.Unmarshal(value, &h)
	return h, err == nil && h.Version == heartbeatVersion && h.Run != ""
}

// IsHeartbeat reports whether a record of the progress topic is a publisher's.
func IsHeartbeat(value []byte) bool {
	_, ok := parseHeartbeat(value)
	return ok
}

func (h heartbeat) record() sink.Record {
	value, _ := json.Marshal(h) // only strings and numbers
	return sink.Record{Topic: sink.Progress, Key: []byte(heartbeatKey), Value: value}
}
