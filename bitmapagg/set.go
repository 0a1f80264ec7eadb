// Package bitmapagg counts distinct ids exactly, in about five bytes an id for large sets.
//
// A [Set] holds ids of one [IDType]. Its stored form, a partial, can be merged with any
// other of the same type, in any order and any number of times, so daily sets give monthly
// counts. docs/formats/partial.md describes the bytes.
//
// Sets need not fit in memory. [OpenFile] leaves a partial on disk; [Union], [Intersection],
// [Difference] and [Slice] make expressions of such sources; [Count], [Write] and [Load]
// stream them on all cores. A [Builder] collects ids within a memory budget, and
// [ReadRoaring] and [WriteRoaring] exchange them with other programs.
package bitmapagg

import (
	"fmt"
	"unsafe"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
)

// A Set is a set of ids in memory. Get one from [New] or [Read].
//
// Any number of goroutines may read a Set, or pass it as the other operand, while none
// changes it. Adds are batched internally and the next read completes them, so adding many
// ids and then reading is much quicker than alternating.
type Set struct {
	typ    IDType
	narrow *keyset.Set[block.Narrow] // for Hash64 and Integer
	wide   *keyset.Set[block.Wide]   // for UUID
}

// New returns an empty set. It panics unless t is [Hash64], [UUID] or [Integer].
func New(t IDType) *Set {
	switch t {
	case Hash64, Integer:
		return &Set{typ: t, narrow: new(keyset.Set[block.Narrow])}
	case UUID:
		return &Set{typ: t, wide: new(keyset.Set[block.Wide])}
	}
	panic(fmt.Sprintf("bitmapagg.New: unknown id type %d", uint8(t)))
}

// Type returns the type of the set's ids.
func (s *Set) Type() IDType { return s.typ }

// Add adds an id, exactly as written: spaces are not trimmed. An id that is empty or not
// of the set's type is an error.
func (s *Set) Add(id string) error {
	k, err := textKey(s.typ, id)
	switch {
	case err != nil:
		return err
	case s.typ == UUID:
		s.wide.Add(k)
	default:
		s.narrow.Add(block.Narrow{k[0]})
	}
	return nil
}

// AddBytes is [Set.Add] for text in a byte slice, which it neither copies nor keeps.
func (s *Set) AddBytes(id []byte) error {
	return s.Add(unsafe.String(unsafe.SliceData(id), len(id)))
}

// Contains reports whether id is in the set. It refuses the ids that [Set.Add] does.
func (s *Set) Contains(id string) (bool, error) {
	k, err := textKey(s.typ, id)
	switch {
	case err != nil:
		return false, err
	case s.typ == UUID:
		return s.wide.Contains(k), nil
	}
	return s.narrow.Contains(block.Narrow{k[0]}), nil
}

// Count returns the number of distinct ids.
func (s *Set) Count() uint64 {
	if s.typ == UUID {
		return s.wide.Count()
	}
	return s.narrow.Count()
}

// MemoryBytes estimates, in constant time, the heap that the set holds. It can fall after
// a read, which completes batched adds.
func (s *Set) MemoryBytes() int {
	if s.typ == UUID {
		return int(unsafe.Sizeof(*s)) + s.wide.MemoryBytes()
	}
	return int(unsafe.Sizeof(*s)) + s.narrow.MemoryBytes()
}

// Clone returns a copy that shares no memory with s.
func (s *Set) Clone() *Set {
	c := New(s.typ)
	_ = c.Merge(s) // the types match
	return c
}

// Merge adds the ids of other, in amortized time proportional to their number. The sets
// share no memory afterwards. Sets of different types are an error.
func (s *Set) Merge(other *Set) error {
	switch {
	case s.typ != other.typ:
		return mismatch("merge", s.typ, other.typ)
	case s.typ == UUID:
		s.wide.Merge(other.wide)
	default:
		s.narrow.Merge(other.narrow)
	}
	return nil
}

// Intersect keeps only the ids that are also in other. Sets of different types are an error.
func (s *Set) Intersect(other *Set) error {
	switch {
	case s.typ != other.typ:
		return mismatch("intersect", s.typ, other.typ)
	case s.typ == UUID:
		s.wide.Intersect(other.wide)
	default:
		s.narrow.Intersect(other.narrow)
	}
	return nil
}

// Subtract removes the ids that are in other. Sets of different types are an error.
func (s *Set) Subtract(other *Set) error {
	switch {
	case s.typ != other.typ:
		return mismatch("subtract", s.typ, other.typ)
	case s.typ == UUID:
		s.wide.Subtract(other.wide)
	default:
		s.narrow.Subtract(other.narrow)
	}
	return nil
}

func mismatch(verb string, a, b IDType) error {
	return fmt.Errorf("cannot %s sets of different id types: %s and %s", verb, a, b)
}
