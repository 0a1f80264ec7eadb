package keyset

import (
	"math"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// Merge adds the keys of other, in amortized time proportional to their number.
func (s *Set[K]) Merge(other *Set[K]) {
	if s == other {
		return
	}
	t := other.settled()
	if t == nil {
		for _, k := range other.small {
			s.Add(k)
		}
		return
	}
	if s.tree == nil { // copying blocks is quicker than adding their keys
		own := s.small
		s.small, s.tree = nil, newTree[K]()
		for _, p := range t.pages {
			for _, b := range p.blocks {
				s.tree.appendBlock(b)
			}
		}
		for _, k := range own {
			s.tree.add(k)
		}
		return
	}
	for keys := range other.Range(0, math.MaxUint64) {
		s.tree.addAscending(keys)
	}
}

// Intersect keeps the keys that are also in other.
func (s *Set[K]) Intersect(other *Set[K]) {
	if s.Count() <= other.Count() {
		s.become(filter(s, other, true))
	} else {
		s.become(filter(other, s, true))
	}
}

// Subtract removes the keys that are in other.
func (s *Set[K]) Subtract(other *Set[K]) { s.become(filter(s, other, false)) }

func (s *Set[K]) become(other *Set[K]) { s.small, s.tree = other.small, other.tree }

// filter returns the keys of from whose presence in other is as wanted.
func filter[K block.Key](from, other *Set[K], want bool) *Set[K] {
	var result Loader[K]
	c := cursor[K]{tree: other.settled(), keys: other.small}
	var kept []K
	for keys := range from.Range(0, math.MaxUint64) {
		kept = kept[:0]
		for _, k := range keys {
			if c.contains(k) == want {
				kept = append(kept, k)
			}
		}
		result.Append(kept)
	}
	return result.Finish()
}

// A cursor answers membership for ascending keys, and decodes only blocks that they hit.
type cursor[K block.Key] struct {
	tree    *tree[K] // nil once no block is left to load
	next    K        // the first key of the block after the loaded one
	keys    []K      // what is left of the loaded block
	decoded []K
}

func (c *cursor[K]) contains(k K) bool {
	if c.tree != nil && !block.Less(k, c.next) {
		c.load(k)
	}
	for len(c.keys) > 0 && block.Less(c.keys[0], k) {
		c.keys = c.keys[1:]
	}
	return len(c.keys) > 0 && c.keys[0] == k
}

func (c *cursor[K]) load(k K) {
	t := c.tree
	at := t.route(k)
	p := t.pages[at]
	i := p.find(k)
	c.decoded = p.blocks[i].Decode(c.decoded[:0])
	c.keys = c.decoded[block.Search(c.decoded, k):]
	switch {
	case i+1 < len(p.blocks):
		c.next = p.blocks[i+1].First()
	case at+1 < len(t.pages):
		c.next = t.floors[at+1]
	default:
		c.tree = nil
	}
}
