package bitmapagg

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// AddAll adds every valid id. If any is invalid, the error is that of the first, with its
// index and the number of invalid ids.
func (s *Set) AddAll(ids []string) error {
	var first error
	invalid := 0
	for i, id := range ids {
		if err := s.Add(id); err != nil {
			if invalid++; first == nil {
				first = fmt.Errorf("ids[%d]: %w", i, err)
			}
		}
	}
	if invalid > 1 {
		return fmt.Errorf("%d ids are invalid; %w", invalid, first)
	}
	return first
}

// AddHashes adds, to a [Hash64] set, ids that are hashed already: xxHash64 of their text,
// with seed 42. Spark's xxhash64 of a string column is that, but it gives 42 for NULL and
// hashes a BIGINT's bytes, not its digits.
func (s *Set) AddHashes(hashes ...uint64) error {
	if err := s.require(Hash64); err != nil {
		return err
	}
	for _, h := range hashes {
		s.narrow.Add(block.Narrow{h})
	}
	return nil
}

// AddIntegers adds ids to an [Integer] set. Pass a signed id as uint64(id).
func (s *Set) AddIntegers(ids ...uint64) error {
	if err := s.require(Integer); err != nil {
		return err
	}
	for _, id := range ids {
		s.narrow.Add(block.Narrow{integerKey(id)})
	}
	return nil
}

// AddUUIDs adds ids, with their bytes in the order of their text, to a [UUID] set.
func (s *Set) AddUUIDs(ids ...[16]byte) error {
	if err := s.require(UUID); err != nil {
		return err
	}
	for _, id := range ids {
		s.wide.Add(uuidKey(binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:])))
	}
	return nil
}

// Hashes returns the hashes in a [Hash64] set, ascending. The set must not change during
// the loop.
func (s *Set) Hashes() (iter.Seq[uint64], error) {
	if err := s.require(Hash64); err != nil {
		return nil, err
	}
	return each(s.narrow.Range(0, math.MaxUint64), func(k block.Narrow) uint64 { return k[0] }), nil
}

// Integers returns the ids in an [Integer] set, in chunk order, which is not numeric. A
// negative id comes as uint64(id). The set must not change during the loop.
func (s *Set) Integers() (iter.Seq[uint64], error) {
	if err := s.require(Integer); err != nil {
		return nil, err
	}
	return each(s.narrow.Range(0, math.MaxUint64), func(k block.Narrow) uint64 { return keyInteger(k[0]) }), nil
}

// UUIDs returns the ids in a [UUID] set, in chunk order. The set must not change during
// the loop.
func (s *Set) UUIDs() (iter.Seq[[16]byte], error) {
	if err := s.require(UUID); err != nil {
		return nil, err
	}
	return each(s.wide.Range(0, math.MaxUint64), func(k block.Wide) (id [16]byte) {
		hi, lo := keyUUID(k)
		binary.BigEndian.PutUint64(id[:8], hi)
		binary.BigEndian.PutUint64(id[8:], lo)
		return id
	}), nil
}

func each[K block.Key, ID any](batches iter.Seq[[]K], id func(K) ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for keys := range batches {
			for _, k := range keys {
				if !yield(id(k)) {
					return
				}
			}
		}
	}
}

func (s *Set) require(t IDType) error {
	if s.typ != t {
		return fmt.Errorf("the set holds %s ids, not %s ids", s.typ, t)
	}
	return nil
}
