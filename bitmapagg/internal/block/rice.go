package block

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// The gaps between heads are Rice-coded, with all the fixed-width low parts before all
// the unary high parts, so that neither waits for the other when decoding. With no low
// bits, that is a plain bitmap.

// step is the least gap between heads, which is not stored: two wide keys may share one.
func step[K Key]() uint64 {
	var k K
	return uint64(2 - len(k))
}

// planRice picks the number of low bits and bounds the coded size from above.
func planRice[K Key](keys []K) (low uint, size int) {
	gaps := uint64(len(keys) - 1)
	total := keys[gaps][0] - keys[0][0] - gaps*step[K]()
	low = uint(bits.Len64(total/gaps|1) - 1)
	return low, lowBytes(len(keys), low) + int(total>>low+gaps+7)/8
}

func lowBytes(n int, low uint) int { return ((n-1)*int(low) + 7) / 8 }

func appendRice[K Key](dst []byte, keys []K, low uint, size int) []byte {
	start := len(dst)
	dst = slices.Grow(dst, size+8)
	out := dst[start : start+size+8] // whole words are written
	low &= 63
	mask, least := uint64(1)<<low-1, step[K]()

	var word uint64
	var used uint
	at := 0
	for i := 1; i < len(keys); i++ {
		v := (keys[i][0] - keys[i-1][0] - least) & mask
		word |= v << (used & 63)
		if used += low; used >= 64 {
			binary.LittleEndian.PutUint64(out[at:], word)
			at, used = at+8, used-64
			word = v >> ((low - used) & 63)
		}
	}
	binary.LittleEndian.PutUint64(out[at:], word)

	at, word, used = lowBytes(len(keys), low), 0, 0
	for i := 1; i < len(keys); i++ {
		used += uint((keys[i][0] - keys[i-1][0] - least) >> low)
		for used >= 64 {
			binary.LittleEndian.PutUint64(out[at:], word)
			at, used, word = at+8, used-64, 0
		}
		word |= 1 << (used & 63)
		used++
	}
	binary.LittleEndian.PutUint64(out[at:], word)
	return dst[:start+at+int(used+7)/8]
}

// decodeRice fills in the heads of keys[1:].
func decodeRice[K Key](keys []K, low uint, data []byte) {
	low &= 63
	rest := keys[1:]

	// First the sum of the high parts so far, which is the number of zeros so far.
	i := 0
	for at, base := lowBytes(len(keys), low), 0; at < len(data); at, base = at+8, base+64 {
		for w := load(data, at); w != 0; w &= w - 1 {
			rest[i][0] = uint64(base+bits.TrailingZeros64(w)-i) << low
			i++
		}
	}

	mask, least, sum := uint64(1)<<low-1, step[K](), keys[0][0]
	bit := uint(0)
	i = 0
	if low <= 56 { // one load holds a low part at any bit offset
		for ; i < len(rest) && int(bit>>3)+8 <= len(data); i++ {
			at := int(bit >> 3)
			sum += binary.LittleEndian.Uint64(data[at:at+8:at+8])>>(bit&7)&mask + least
			rest[i][0] += sum
			bit += low
		}
	}
	for ; i < len(rest); i++ {
		at := int(bit >> 3)
		sum += (load(data, at)>>(bit&7)|load(data, at+8)<<(64-bit&7))&mask + least
		rest[i][0] += sum
		bit += low
	}
}

// load reads a little-endian word, with zeros past the end of data.
func load(data []byte, at int) (word uint64) {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at:])
	}
	for i := len(data) - 1; i >= at; i-- {
		word = word<<8 | uint64(data[i])
	}
	return word
}

// checkRice makes decodeRice safe, and each gap less than 2^64, so that a sum that
// overflows shows as keys out of order.
func checkRice(n int, low uint, data []byte) error {
	start := lowBytes(n, low)
	if len(data) <= start || data[len(data)-1] == 0 {
		return errBlockLength
	}
	ones := 0
	for at := start; at < len(data); at += 8 {
		ones += bits.OnesCount64(load(data, at))
	}
	if ones != n-1 {
		return errBlockLength
	}
	zeros := 8*(len(data)-start) - bits.LeadingZeros8(data[len(data)-1]) - ones
	if uint64(zeros)>>(64-low) != 0 {
		return errBlockOrder
	}
	return nil
}
