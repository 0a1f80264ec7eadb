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

func (g *group) addCounter(series uint32, delta int64) {
	if old := g.cells[series]; (old+delta < old) != (delta < 0) {
		g.retire(series)
	}
	g.cells[series] += delta
}

type gauge struct {
	min, max, sum float64
	count         int64
}

func (g *group) addGauge(series uint32, v float64) {
	if cell := g.cells[series]; cell != 0 {
		if a := &g.gauges[cell-1]; !math.IsInf(a.sum+v, 0) {
			*a = gauge{min(a.min, v), max(a.max, v), a.sum + v, a.count + 1}
			return
		}
		g.retire(series)
	}
	g.gauges = append(g.gauges, gauge{v, v, v, 1})
	g.cells[series] = int64(len(g.gauges))
}

// addBuckets keeps a histogram's buckets sorted by their bounds. Senders need
// not agree on those: different bounds stay different buckets.
func (g *group) addBuckets(series uint32, buckets []flat.Bucket) {
	h := g.histogram(series)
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
			g.retire(series)
			h, i = g.histogram(series), 0
		}
		before := cap(*h)
		*h = slices.Insert(*h, i, k)
		g.indirectBytes += (cap(*h) - before) * int(unsafe.Sizeof(k))
	}
}

func (g *group) histogram(series uint32) *[]flat.Bucket {
	if g.cells[series] == 0 {
		g.histograms = append(g.histograms, nil)
		g.cells[series] = int64(len(g.histograms))
	}
	return &g.histograms[g.cells[series]-1]
}

func (g *group) addSet(series uint32, members *bitmapagg.Set) {
	s := g.set(series, members.Type())
	before := s.MemoryBytes()
	_ = s.Merge(members) // fails only on another id type, which is another series
	g.indirectBytes += s.MemoryBytes() - before
}

func (g *group) addMember(series uint32, member []byte) {
	s := g.set(series, bitmapagg.Hash64)
	before := s.MemoryBytes()
	_ = s.AddBytes(member) // any text but the empty one is a hash64 id
	g.indirectBytes += s.MemoryBytes() - before
}

func (g *group) set(series uint32, ids bitmapagg.IDType) *bitmapagg.Set {
	if g.cells[series] == 0 {
		s := bitmapagg.New(ids)
		g.sets, g.indirectBytes = append(g.sets, s), g.indirectBytes+s.MemoryBytes()
		g.cells[series] = int64(len(g.sets))
	}
	return g.sets[g.cells[series]-1]
}
