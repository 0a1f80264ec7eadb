package keyset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

func TestGuideReachesEveryKeysPage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		crowding := 1 + r.UintN(70)
		draw := func() block.Wide { return block.Wide{r.Uint64() >> r.UintN(crowding), r.Uint64N(3)} }
		floors := make([]block.Wide, 1)
		for range r.IntN(100) {
			floors = append(floors, draw())
		}
		Sort(floors)
		tr := tree[block.Wide]{floors: slices.Compact(floors)}
		g := newGuide(tr.floors)
		for _, floor := range tr.floors {
			for _, k := range []block.Wide{floor, {floor[0]}, {floor[0] - 1}, draw()} {
				first := int(g.starts[k[0]>>g.shift])
				if at := tr.route(k); at < first || at >= first+g.reach || first+g.reach > len(tr.floors) {
					t.Fatalf("%x is in page %d of %d, not among the %d from %d", k, at, len(tr.floors), g.reach, first)
				}
			}
		}
	}
}

func TestPendingKeysTakeLittleMemory(t *testing.T) {
	const n = 200_000
	var s Set[block.Narrow]
	for pass, most := range []float64{8, 14, 8} { // new keys; repeats, unforeseen; repeats, foreseen
		r := rand.New(rand.NewPCG(1, 1))
		for i := range n {
			s.Add(block.Narrow{r.Uint64()})
			held := n
			if pass == 0 {
				held = i + 1
			}
			if each := float64(s.MemoryBytes()) / float64(held); held > n/4 && each > most {
				t.Fatalf("pass %d: %.2f bytes a key after %d adds", pass, each, i+1)
			}
		}
		if checkShape(t, &s); s.Count() != n {
			t.Fatalf("count %d, want %d", s.Count(), n)
		}
	}
}
