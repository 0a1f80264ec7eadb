package keyset

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A workspace is scratch memory. It is pooled so that no set pays for its own.
type workspace[K block.Key] struct {
	taken, decoded, merged, spare []K
	blocks                        []block.Block[K]
	body                          []byte
	retired                       [][]byte // bodies of the blocks being replaced
	starts                        []uint32
}

// workspaces has a pool for each width of key.
var workspaces [2]sync.Pool

func getWorkspace[K block.Key]() *workspace[K] {
	var k K
	if w, ok := workspaces[len(k)-1].Get().(*workspace[K]); ok {
		return w
	}
	return new(workspace[K])
}

func (w *workspace[K]) release() {
	var k K
	workspaces[len(k)-1].Put(w)
}

// encode moves keys from merged to blocks: all of them, unless more will follow.
func (w *workspace[K]) encode(more bool) {
	keys := w.merged
	for n := block.Cut(keys, more); n > 0; n = block.Cut(keys, more) {
		w.body = block.Append(w.body[:0], keys[:n])
		w.blocks = append(w.blocks, block.Block[K]{Head: keys[0][0], Body: w.keepBody()})
		keys = keys[n:]
	}
	if len(keys) < len(w.merged) {
		w.merged = append(w.merged[:0], keys...)
	}
}

// keepBody returns a copy of body, in a retired one if that wastes no more than the
// allocator would.
func (w *workspace[K]) keepBody() []byte {
	for last := len(w.retired) - 1; last >= 0; last-- {
		old := w.retired[last]
		w.retired[last], w.retired = nil, w.retired[:last]
		if slack := cap(old) - len(w.body); slack >= 0 && slack <= len(w.body)/10 {
			return append(old[:0], w.body...)
		}
	}
	return slices.Clone(w.body)
}

// insertionKeys is the most that is left to an insertion sort.
const insertionKeys = 24

// sort deals the keys into about as many buckets by their heads, which nearly sorts
// random keys in one pass. Crowded buckets are dealt again, each time by at least five
// more bits, so the worst case stays within a constant of that.
func (w *workspace[K]) sort(keys []K) {
	if len(keys) <= insertionKeys {
		insertionSort(keys)
		return
	}
	lo, hi, sorted := keys[0][0], keys[0][0], true
	for i := 1; i < len(keys); i++ {
		lo, hi = min(lo, keys[i][0]), max(hi, keys[i][0])
		sorted = sorted && !block.Less(keys[i], keys[i-1])
	}
	if sorted {
		return
	}
	if lo == hi {
		slices.SortFunc(keys, func(a, b K) int { return cmp.Compare(a[len(a)-1], b[len(b)-1]) })
		return
	}

	shift := uint(max(0, bits.Len64(hi-lo)-bits.Len(uint(len(keys)))-1)) & 63
	buckets := int((hi-lo)>>shift) + 1
	w.starts = slices.Grow(w.starts[:0], buckets)[:buckets]
	w.spare = append(w.spare[:0], keys...)
	starts := w.starts
	clear(starts)
	for i := range keys {
		starts[(keys[i][0]-lo)>>shift]++
	}
	var sum, fullest uint32
	for i, n := range starts {
		starts[i], sum, fullest = sum, sum+n, max(fullest, n)
	}
	for _, k := range w.spare {
		at := &starts[(k[0]-lo)>>shift]
		keys[*at] = k
		*at++
	}

	if fullest <= insertionKeys {
		insertionSort(keys)
		return
	}
	for len(keys) > 0 {
		n := 1
		for n < len(keys) && (keys[n][0]-lo)>>shift == (keys[0][0]-lo)>>shift {
			n++
		}
		w.sort(keys[:n])
		keys = keys[n:]
	}
}

func insertionSort[K block.Key](keys []K) {
	for i := 1; i < len(keys); i++ {
		k, j := keys[i], i
		for ; j > 0 && block.Less(k, keys[j-1]); j-- {
			keys[j] = keys[j-1]
		}
		keys[j] = k
	}
}
