package block

import "sort"

const (
	// MaxKeys is the format's limit on the keys in one block.
	MaxKeys = 1 << 16

	// These are the writer's choices. Each trades a block's header against the time to
	// search or rewrite it.
	scatteredKeys = 256
	containerKeys = 2048
	containerRuns = 128
	clusterKeys   = 4

	// Integers below 2^40 cluster at two scales: those of a container differ in their
	// keys' low 16 bits alone, those of a chunk in the low 24.
	containerBits = 16
	chunkBits     = 24
)

// Cut returns how many of the ascending keys belong in the next block. It keeps
// clusters apart, since one long gap would widen every other in the block.
//
// If more keys may follow, Cut returns 0 until they could not change its answer, so
// blocks do not depend on how the keys were batched.
func Cut[K Key](keys []K, more bool) int {
	if len(keys) == 0 || more && len(keys) < 2*scatteredKeys+clusterKeys {
		return 0
	}
	limit := share(len(keys), scatteredKeys)
	if IsWide[K]() {
		return limit
	}
	if clustered(keys, containerBits) {
		n := samePrefix(keys, containerBits)
		if more && n == len(keys) {
			return 0
		}
		return cutContainer(keys[:n])
	}
	inner := uint(chunkBits)
	if clustered(keys, chunkBits) {
		limit, inner = min(limit, samePrefix(keys, chunkBits)), containerBits
	}
	if len(keys) > clusterKeys {
		ends, span := keys[clusterKeys:min(len(keys), limit+clusterKeys-1)], uint64(1)<<inner
		starts := keys[1:][:len(ends)]
		for i := range ends {
			if starts[i][0]^ends[i][0] < span {
				return i + 1
			}
		}
	}
	return limit
}

// SameContainer reports whether a and b would rather share a block than not.
func SameContainer[K Key](a, b K) bool {
	return len(a) == 1 && (a[0]^b[0])>>containerBits == 0
}

// share halves the last two blocks' keys, lest every overflow shed a block of one key.
func share(n, limit int) int {
	if n > limit && n < 2*limit {
		return n / 2
	}
	return min(n, limit)
}

func clustered[K Key](keys []K, bits uint) bool {
	return len(keys) >= clusterKeys && (keys[0][0]^keys[clusterKeys-1][0])>>(bits&63) == 0
}

func samePrefix[K Key](keys []K, bits uint) int {
	return sort.Search(len(keys), func(i int) bool { return (keys[i][0]^keys[0][0])>>bits != 0 })
}

// cutContainer lets a block of few runs be as long as it likes.
func cutContainer[K Key](keys []K) int {
	if len(keys) <= containerKeys {
		return len(keys)
	}
	n := 0
	for runs := 0; runs < containerRuns && n < len(keys); runs++ {
		n += runLength(keys[n:])
	}
	return max(n, share(len(keys), containerKeys))
}

// runLength counts the consecutive keys at the start of keys.
func runLength[K Key](keys []K) int {
	n := 1
	for n < len(keys) && keys[n][0] == keys[0][0]+uint64(n) {
		n++
	}
	return n
}
