// Package block encodes short ascending sequences of keys. A block is the unit of
// compression both in memory and in a partial; docs/formats/partial.md gives its bytes.
package block

// Narrow is the key of a hash64 or integer id.
type Narrow = [1]uint64

// Wide is the key of a UUID: the head, which is as a Narrow, and the tail.
type Wide = [2]uint64

// Key is a member of a set. The compiler makes separate code for each width, so a
// test of len(key) costs nothing.
type Key interface{ Narrow | Wide }

// IsWide reports whether K has a tail.
func IsWide[K Key]() bool {
	var k K
	return len(k) == 2
}

// Less orders keys by head, then by tail.
func Less[K Key](a, b K) bool {
	if len(a) == 2 && a[0] == b[0] {
		return a[len(a)-1] < b[len(b)-1]
	}
	return a[0] < b[0]
}

// Search returns the number of keys that are less than k.
func Search[K Key](keys []K, k K) int {
	lo, hi := 0, len(keys)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); Less(keys[mid], k) {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// Has reports whether the ascending keys include k.
func Has[K Key](keys []K, k K) bool {
	i := Search(keys, k)
	return i < len(keys) && keys[i] == k
}

// Clip removes from the ascending keys[start:] those with heads outside lo to hi inclusive.
func Clip[K Key](keys []K, start int, lo, hi uint64) []K {
	var bound K
	if len(keys) > start && keys[len(keys)-1][0] > hi {
		bound[0] = hi + 1
		keys = keys[:start+Search(keys[start:], bound)]
	}
	if len(keys) > start && keys[start][0] < lo {
		bound[0] = lo
		keys = append(keys[:start], keys[start+Search(keys[start:], bound):]...)
	}
	return keys
}
