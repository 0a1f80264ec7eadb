// Package idset remembers event ids, as a few ranges for each run.
package idset

import (
	"slices"
	"sort"
	"strings"
)

const (
	blockWords = 16
	blockIDs   = blockWords * 64
	allBits    = ^uint64(0)
)

// block has a bit for each of blockIDs consecutive event numbers.
type block [blockWords]uint64

// span is the blocks from first up to, and without, end.
type span struct{ first, end uint64 }

// seenRun is the event numbers seen of one run. Whole blocks merge into ranges.
// The others stay bitmaps: while one partition lags, ranges of single numbers
// would run into millions, and each late id would shift them all.
type seenRun struct {
	whole   []span // ascending, and not touching
	partial map[uint64]*block
}

// Set holds event ids, as wire.SplitEventID gives them. Set{} is empty.
type Set map[string]*seenRun

// Add reports whether the id is new.
func (s Set) Add(run string, n uint64) bool {
	r := s[run]
	if r == nil {
		r = &seenRun{partial: map[uint64]*block{}}
		s[strings.Clone(run)] = r // run is part of a whole record
	}
	index := n / blockIDs
	b := r.partial[index]
	if b == nil {
		if i := r.after(index); i > 0 && index < r.whole[i-1].end {
			return false
		}
		b = new(block)
		r.partial[index] = b
	}
	word, bit := &b[n%blockIDs/64], uint64(1)<<(n%64)
	if *word&bit != 0 {
		return false
	}
	if *word |= bit; *word == allBits && !slices.ContainsFunc(b[:], func(w uint64) bool { return w != allBits }) {
		delete(r.partial, index)
		r.addWhole(index)
	}
	return true
}

// after returns the place of the first span that starts beyond the block.
func (r *seenRun) after(index uint64) int {
	return sort.Search(len(r.whole), func(i int) bool { return r.whole[i].first > index })
}

func (r *seenRun) addWhole(index uint64) {
	i := r.after(index)
	joinsLeft := i > 0 && r.whole[i-1].end == index
	joinsRight := i < len(r.whole) && r.whole[i].first == index+1
	switch {
	case joinsLeft && joinsRight:
		r.whole[i-1].end = r.whole[i].end
		r.whole = slices.Delete(r.whole, i, i+1)
	case joinsLeft:
		r.whole[i-1].end++
	case joinsRight:
		r.whole[i].first--
	default:
		r.whole = slices.Insert(r.whole, i, span{index, index + 1})
	}
}
