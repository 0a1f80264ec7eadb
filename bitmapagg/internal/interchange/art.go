package interchange

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// Java's Roaring64Bitmap stores a radix tree, whose leaves each give the top 48 bits of
// some values and the slot of their container; then arrays of slots; then a trailer.

const (
	artLeaf = 4

	kindRuns   = 0
	kindBitmap = 1
	kindArray  = 2

	containerValues = 1 << 16
)

// artBodyBytes is indexed by the type of an inner node. The leaves repeat what these say.
var artBodyBytes = [artLeaf]int{4, 16, 256, 32}

type leaf struct{ base, slot uint64 }

func (r *reader) art() error {
	switch tag, err := r.number(1); {
	case err != nil || tag == 0:
		return err
	case tag > 1:
		return fmt.Errorf("its first byte is %d, not 0 or 1", tag)
	}
	leaves, err := r.tree()
	if err != nil {
		return err
	}
	slices.SortFunc(leaves, func(a, b leaf) int { return cmp.Compare(a.slot, b.slot) })
	arrays, err := r.number(4)
	if err != nil {
		return err
	}
	for array := range arrays {
		header, err := r.number(5) // a flag that Java ignores, then the number of slots
		if err != nil {
			return err
		}
		for slot := range header >> 8 {
			if leaves, err = r.slot(array<<32|slot, leaves); err != nil {
				return err
			}
		}
	}
	if len(leaves) > 0 {
		return errors.New("a leaf has no container of its own")
	}
	_, err = r.next(16)
	return err
}

// tree reads nodes in pre-order, so it need only count those that are still due.
func (r *reader) tree() (leaves []leaf, _ error) {
	count, err := r.number(8)
	if err != nil {
		return nil, err
	}
	for due := uint64(1); due > 0; due-- {
		header, err := r.number(4)
		if err != nil {
			return nil, err
		}
		kind, children, prefix := uint8(header), header>>8&0xFFFF, int(header>>24)
		if kind > artLeaf || children > 256 || prefix > 6 {
			return nil, errors.New("a node's type or size is out of range")
		}
		if kind < artLeaf {
			due += children
			if _, err := r.next(prefix + artBodyBytes[kind]); err != nil {
				return nil, err
			}
			continue
		}
		b, err := r.next(prefix + 14)
		if err != nil {
			return nil, err
		}
		l := leaf{binary.BigEndian.Uint64(b[prefix:]) &^ 0xFFFF, binary.LittleEndian.Uint64(b[prefix+6:])}
		if len(leaves) > 0 && l.base <= leaves[len(leaves)-1].base {
			return nil, errors.New("its leaves do not ascend")
		}
		leaves = append(leaves, l)
	}
	if uint64(len(leaves)) != count {
		return nil, fmt.Errorf("it has %d leaves and declares %d", len(leaves), count)
	}
	return leaves, nil
}

// slot reads one slot, and returns the leaves that still lack their containers.
func (r *reader) slot(index uint64, leaves []leaf) ([]leaf, error) {
	switch present, err := r.number(1); {
	case err != nil || present == 0:
		return leaves, err
	case present > 1:
		return nil, fmt.Errorf("a slot starts with %d, not 0 or 1", present)
	}
	header, err := r.number(5)
	if err != nil {
		return nil, err
	}
	kind, count := uint8(header), header>>8
	data, err := r.payload(kind, count)
	if err != nil || len(leaves) == 0 || leaves[0].slot != index {
		return leaves, err // Java too ignores a container that no leaf has
	}
	if err := r.admit(count); err != nil {
		return nil, err
	}
	return leaves[1:], r.container(leaves[0].base, kind, count, data)
}

func (r *reader) payload(kind uint8, count uint64) ([]byte, error) {
	switch {
	case kind > kindArray || count > containerValues:
		return nil, errors.New("a container's kind or cardinality is out of range")
	case kind == kindArray:
		return r.next(2 * int(count))
	case kind == kindBitmap:
		return r.next(containerValues / 8)
	}
	runs, err := r.number(2)
	if err != nil {
		return nil, err
	}
	return r.next(4 * int(runs))
}

var errContainerOrder = errors.New("a container's values do not ascend within 16 bits")

func (r *reader) container(base uint64, kind uint8, count uint64, data []byte) error {
	var found, least uint64
	switch kind {
	case kindBitmap:
		for at := 0; at < len(data); at += 8 {
			for w := binary.LittleEndian.Uint64(data[at:]); w != 0; w &= w - 1 {
				r.add(base + uint64(8*at+bits.TrailingZeros64(w)))
				found++
			}
		}
	case kindArray:
		for ; len(data) > 0; data = data[2:] {
			v := uint64(binary.LittleEndian.Uint16(data))
			if v < least {
				return errContainerOrder
			}
			r.add(base + v)
			found, least = found+1, v+1
		}
	case kindRuns:
		for ; len(data) > 0; data = data[4:] {
			first := uint64(binary.LittleEndian.Uint16(data))
			last := first + uint64(binary.LittleEndian.Uint16(data[2:]))
			if first < least || last >= containerValues {
				return errContainerOrder
			}
			r.runs = append(r.runs, run{base + first, base + last})
			found, least = found+last-first+1, last+1
		}
	}
	if found != count {
		return fmt.Errorf("a container has %d values and declares %d", found, count)
	}
	return nil
}
