package bitmapagg

import (
	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// Ids become keys whose top bits are evenly spread. These mappings are part of the stored
// format: another would need another number in the header.
const mapping = 1

const (
	mixA, unmixA = 0xBF58476D1CE4E5B9, 0x96DE1B173F119089
	mixB, unmixB = 0x94D049BB133111EB, 0x319642B2D24D8EC3

	// Integers below denseLimit keep their neighbours, so that they compress.
	denseLimit       = 1 << 40
	low24            = 1<<24 - 1
	spread, unspread = 0x9E3779, 0xB382C9 // inverses modulo 2^24
)

// textKey returns the key of an id. Only a UUID's has a tail.
func textKey(t IDType, id string) (block.Wide, error) {
	switch {
	case id == "":
	case t == Hash64:
		return block.Wide{hashText(id)}, nil
	case t == UUID:
		if hi, lo, ok := parseUUID(id); ok {
			return uuidKey(hi, lo), nil
		}
	case t == Integer:
		if v, ok := parseInteger(id); ok {
			return block.Wide{integerKey(v)}, nil
		}
	}
	return block.Wide{}, badID(t, id)
}

// mix is the finalizer of SplitMix64, a bijection.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * mixA
	x = (x ^ x>>27) * mixB
	return x ^ x>>31
}

func unmix(x uint64) uint64 {
	x = (x ^ x>>31 ^ x>>62) * unmixB
	x = (x ^ x>>27 ^ x>>54) * unmixA
	return x ^ x>>30 ^ x>>60
}

// uuidKey is two Feistel rounds, so the head depends on all 128 bits.
func uuidKey(hi, lo uint64) block.Wide {
	tail := lo ^ mix(hi)
	return block.Wide{hi ^ mix(tail), tail}
}

func keyUUID(k block.Wide) (hi, lo uint64) {
	hi = k[0] ^ mix(k[1])
	return hi, k[1] ^ mix(hi)
}

// integerKey is a bijection. It permutes small and large ids each among themselves, then
// moves bits 24 to 39, which vary in both, to the top. Mixing a large id again while the
// result is small ends at the latest when the cycle returns to the id.
func integerKey(x uint64) uint64 {
	if x < denseLimit {
		x = (x>>16*spread&low24)<<16 | x&0xFFFF
	} else {
		x = mix(x)
		for x < denseLimit {
			x = mix(x)
		}
	}
	return x>>24<<48 | x>>40<<24 | x&low24
}

func keyInteger(k uint64) uint64 {
	x := k>>24<<40 | k>>48<<24 | k&low24
	if x < denseLimit {
		return (x>>16*unspread&low24)<<16 | x&0xFFFF
	}
	x = unmix(x)
	for x < denseLimit {
		x = unmix(x)
	}
	return x
}
