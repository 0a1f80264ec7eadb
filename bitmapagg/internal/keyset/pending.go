package keyset

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

const (
	// repeatShare bounds the memory that waiting wastes: a page expects the repeats among
	// its pending keys to be at most 1/repeatShare of its count.
	repeatShare = 6
	minPending  = 64
	maxPending  = 1 << 18
	// Pending keys get their memory in batches, so that little of it stands empty.
	minBatch, maxBatch = 4, 1024
)

// pendingLimit is how many keys may wait. Every flush recodes the page, so the more the
// quicker. A new key costs little more pending than coded, but a repeat is all waste, so
// the limit follows the share of new keys in the last flush, up to about the blocks' size.
func (p *page[K]) pendingLimit() int {
	var k K
	least := float64(p.count) / repeatShare
	limit := min(least/max(1-p.news, 0.01), 1.1*float64(p.body)/float64(unsafe.Sizeof(k)))
	// Pages fill at one pace. Unequal limits keep them from all being full at once.
	stagger := 0.6 + 0.6*float64(uint32(p.count)*0x9E3779B1)/(1<<32)
	return min(max(int(max(least, limit*stagger)), minPending), maxPending)
}

// extend gives p, whose last batch is full, another.
func (t *tree[K]) extend(p *page[K]) {
	t.bytes -= p.pendingBytes()
	if len(p.pending) > 0 {
		p.batches, p.batched = append(p.batches, p.pending), p.batched+len(p.pending)
	}
	if last := len(t.spares) - 1; last >= 0 && p.pendingLimit() >= 8*maxBatch {
		p.pending = t.spares[last]
		t.spares = slices.Delete(t.spares, last, last+1)
	} else {
		p.pending = slices.Grow([]K(nil), min(max(p.batched/2, minBatch), maxBatch))
	}
	t.bytes += p.pendingBytes()
}

// keepSpares keeps a few flushed batches for other pages. Garbage would double the process's
// memory, and first touching that costs more than sorting the keys.
func (t *tree[K]) keepSpares(batches [][]K) {
	for _, batch := range batches {
		if cap(batch) == maxBatch && len(t.spares) < 2*(len(t.pages)-1) {
			t.spares = append(t.spares, batch[:0])
		}
	}
}

func (t *tree[K]) spareBytes() int {
	var k K
	return capBytes(t.spares) + len(t.spares)*maxBatch*int(unsafe.Sizeof(k))
}

func (p *page[K]) pendingBytes() int {
	var k K
	return capBytes(p.pending) + capBytes(p.batches) + p.batched*int(unsafe.Sizeof(k))
}

// takePending empties p's batches, and returns their keys, sorted, in w's memory.
func (p *page[K]) takePending(w *workspace[K]) []K {
	keys, n := w.taken[:0], p.batched+len(p.pending)
	if n > cachedKeys {
		keys = slices.Grow(keys, n)[:n]
		w.sortInto(keys, append(p.batches, p.pending))
	} else {
		for _, batch := range p.batches {
			keys = append(keys, batch...)
		}
		keys = append(keys, p.pending...)
		w.sort(keys)
	}
	w.taken, p.pending, p.batches, p.batched = keys, nil, nil, 0
	return keys
}

// cachedKeys is about the most that workspace.sort handles within the L1 cache.
const cachedKeys = 2048

// sortInto fills dst with the batches' keys, sorted. It first deals them into few enough
// piles that the end of each stays cached.
func (w *workspace[K]) sortInto(dst []K, batches [][]K) {
	lo, hi := uint64(math.MaxUint64), uint64(0)
	for _, batch := range batches {
		for _, k := range batch {
			lo, hi = min(lo, k[0]), max(hi, k[0])
		}
	}
	var ends [256]uint32
	shift := uint(max(0, bits.Len64(hi-lo)-8)) & 63
	for _, batch := range batches {
		for _, k := range batch {
			ends[uint8((k[0]-lo)>>shift)]++
		}
	}
	var sum uint32
	for i, n := range ends {
		ends[i], sum = sum, sum+n
	}
	for _, batch := range batches {
		deal(dst, batch, &ends, lo, shift)
	}
	var start uint32
	for _, end := range ends {
		w.sort(dst[start:end])
		start = end
	}
}

func deal[K block.Key](dst, keys []K, next *[256]uint32, lo uint64, shift uint) {
	for _, k := range keys {
		pile := uint8((k[0] - lo) >> (shift & 63))
		at := next[pile]
		dst[at], next[pile] = k, at+1
	}
}
