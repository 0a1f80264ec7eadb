package keyset

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

const (
	// pageBlocks keeps a flush short, and the pages few enough for their batches' ends to stay cached.
	pageBlocks = 1024
	inboxKeys  = 32
)

type tree[K block.Key] struct {
	floors []K // floors[i] is the least key that belongs in pages[i]; floors[0] is zero
	pages  []*page[K]
	guide  guide      // stale after a split, until the next delivery
	inbox  []K        // keys on their way to a page; nil until there are two pages
	dirty  []*page[K] // includes every page with pending keys
	spares [][]K      // empty batches of maxBatch keys
	count  uint64     // of keys in blocks
	bytes  int        // of everything that the pages refer to
}

func newTree[K block.Key]() *tree[K] {
	return &tree[K]{floors: make([]K, 1), pages: []*page[K]{{}}}
}

func (t *tree[K]) memoryBytes() int {
	return int(unsafe.Sizeof(*t)) + capBytes(t.floors) + capBytes(t.pages) + capBytes(t.dirty) + capBytes(t.inbox) +
		capBytes(t.guide.starts) + len(t.pages)*int(unsafe.Sizeof(page[K]{})) + t.spareBytes() + t.bytes
}

// atLeast is all ones if k >= floor and else 0. It does not branch on keys, which are random.
func atLeast[K block.Key](k, floor K) int {
	var less uint64
	if len(k) == 2 {
		_, less = bits.Sub64(k[len(k)-1], floor[len(k)-1], 0)
	}
	_, less = bits.Sub64(k[0], floor[0], less)
	return int(less) - 1
}

// route returns the index of k's page.
func (t *tree[K]) route(k K) int {
	at := 0
	for n := len(t.floors); n > 1; n -= n >> 1 {
		at += n >> 1 & atLeast(k, t.floors[at+n>>1])
	}
	return at
}

func (t *tree[K]) add(k K) {
	if len(t.pages) == 1 {
		t.put(t.pages[0], k)
		return
	}
	if t.inbox = append(t.inbox, k); len(t.inbox) == inboxKeys {
		t.deliver()
	}
}

// deliver routes the inbox's keys in step, so that their loads overlap.
func (t *tree[K]) deliver() {
	var routes [inboxKeys]int
	keys, floors := t.inbox, t.floors
	at := routes[:len(keys)]
	if t.guide.pages != len(floors) {
		t.guide = newGuide(floors)
	}
	starts, shift := t.guide.starts, t.guide.shift&63
	for i, k := range keys {
		at[i] = int(starts[k[0]>>shift])
	}
	for n := t.guide.reach; n > 1; n -= n >> 1 {
		for i, k := range keys {
			at[i] += n >> 1 & atLeast(k, floors[at[i]+n>>1])
		}
	}
	for i, k := range keys {
		if len(t.floors) != len(floors) { // a page has split since
			at[i] = t.route(k)
		}
		if p := t.pages[at[i]]; len(p.pending) < cap(p.pending) { // put is too long to be inlined
			p.pending = append(p.pending, k)
		} else {
			t.put(p, k)
		}
	}
	t.inbox = keys[:0]
}

// put makes k pending in its page p.
func (t *tree[K]) put(p *page[K], k K) {
	if len(p.pending) == cap(p.pending) {
		p = t.makeRoom(p, k)
	}
	p.pending = append(p.pending, k)
}

// addAscending is add for each key, with one search for many keys.
func (t *tree[K]) addAscending(keys []K) {
	for len(keys) > 0 {
		t.put(t.pages[t.route(keys[0])], keys[0])
		at := t.route(keys[0])
		keys = keys[1:]
		p := t.pages[at]
		n := min(len(keys), cap(p.pending)-len(p.pending))
		if at+1 < len(t.floors) {
			n = block.Search(keys[:n], t.floors[at+1])
		}
		p.pending, keys = append(p.pending, keys[:n]...), keys[n:]
	}
}

// makeRoom is called when k's page p has no space for a pending key. It returns k's page,
// which a split may have changed.
func (t *tree[K]) makeRoom(p *page[K], k K) *page[K] {
	if p.batched+len(p.pending) >= p.pendingLimit() {
		t.flush(p)
		p = t.pages[t.route(k)]
	}
	t.extend(p)
	if !p.listed {
		p.listed, t.dirty = true, append(t.dirty, p)
	}
	return p
}

// settle leaves no key pending. It writes nothing if none is.
func (t *tree[K]) settle() {
	if len(t.inbox) > 0 {
		t.deliver()
	}
	if len(t.dirty) == 0 {
		return
	}
	for _, p := range t.dirty {
		t.flush(p)
		p.listed = false
	}
	t.dirty, t.spares = t.dirty[:0], nil
}

func (t *tree[K]) flush(p *page[K]) {
	if len(p.pending) == 0 {
		return
	}
	t.bytes -= p.pendingBytes() + capBytes(p.blocks)
	t.keepSpares(p.batches)
	added, grown := p.absorb()
	t.count += uint64(added)
	t.bytes += grown + capBytes(p.blocks)
	t.split(p)
}

func (t *tree[K]) appendBlock(b block.Block[K]) {
	p := t.pages[len(t.pages)-1]
	b.Body = slices.Clone(b.Body)
	t.bytes -= capBytes(p.blocks)
	p.blocks = append(p.blocks, b)
	t.bytes += capBytes(p.blocks) + cap(b.Body)
	p.count, p.body = p.count+b.Len(), p.body+cap(b.Body)
	t.count += uint64(b.Len())
	t.split(p)
}

// split halves p, which has no pending keys, until no part has too many blocks.
func (t *tree[K]) split(p *page[K]) {
	if len(p.blocks) <= pageBlocks {
		return
	}
	half := len(p.blocks) / 2
	upper := &page[K]{blocks: slices.Clone(p.blocks[half:]), body: bodyBytes(p.blocks[half:]), news: p.news}
	for _, b := range upper.blocks {
		upper.count += b.Len()
	}
	t.bytes -= capBytes(p.blocks)
	p.blocks, p.count, p.body = slices.Clone(p.blocks[:half]), p.count-upper.count, p.body-upper.body
	t.bytes += capBytes(p.blocks) + capBytes(upper.blocks)

	floor := upper.blocks[0].First()
	at := t.route(floor) + 1
	t.floors = slices.Insert(t.floors, at, floor)
	t.pages = slices.Insert(t.pages, at, upper)
	t.split(p)
	t.split(upper)
}
