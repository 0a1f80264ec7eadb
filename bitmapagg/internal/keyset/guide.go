package keyset

import (
	"math/bits"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A guide narrows the search for a key's page: it is one of the reach pages that begin at
// starts[head>>shift]. Evenly spread keys have a reach of two; crowded ones only lose the gain.
type guide struct {
	starts []uint32
	shift  uint
	reach  int
	pages  int // that it was made for
}

func newGuide[K block.Key](floors []K) guide {
	width := uint(bits.Len(uint(len(floors)))) + 1
	g := guide{starts: make([]uint32, 1<<width), shift: 64 - width, pages: len(floors)}
	last := 0
	for slot := range g.starts {
		first := last
		for last+1 < len(floors) && floors[last+1][0]>>g.shift == uint64(slot) {
			last++
		}
		g.starts[slot], g.reach = uint32(first), max(g.reach, last-first+1)
	}
	for slot, first := range g.starts {
		g.starts[slot] = min(first, uint32(len(floors)-g.reach))
	}
	return g
}
