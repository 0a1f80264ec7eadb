package bitmapagg

import (
	"fmt"
	"math"
)

// An IDType says which ids a set takes and how it tells them apart. The values are those
// stored in a partial.
type IDType uint8

const (
	// Hash64 takes any text but the empty one, and keeps its xxHash64 with seed 42, as
	// Spark's xxhash64 computes it. Counts are exact up to [CollisionOdds].
	Hash64 IDType = 1
	// UUID takes 32 hexadecimal digits in any letter case, plain or grouped 8-4-4-4-12 by
	// hyphens, and keeps all 128 bits.
	UUID IDType = 2
	// Integer takes decimals from -2^63 to 2^64-1, with an optional sign and leading zeros,
	// and keeps their 64 bits. A negative id is its two's complement: -1 and
	// 18446744073709551615 are one member, so that a system with only signed integers and
	// one with unsigned ones agree on the same id.
	Integer IDType = 3
)

// ParseIDType returns the type named "hash64", "uuid" or "integer".
func ParseIDType(name string) (IDType, error) {
	for t := Hash64; t.valid(); t++ {
		if name == t.String() {
			return t, nil
		}
	}
	return 0, fmt.Errorf("unknown id type %s; use hash64, uuid or integer", quote(name))
}

// String returns the name that [ParseIDType] takes.
func (t IDType) String() string {
	switch t {
	case Hash64:
		return "hash64"
	case UUID:
		return "uuid"
	case Integer:
		return "integer"
	}
	return fmt.Sprintf("IDType(%d)", uint8(t))
}

func (t IDType) valid() bool { return t >= Hash64 && t <= Integer }

// CollisionOdds returns the probability that count, the size of a set of type t, is too
// low because two ids had one hash. It is 0 except for [Hash64], where it assumes that
// nobody chose the ids to collide.
func CollisionOdds(t IDType, count uint64) float64 {
	if t != Hash64 || count < 2 {
		return 0
	}
	pairs := float64(count) * float64(count-1) / 2
	return -math.Expm1(-pairs / (1 << 64))
}
