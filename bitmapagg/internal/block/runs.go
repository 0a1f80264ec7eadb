package block

import (
	"encoding/binary"
	"math/bits"
)

// Each run of consecutive keys but the last is coded as two uvarints: its length less 1,
// and the number of absent keys after it less 1. The last run has the remaining keys.

// runsSmaller reports whether keys take fewer than size bytes as runs.
func runsSmaller[K Key](keys []K, size int) bool {
	// Keys this sparse are not worth a pass to find out.
	if keys[len(keys)-1][0]-keys[0][0] >= 1<<chunkBits {
		return false
	}
	for n := runLength(keys); n < len(keys) && size > 0; n = runLength(keys) {
		size -= uvarintLen(uint64(n-1)) + uvarintLen(keys[n][0]-keys[n-1][0]-2)
		keys = keys[n:]
	}
	return size > 0
}

func uvarintLen(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

func appendRuns[K Key](dst []byte, keys []K) []byte {
	for n := runLength(keys); n < len(keys); n = runLength(keys) {
		dst = binary.AppendUvarint(dst, uint64(n-1))
		dst = binary.AppendUvarint(dst, keys[n][0]-keys[n-1][0]-2)
		keys = keys[n:]
	}
	return dst
}

// nextRun takes from data the first run of the n keys that remain.
func nextRun(data []byte, n int) (length, absent uint64, rest []byte) {
	if len(data) == 0 {
		return uint64(n), 0, nil
	}
	length, a := binary.Uvarint(data)
	absent, b := binary.Uvarint(data[a:])
	return length + 1, absent + 1, data[a+b:]
}

func decodeRuns[K Key](keys []K, data []byte) {
	for head := keys[0][0]; len(keys) > 0; {
		length, absent, rest := nextRun(data, len(keys))
		for i := range keys[:length] {
			keys[i][0] = head + uint64(i)
		}
		keys, head, data = keys[length:], head+length+absent, rest
	}
}

func runsContain(head uint64, n int, data []byte, key uint64) bool {
	for n > 0 && head <= key {
		length, absent, rest := nextRun(data, n)
		if key-head < length {
			return true
		}
		n, head, data = n-int(length), head+length+absent, rest
	}
	return false
}

// checkRuns returns the last of the n keys.
func checkRuns(head uint64, n int, data []byte) (uint64, error) {
	// The last key is as far from the first as all the others, present or absent.
	last, overflow := bits.Add64(head, uint64(n-1), 0)
	for len(data) > 0 && overflow == 0 {
		extra, a := binary.Uvarint(data)
		absent, b := binary.Uvarint(data[max(a, 0):])
		if a <= 0 || b <= 0 || extra >= uint64(n-1) {
			return 0, errBlockLength
		}
		n, data = n-int(extra)-1, data[a+b:]
		last, overflow = bits.Add64(last, absent, 1)
	}
	if overflow != 0 {
		return 0, errBlockOrder
	}
	return last, nil
}
