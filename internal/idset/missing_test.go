package idset

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestMissingAgainstCountingEachID(t *testing.T) {
	const size = 12 * blockIDs
	for _, base := range []uint64{0, math.MaxUint64 - size + 1} {
		rng := rand.New(rand.NewPCG(5, 6))
		set, model := Set{}, make([]bool, size)
		for range 300 {
			from, to := rng.Uint64N(size), rng.Uint64N(size)
			var want uint64
			for n := from; n < to; n++ {
				if !model[n] {
					want++
				}
			}
			if got := set.Missing("run", base+from, base+to); got != want {
				t.Fatalf("from %d to %d above %d: got %d, want %d", from, to, base, got, want)
			}
			for n := from; n < min(from+200, size); n++ {
				set.Add("run", base+n)
				model[n] = true
			}
		}
	}
	if got := (Set{}).Missing("run", 0, math.MaxUint64); got != math.MaxUint64 {
		t.Errorf("an unknown run lacks %d ids", got)
	}
}
