package wire

import (
	"encoding/json"
	"fmt"
	"math"
)

// Bucket counts the observations above GT and up to LE. Counts are not
// cumulative, and never negative.
type Bucket struct {
	// GT is the lower bound, which may be math.Inf(-1). Nil leaves it unstated:
	// the bucket then starts at the next lower LE, be that an empty bucket's.
	GT *float64
	// LE is the upper bound, which may be math.Inf(1).
	LE    float64
	Count int64
}

type bucketJSON struct {
	GT    *bound `json:"gt,omitempty"`
	LE    bound  `json:"le"`
	Count int64  `json:"count"`
}

// MarshalJSON writes infinite bounds as "+Inf" and "-Inf".
func (b Bucket) MarshalJSON() ([]byte, error) {
	return json.Marshal(bucketJSON{(*bound)(b.GT), bound(b.LE), b.Count})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (b *Bucket) UnmarshalJSON(data []byte) error {
	var j bucketJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return fmt.Errorf("bucket: %w", err)
	}
	*b = Bucket{(*float64)(j.GT), float64(j.LE), j.Count}
	return nil
}

// bound exists because JSON has no number for infinity.
type bound float64

func (b bound) MarshalJSON() ([]byte, error) {
	switch {
	case math.IsInf(float64(b), 1):
		return []byte(`"+Inf"`), nil
	case math.IsInf(float64(b), -1):
		return []byte(`"-Inf"`), nil
	}
	return json.Marshal(float64(b))
}

func (b *bound) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `"+Inf"`:
		*b = bound(math.Inf(1))
	case `"-Inf"`:
		*b = bound(math.Inf(-1))
	default:
		return json.Unmarshal(data, (*float64)(b))
	}
	return nil
}
