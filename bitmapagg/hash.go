package bitmapagg

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

const sparkSeed = 42

// hashText is xxHash64 with Spark's seed. The library takes a seed only through a Digest,
// which costs a short id several times its hashing, so those are hashed here.
func hashText(id string) uint64 {
	if len(id) >= 32 {
		var d xxhash.Digest
		d.ResetWithSeed(sparkSeed)
		_, _ = d.WriteString(id) // never fails
		return d.Sum64()
	}
	const p1, p2, p3, p4, p5 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
	rest := unsafe.Slice(unsafe.StringData(id), len(id))
	h := sparkSeed + p5 + uint64(len(rest))
	for ; len(rest) >= 8; rest = rest[8:] {
		lane := bits.RotateLeft64(binary.LittleEndian.Uint64(rest)*p2, 31) * p1
		h = bits.RotateLeft64(h^lane, 27)*p1 + p4
	}
	if len(rest) >= 4 {
		h = bits.RotateLeft64(h^uint64(binary.LittleEndian.Uint32(rest))*p1, 23)*p2 + p3
		rest = rest[4:]
	}
	for _, b := range rest {
		h = bits.RotateLeft64(h^uint64(b)*p5, 11) * p1
	}
	h = (h ^ h>>33) * p2
	h = (h ^ h>>29) * p3
	return h ^ h>>32
}
