package feed

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hicam/hicam/internal/idset"
	"github.com/hicam/hicam/internal/uvarints"
	"github.com/hicam/hicam/query/internal/ask"
)

const checkpointVersion = 1

// A checkpoint is stored as JSON. The store that holds it has the checksums.
type checkpoint struct {
	Version int       `json:"v"`
	AsOf    time.Time `json:"as_of,omitzero"`
	Gaps    []ask.Gap `json:"gaps,omitempty"`
	// Following says that the last events came from Kafka.
	Following bool `json:"following,omitempty"`
	// Position is a sink.Reader's, with the ids seen in Kafka.
	Position []byte `json:"position,omitempty"`
	// Taken is the ids that came from this process, as an idset.Set.
	Taken []byte `json:"taken,omitempty"`

	taken idset.Set
}

// decodeCheckpoint takes no bytes to mean an empty store.
func decodeCheckpoint(data []byte) (*checkpoint, error) {
	c := &checkpoint{Version: checkpointVersion, taken: idset.Set{}}
	if len(data) == 0 {
		return c, nil
	}
	err := json.Unmarshal(data, c)
	if c.Version != checkpointVersion {
		return nil, fmt.Errorf("it has version %d, and this release reads version %d", c.Version, checkpointVersion)
	} else if err != nil {
		return nil, err
	}
	d := uvarints.NewDecoder(c.Taken)
	if c.taken = idset.Decode(d); !d.Done() {
		return nil, errors.New("its ids are damaged")
	}
	return c, nil
}

func (c *checkpoint) encode() ([]byte, error) {
	c.Taken = c.taken.Append(nil)
	return json.Marshal(c)
}

// addGap notes a loss of events that were flushed after AsOf and before a time.
// One outage shows in every partition, and is one gap.
func (c *checkpoint) addGap(before time.Time, detail string) {
	before = later(before, c.AsOf)
	if n := len(c.Gaps); n > 0 && !c.Gaps[n-1].To.Before(c.AsOf) {
		c.Gaps[n-1].To = later(c.Gaps[n-1].To, before)
		return
	}
	c.Gaps = append(c.Gaps, ask.Gap{From: c.AsOf, To: before, Detail: detail})
}
