package reducer

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/wire"
)

func (g *group) addCounter(s *series, delta int64) {
	if old := s.cell; (old+delta < old) != (delta < 0) {
		g.retire(s)
	}
	s.cell += delta
}

type gauge struct {
	min, max, sum float64
	count         int64
}

func (g *group) addGauge(s *series, v float64) {
	if cell := s.cell; cell != 0 {
		if a := &g.gauges[cell-1]; !math.IsInf(a.sum+v, 0) {
			*a = gauge{min(a.min, v), max(a.max, v), a.sum + v, a.count + 1}
			return
		}
		g.retire(s)
	}
	g.gauges = append(g.gauges, gauge{v, v, v, 1})
	s.cell = int64(len(g.gauges))
}

// addBuckets keeps a histogram's buckets sorted by their bounds. Senders need
// not agree on those: different bounds stay different buckets.
func (g *group) addBuckets(s *series, buckets []flat.Bucket) {
	stateLowerBounds(buckets)
	h := g.histogram(s)
	for _, k := range buckets {
		if k.Count == 0 {
			continue
		}
		// cmp.Compare takes NaN, the unstated bound, as equal to itself.
		i, found := slices.BinarySearchFunc(*h, k, func(a, b flat.Bucket) int {
			return cmp.Or(cmp.Compare(a.LE, b.LE), cmp.Compare(a.GT, b.GT))
		})
		if found && (*h)[i].Count <= math.MaxInt64-k.Count {
			(*h)[i].Count += k.Count
			continue
		}
		if found || len(*h) == wire.MaxBuckets {
			g.retire(s)
			h, i = g.histogram(s), 0
		}
		before := cap(*h)
		*h = slices.Insert(*h, i, k)
		g.indirectBytes += (cap(*h) - before) * int(unsafe.Sizeof(k))
	}
}

// stateLowerBounds keeps what empty buckets say, as events leave them out. A point
// that lists an empty bucket lists all that its sender has, so each starts where
// the one below it ends: of le 5, 8 and 10 with counts 0, 0 and 100, the event has
// gt 8, le 10. Any other point may have left some out, and tells nothing of them.
func stateLowerBounds(buckets []flat.Bucket) {
	if !slices.ContainsFunc(buckets, func(k flat.Bucket) bool { return k.Count == 0 }) {
		return
	}
	slices.SortFunc(buckets, func(a, b flat.Bucket) int { return cmp.Compare(a.LE, b.LE) })
	below := math.Inf(-1)
	for i, k := range buckets {
		if i > 0 && buckets[i-1].LE < k.LE {
			below = buckets[i-1].LE
		}
		if math.IsNaN(k.GT) {
			buckets[i].GT = below
		}
	}
}

func (g *group) histogram(s *series) *[]flat.Bucket {
	if s.cell == 0 {
		g.histograms = append(g.histograms, nil)
		s.cell = int64(len(g.histograms))
	}
	return &g.histograms[s.cell-1]
}

func (g *group) addSet(s *series, members *bitmapagg.Set) {
	set := g.set(s, members.Type())
	before := set.MemoryBytes()
	_ = set.Merge(members) // fails only on another id type, which is another series
	g.indirectBytes += set.MemoryBytes() - before
}

func (g *group) addMember(s *series, member []byte) {
	set := g.set(s, bitmapagg.Hash64)
	before := set.MemoryBytes()
	_ = set.AddBytes(member) // any text but the empty one is a hash64 id
	g.indirectBytes += set.MemoryBytes() - before
}

func (g *group) set(s *series, ids bitmapagg.IDType) *bitmapagg.Set {
	if s.cell == 0 {
		set := bitmapagg.New(ids)
		g.sets, g.indirectBytes = append(g.sets, set), g.indirectBytes+set.MemoryBytes()
		s.cell = int64(len(g.sets))
	}
	return g.sets[s.cell-1]
}
