package stream

import (
	"io"
	"math/bits"
	"slices"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
)

const (
	// windowKeys keeps a window and its sorting within the L2 cache.
	windowKeys = 8 << 10
	// minShare keeps the work for each input small beside the work for its keys.
	minShare = 96
	// slotsPerKey sizes the table of recent keys.
	slotsPerKey = 2
)

// Union is the keys in any of the nodes, of which there is at least one.
func Union[K block.Key](nodes []Node[K]) Node[K] {
	return combine(nodes, func(cursors []cursor[K]) cursor[K] {
		u := &union[K]{inputs: make([]input[K], len(cursors)), repeats: true}
		for i, c := range cursors {
			u.inputs[i].source = c
		}
		return u
	})
}

// An input is a cursor with keys read ahead.
type input[K block.Key] struct {
	source cursor[K] // nil once it has ended
	keys   []K       // the unused end of buf
	buf    []K
}

// fill reads until there are n keys or no more.
func (in *input[K]) fill(n int) (err error) {
	if len(in.keys) >= n || in.source == nil {
		return nil
	}
	in.buf = append(in.buf[:0], in.keys...)
	for len(in.buf) < n && err == nil {
		in.buf, err = in.source.Append(in.buf)
	}
	if in.keys = in.buf; err == io.EOF {
		in.source, err = nil, nil
	}
	return err
}

// A union takes from all inputs their keys up to a bound, a window, and sorts those. Unlike
// a heap's, its cost for a key does not grow with the number of inputs.
type union[K block.Key] struct {
	inputs  []input[K]
	parts   [][]K
	recent  []K  // a lossy hash table that spares most repeats the sorting
	repeats bool // the last window had enough of them for recent to pay
}

func (u *union[K]) Append(dst []K) ([]K, error) {
	total, err := u.cutWindow()
	switch {
	case err != nil:
		return dst, err
	case total == 0:
		return dst, io.EOF
	case len(u.parts) == 1:
		return append(dst, u.parts[0]...), nil
	}
	if u.repeats && len(u.recent) < slotsPerKey*total {
		u.recent = make([]K, 1<<bits.Len(uint(slotsPerKey*total)))
		u.recent[0][0] = 1 // slot 0 is the zero key's, which has not been seen
	}
	dst = slices.Grow(dst, total)
	window, n := dst[len(dst):len(dst)+total], 0
	for _, part := range u.parts {
		if u.repeats {
			n += copyUnseen(window[n:], part, u.recent)
		} else {
			n += copy(window[n:], part)
		}
	}
	keyset.Sort(window[:n])
	n = compact(window[:n])
	u.repeats = n < total-total/8
	return dst[:len(dst)+n], nil
}

// cutWindow sets parts to the next keys of each input that has any up to the bound. The
// bound is the least that gives one input its full share, so no input has more.
func (u *union[K]) cutWindow() (total int, err error) {
	share := max(minShare, windowKeys/max(1, len(u.inputs)))
	var bound K
	bound[0], bound[len(bound)-1] = 1<<64-1, 1<<64-1
	for i := range u.inputs {
		in := &u.inputs[i]
		if err := in.fill(share); err != nil {
			return 0, err
		}
		if len(in.keys) >= share && block.Less(in.keys[share-1], bound) {
			bound = in.keys[share-1]
		}
	}
	u.inputs = slices.DeleteFunc(u.inputs, func(in input[K]) bool { return len(in.keys) == 0 })
	u.parts = u.parts[:0]
	for i := range u.inputs {
		in := &u.inputs[i]
		if block.Less(bound, in.keys[0]) {
			continue
		}
		n := block.Search(in.keys[:min(share, len(in.keys))], bound)
		if n < len(in.keys) && in.keys[n] == bound {
			n++
		}
		u.parts, in.keys, total = append(u.parts, in.keys[:n]), in.keys[n:], total+n
	}
	return total, nil
}

// The loops below do not branch on keys, whose repeats cannot be predicted.

// copyUnseen copies the keys that are not in recent, and returns their number. The table
// needs no clearing, since no key is in two windows.
func copyUnseen[K block.Key](dst, keys, recent []K) (n int) {
	const golden = 0x9E3779B97F4A7C15
	shift := uint(bits.LeadingZeros64(uint64(len(recent)-1))) & 63
	for _, k := range keys {
		slot := &recent[k[0]*golden>>shift]
		dst[n] = k
		n += differ(*slot, k)
		*slot = k
	}
	return n
}

// compact moves the distinct ones of the sorted keys to the front, and returns their number.
func compact[K block.Key](keys []K) int {
	n, previous := 1, keys[0]
	for _, k := range keys[1:] {
		keys[n] = k
		n += differ(previous, k)
		previous = k
	}
	return n
}

// differ is 0 if a == b and else 1.
func differ[K block.Key](a, b K) int {
	x := (a[0] ^ b[0]) | (a[len(a)-1] ^ b[len(b)-1])
	return int((x | -x) >> 63)
}
