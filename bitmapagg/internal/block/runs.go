package block

import (
	"encoding/binary"
	"math/bits"
)

// Runs of consecutive keys are coded as uvarints: a run's length less 1, then, unless it
// is the last, the number of absent keys before the next run less 1.

// runsSmaller reports whether keys take fewer than size bytes as runs.
func runsSmaller[K Key](keys []K, size int) bool {
	// Keys this sparse are not worth a pass to find out.
	if keys[len(keys)-1][0]-keys[0][0] >= 1<<chunkBits {
		return false
	}
	for size > 0 {
		n := runLength(keys)
		size -= uvarintLen(uint64(n - 1))
		if n == len(keys) {
			break
		}
		size -= uvarintLen(keys[n][0] - keys[n-1][0] - 2)
		keys = keys[n:]
	}
	return size > 0
}

func uvarintLen(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

func appendRuns[K Key](dst []byte, keys []K) []byte {
	for {
		n := runLength(keys)
		dst = binary.AppendUvarint(dst, uint64(n-1))
		if n == len(keys) {
			return dst
		}
		dst = binary.AppendUvarint(dst, keys[n][0]-keys[n-1][0]-2)
		keys = keys[n:]
	}
}

// nextRun takes a length and the absence after it, which is 0 after the last, from data.
func nextRun(data []byte) (length, absent uint64, rest []byte) {
	length, a := binary.Uvarint(data)
	absent, b := binary.Uvarint(data[a:])
	return length + 1, absent + 1, data[a+b:]
}

func decodeRuns[K Key](keys []K, data []byte) {
	for head := keys[0][0]; len(data) > 0; {
		length, absent, rest := nextRun(data)
		for i := range keys[:length] {
			keys[i][0] = head + uint64(i)
		}
		keys, head, data = keys[length:], head+length+absent, rest
	}
}

func runsContain(head uint64, data []byte, key uint64) bool {
	for len(data) > 0 && head <= key {
		length, absent, rest := nextRun(data)
		if key-head < length {
			return true
		}
		head, data = head+length+absent, rest
	}
	return false
}

// checkRuns returns the last of the n keys.
func checkRuns(head uint64, n int, data []byte) (uint64, error) {
	for {
		extra, at := binary.Uvarint(data)
		if at <= 0 || extra >= uint64(n) {
			return 0, errBlockLength
		}
		n, data = n-int(extra)-1, data[at:]
		last, carry := bits.Add64(head, extra, 0)
		if carry != 0 {
			return 0, errBlockOrder
		}
		if n == 0 && len(data) == 0 {
			return last, nil
		}
		absent, at := binary.Uvarint(data)
		if at <= 0 {
			return 0, errBlockLength
		}
		data = data[at:]
		head, carry = bits.Add64(last, absent, 1)
		if head++; carry != 0 || head == 0 {
			return 0, errBlockOrder
		}
	}
}
