package keyset

import (
	"slices"
	"sort"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A page holds the keys of one range.
type page[K block.Key] struct {
	// Pending keys are in any order, with repeats, and perhaps in blocks already.
	pending []K     // the batch being filled; empty only if there is no other
	batches [][]K   // full ones
	batched int     // keys in batches
	news    float64 // the share of the last flush's keys that were new

	blocks []block.Block[K]
	count  int  // of keys in blocks
	body   int  // bytes of the blocks' bodies
	listed bool // in tree.dirty
}

// find returns the index of the last block that starts at or before k, or else 0.
func (p *page[K]) find(k K) int {
	return max(0, sort.Search(len(p.blocks), func(i int) bool {
		b := &p.blocks[i]
		return b.Head > k[0] || b.Head == k[0] && block.Less(k, b.First())
	})-1)
}

// absorb merges the pending keys into the blocks that they belong in, and returns the
// number of new keys and the growth of the blocks' bodies.
func (p *page[K]) absorb() (added, grown int) {
	w := getWorkspace[K]()
	defer w.release()
	keys := p.takePending(w)
	taken := len(keys)
	keys = slices.Compact(keys)

	for len(keys) > 0 {
		// Neighbours that all change are recoded as one stretch, which refills them.
		start := p.find(keys[0])
		end, changed := start, false
		w.merged, w.blocks = w.merged[:0], w.blocks[:0]
		for more := true; more; {
			n := len(keys)
			more = false
			if end+1 < len(p.blocks) {
				next := p.blocks[end+1].First()
				n = block.Search(keys, next)
				// Keys just before a block of their own container must not stay apart.
				more = n > 0 && block.SameContainer(keys[n-1], next) ||
					n < len(keys) && (end+2 == len(p.blocks) || block.Less(keys[n], p.blocks[end+2].First()))
			}
			w.decoded = w.decoded[:0]
			var old []byte
			if end < len(p.blocks) {
				w.decoded, old = p.blocks[end].Decode(w.decoded), p.blocks[end].Body
				end++
			}
			had := len(w.merged) + len(w.decoded)
			w.merged = appendUnion(w.merged, w.decoded, keys[:n])
			keys = keys[n:]
			added += len(w.merged) - had
			if changed = changed || len(w.merged) > had; !changed {
				break // repeats cost no encoding
			}
			w.retired = append(w.retired, old)
			w.encode(more)
		}
		if changed {
			grown += bodyBytes(w.blocks) - bodyBytes(p.blocks[start:end])
			p.blocks = slices.Replace(p.blocks, start, end, w.blocks...)
			clear(w.blocks)
		}
	}
	w.retired = slices.Delete(w.retired, 0, len(w.retired))
	p.count, p.body, p.news = p.count+added, p.body+grown, float64(added)/float64(taken)
	return added, grown
}

func bodyBytes[K block.Key](blocks []block.Block[K]) (size int) {
	for _, b := range blocks {
		size += cap(b.Body)
	}
	return size
}

// appendUnion appends the union of two strictly ascending sequences.
func appendUnion[K block.Key](dst, many, few []K) []K {
	n := len(dst)
	dst = slices.Grow(dst, len(many)+len(few))[:n+len(many)+len(few)]
	if 8*len(few) > len(many) {
		return dst[:n+interleave(dst[n:], many, few)]
	}
	i := 0
	for _, k := range few {
		for ; i < len(many) && block.Less(many[i], k); i++ {
			dst[n] = many[i]
			n++
		}
		if i == len(many) || many[i] != k {
			dst[n] = k
			n++
		}
	}
	return dst[:n+copy(dst[n:], many[i:])]
}

// interleave writes the union of a and b to dst and returns its length. It does not branch
// on keys, since between sequences of like lengths no turn can be predicted.
func interleave[K block.Key](dst, a, b []K) int {
	i, j, n := 0, 0, 0
	for ; i < len(a) && j < len(b); n++ {
		x, y := a[i], b[j]
		takeA, takeB := atLeast(y, x), atLeast(x, y)
		dst[n][0] = y[0] ^ (x[0]^y[0])&uint64(takeA)
		if tail := len(x) - 1; tail > 0 {
			dst[n][tail] = y[tail] ^ (x[tail]^y[tail])&uint64(takeA)
		}
		i, j = i-takeA, j-takeB
	}
	n += copy(dst[n:], a[i:])
	return n + copy(dst[n:], b[j:])
}
