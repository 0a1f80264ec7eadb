package block

import (
	"encoding/binary"
	"math"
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

// wordBits is the widest field that one 64-bit access reaches at any bit offset. Only
// blocks of a small set have more low bits.
const wordBits = 56

// The loops below are functions of their own so that their variables stay in registers.

func appendRice[K Key](dst []byte, keys []K, low uint, size int) []byte {
	start, split := len(dst), lowBytes(len(keys), low)
	dst = slices.Grow(dst, size+8)
	out := dst[start : start+size+8] // whole words are written
	if low <= wordBits {
		putLows(out, keys, low)
	} else {
		putLongLows(out, keys, low)
	}
	return dst[:start+split+putHighs(out[split:], keys, low)]
}

func putLows[K Key](out []byte, keys []K, low uint) {
	mask, previous := uint64(1)<<low-1, keys[0][0]
	var word uint64
	var bit uint
	for _, k := range keys[1:] {
		word |= (k[0] - previous - step[K]()) & mask << (bit & 7)
		binary.LittleEndian.PutUint64(out[bit>>3:bit>>3+8:bit>>3+8], word)
		word >>= (bit&7 + low) & 56
		bit, previous = bit+low, k[0]
	}
}

func putLongLows[K Key](out []byte, keys []K, low uint) {
	clear(out)
	for i, k := range keys[1:] {
		v, bit := (k[0]-keys[i][0]-step[K]())&(1<<low-1), uint(i)*low
		out[bit>>3] |= byte(v << (bit & 7))
		binary.LittleEndian.PutUint64(out[bit>>3+1:], v>>(8-bit&7))
	}
}

// putHighs returns the number of bytes used.
//
//go:noinline
func putHighs[K Key](out []byte, keys []K, low uint) int {
	clear(out)
	previous, bit, word := keys[0][0], uint64(math.MaxUint64), uint64(0)
	for _, k := range keys[1:] {
		// The word is kept, since reading it back would wait for the last store.
		next := bit + (k[0]-previous-step[K]())>>(low&63) + 1
		if next^bit >= 64 {
			word = 0
		}
		word |= 1 << (next & 63)
		at := next >> 6 << 3
		binary.LittleEndian.PutUint64(out[at:at+8:at+8], word)
		bit, previous = next, k[0]
	}
	return int(bit+8) / 8
}

// decodeRice fills in the heads of keys[1:].
func decodeRice[K Key](keys []K, low uint, data []byte) {
	sum, rest := keys[0][0], keys[1:]
	getHighs(rest, data[lowBytes(len(keys), low):])
	quick := 0
	if low <= wordBits && len(data) >= 8 {
		quick = min(len(rest), (len(data)-8)*8/int(max(low, 1)))
		sum = addLows(rest[:quick], sum, low, data)
	}
	for i := quick; i < len(rest); i++ {
		bit := uint(i) * low
		at := int(bit >> 3)
		sum += (load(data, at)>>(bit&7)|load(data, at+8)<<(64-bit&7))&(1<<low-1) + step[K]()
		rest[i][0] = rest[i][0]<<low + sum
	}
}

// getHighs sets each head to the sum of the high parts so far: the zeros before its one.
func getHighs[K Key](keys []K, data []byte) {
	i := 0
	for at := 0; at < len(data); at += 8 {
		for w := load(data, at); w != 0; w &= w - 1 {
			keys[i][0] = uint64(8*at + bits.TrailingZeros64(w) - i)
			i++
		}
	}
}

// addLows completes the heads, and returns sum with the low parts added.
func addLows[K Key](keys []K, sum uint64, low uint, data []byte) uint64 {
	unit, bit := uint64(1)<<low, uint(0)
	for i := range keys {
		sum += binary.LittleEndian.Uint64(data[bit>>3:bit>>3+8:bit>>3+8])>>(bit&7)&(unit-1) + step[K]()
		keys[i][0] = keys[i][0]*unit + sum
		bit += low
	}
	return sum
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
