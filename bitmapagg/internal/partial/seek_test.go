package partial

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// Keys with one head come only from UUIDs chosen for it, so the tests of ids have none.
func TestASeekerFindsKeysWhoseHeadSpansBlocksAndFrames(t *testing.T) {
	var keys []block.Wide
	for head, tails := range []uint64{1, 3000, 2, 600, 0, 5000, 1} {
		for tail := range tails {
			keys = append(keys, block.Wide{uint64(head+1) << 50, 2*tail + 1})
		}
	}
	var data bytes.Buffer
	w := NewWriter[block.Wide](&data, Header{})
	if err := errors.Join(w.Append(keys), w.Close()); err != nil {
		t.Fatal(err)
	}
	f, err := Open[block.Wide](bytes.NewReader(data.Bytes()), int64(data.Len()), Header{})
	if err != nil || f.frames < 4 {
		t.Fatal(f, err)
	}
	s, rng := Seeker[block.Wide]{Index: NewIndex(f)}, rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		k := block.Wide{rng.Uint64N(9) << 50, rng.Uint64N(1 << rng.IntN(15))}
		if got, err := s.Has(k); err != nil || got != block.Has(keys, k) {
			t.Fatalf("%x: got %v, %v", k, got, err)
		}
	}
}
