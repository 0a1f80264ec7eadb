package feed

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hicam/hicam/internal/idset"
	"github.com/hicam/hicam/internal/uvarints"
	"github.com/hicam/hicam/query/internal/ask"
)

const checkpointVersion = 2

// A checkpoint is stored as JSON. The store that holds it has the checksums.
type checkpoint struct {
	Version int `json:"v"`
	account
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
	c.Doubts, c.Checked, c.Reducers = map[string]ask.Gap{}, map[string]uint64{}, roster{}
	if len(data) == 0 {
		return c, nil
	}
	err := json.Unmarshal(data, c)
	if c.Version < 1 || c.Version > checkpointVersion {
		return nil, fmt.Errorf("it has version %d, and this release reads versions 1 to %d", c.Version, checkpointVersion)
	} else if err != nil {
		return nil, err
	}
	if c.Version == 1 { // which dated gaps by flushes, and not by windows
		for i := range c.Gaps {
			c.Gaps[i].From = beforeLateness(c.Gaps[i].From)
		}
		c.Version = checkpointVersion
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
