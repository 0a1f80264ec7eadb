package keyset

import (
	"io"
	"slices"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A Reader is [Set.Range] for a caller that pulls. The set must not change meanwhile.
type Reader[K block.Key] struct {
	lo, hi uint64
	small  []K
	blocks []block.Block[K]
	pages  []*page[K] // after the one that blocks are from
}

// NewReader returns a Reader of the keys with heads from lo to hi inclusive.
func (s *Set[K]) NewReader(lo, hi uint64) *Reader[K] {
	r := &Reader[K]{lo: lo, hi: hi, small: s.small}
	if t := s.settled(); t != nil {
		var from K
		from[0] = lo
		at := t.route(from)
		r.blocks, r.pages = t.pages[at].blocks[t.pages[at].find(from):], t.pages[at+1:]
	}
	return r
}

// Append appends the next block's share of the keys, which may be none, or returns io.EOF.
func (r *Reader[K]) Append(dst []K) ([]K, error) {
	for len(r.blocks) == 0 && len(r.pages) > 0 {
		r.blocks, r.pages = r.pages[0].blocks, r.pages[1:]
	}
	start := len(dst)
	switch {
	case len(r.small) > 0:
		dst, r.small = append(dst, r.small...), nil
	case len(r.blocks) == 0 || r.blocks[0].Head > r.hi:
		return dst, io.EOF
	default:
		dst, r.blocks = r.blocks[0].Decode(dst), r.blocks[1:]
	}
	return block.Clip(dst, start, r.lo, r.hi), nil
}

// Bounds returns the least and the greatest head, or zeros for an empty set.
func (s *Set[K]) Bounds() (first, last uint64) {
	if s.Count() == 0 {
		return 0, 0
	}
	t := s.settled()
	if t == nil {
		return s.small[0][0], s.small[len(s.small)-1][0]
	}
	blocks := t.pages[len(t.pages)-1].blocks
	keys := blocks[len(blocks)-1].Decode(nil)
	return t.pages[0].blocks[0].Head, keys[len(keys)-1][0]
}

// A Loader makes a Set of ascending keys, with no sorting. The zero value is ready.
type Loader[K block.Key] struct {
	set  Set[K]
	keys []K // not yet in a block
	body []byte
}

// Append adds keys, which must ascend strictly from those of earlier calls.
func (l *Loader[K]) Append(keys []K) {
	l.keys = append(l.keys, keys...)
	l.drain(true)
}

// Finish returns the set.
func (l *Loader[K]) Finish() *Set[K] {
	l.drain(false)
	return &Set[K]{small: l.set.small, tree: l.set.tree}
}

func (l *Loader[K]) drain(more bool) {
	rest := l.keys
	for n := block.Cut(rest, more); n > 0; n = block.Cut(rest, more) {
		l.body = block.Append(l.body[:0], rest[:n])
		l.set.AppendBlock(block.Block[K]{Head: rest[0][0], Body: l.body})
		rest = rest[n:]
	}
	l.keys = slices.Delete(l.keys, 0, len(l.keys)-len(rest))
}

// Sort sorts keys, in about linear time.
func Sort[K block.Key](keys []K) {
	w := getWorkspace[K]()
	defer w.release()
	w.sort(keys)
}
