package idset

import "math/bits"

// Missing counts the numbers of a run, from from up to and without to, that the set lacks.
// Its time depends on how many ranges and bitmaps the run has, not on how many ids.
func (s Set) Missing(run string, from, to uint64) uint64 {
	if from >= to {
		return 0
	}
	missing, r := to-from, s[run]
	if r == nil {
		return missing
	}
	// Ranges are compared by their last numbers, since the end of the last block would overflow.
	last := to - 1
	for _, span := range r.whole {
		low, high := max(from, span.first*blockIDs), min(last, span.end*blockIDs-1)
		if low <= high {
			missing -= high - low + 1
		}
	}
	for index, b := range r.partial {
		for i, word := range b {
			base := index*blockIDs + uint64(i)*64
			low, high := max(from, base), min(last, base+63)
			if low <= high {
				inRange := (allBits << (low - base)) & (allBits >> (base + 63 - high))
				missing -= uint64(bits.OnesCount64(word & inRange))
			}
		}
	}
	return missing
}
