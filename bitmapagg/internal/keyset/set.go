// Package keyset keeps a set of keys in memory, nearly as small as when stored.
//
// A small set is one sorted array. A large one is a two-level tree: pages of compressed
// blocks. Each page collects new keys unsorted, and merges them into its blocks when they
// take about as much memory, sooner if many are repeats, or when somebody reads, so that an
// add touches only cached memory. Blocks and pages split by size, never by the keys' bits,
// so no choice of keys can overload one.
package keyset

import (
	"iter"
	"slices"
	"sync"
	"unsafe"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// smallKeys is the most that a set keeps as a plain array.
const smallKeys = 128

// A Set is a set of keys; the zero value is empty. Methods that leave its members alone
// may run concurrently with each other.
type Set[K block.Key] struct {
	settling sync.Mutex // readers merge the pending keys
	small    []K        // ascending; nil once there is a tree
	tree     *tree[K]
}

// Add inserts k.
func (s *Set[K]) Add(k K) {
	if s.tree == nil {
		i := block.Search(s.small, k)
		if i < len(s.small) && s.small[i] == k {
			return
		}
		if n := len(s.small); n < smallKeys {
			if n == cap(s.small) { // append would double it
				s.small = append(slices.Grow([]K(nil), n+2+n/4), s.small...)
			}
			s.small = slices.Insert(s.small, i, k)
			return
		}
		s.plant()
	}
	s.tree.add(k)
}

// plant moves the keys of a small set to a tree.
func (s *Set[K]) plant() {
	s.tree = newTree[K]()
	for _, k := range s.small {
		s.tree.add(k)
	}
	s.small = nil
	s.tree.settle()
}

// AppendBlock adds a copy of a valid block whose keys are greater than all in s.
func (s *Set[K]) AppendBlock(b block.Block[K]) {
	if s.tree == nil {
		if len(s.small)+b.Len() <= smallKeys {
			s.small = b.Decode(s.small)
			return
		}
		s.plant()
	}
	s.tree.settle()
	s.tree.appendBlock(b)
}

// settled returns the tree, if there is one, with no keys pending.
func (s *Set[K]) settled() *tree[K] {
	if s.tree != nil {
		s.settling.Lock()
		defer s.settling.Unlock()
		s.tree.settle()
	}
	return s.tree
}

// Count returns the number of keys.
func (s *Set[K]) Count() uint64 {
	if t := s.settled(); t != nil {
		return t.count
	}
	return uint64(len(s.small))
}

// Contains reports whether k is in s.
func (s *Set[K]) Contains(k K) bool {
	t := s.settled()
	if t == nil {
		return block.Has(s.small, k)
	}
	p := t.pages[t.route(k)]
	if len(p.blocks) == 0 {
		return false
	}
	w := getWorkspace[K]()
	defer w.release()
	return p.blocks[p.find(k)].Contains(k, &w.decoded)
}

// MemoryBytes returns the heap that s holds, in constant time.
func (s *Set[K]) MemoryBytes() int {
	size := int(unsafe.Sizeof(*s)) + capBytes(s.small)
	if s.tree != nil {
		s.settling.Lock()
		defer s.settling.Unlock()
		size += s.tree.memoryBytes()
	}
	return size
}

// Range yields the keys with heads from lo to hi inclusive, ascending, in batches that
// are read-only, not empty, and valid until the next.
func (s *Set[K]) Range(lo, hi uint64) iter.Seq[[]K] {
	return func(yield func([]K) bool) {
		var from, past K
		from[0], past[0] = lo, hi+1
		emit := func(keys []K) bool {
			keys = keys[block.Search(keys, from):]
			if past[0] != 0 {
				keys = keys[:block.Search(keys, past)]
			}
			return len(keys) == 0 || yield(keys)
		}
		t := s.settled()
		if t == nil {
			emit(s.small)
			return
		}
		w := getWorkspace[K]()
		defer w.release()
		for _, p := range t.pages[t.route(from):] {
			for _, b := range p.blocks[p.find(from):] {
				if b.Head > hi {
					return
				}
				if w.decoded = b.Decode(w.decoded[:0]); !emit(w.decoded) {
					return
				}
			}
		}
	}
}

func capBytes[T any](s []T) int {
	var elem T
	return cap(s) * int(unsafe.Sizeof(elem))
}
