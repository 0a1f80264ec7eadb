package main

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"strconv"
)

// Every contender reads one stream, in which each id has an index. Four positions bring new
// indexes and the fifth repeats an earlier one, so the true count is known without a set.
// The arithmetic is plain enough for SQL to do the same, and fits 64 bits up to maxIDs.
const (
	repeatStride = 2654435761
	textStride   = 3644798167 // coprime to textSpan, so different indexes have different texts
	textSpan     = 100_000_000_000
	maxIDs       = 5_000_000_000

	// sampleLength is how many of the last positions show that SQL makes the same ids as Go.
	sampleLength = 10_000
	// sparseness makes 100 M active integers come from 5 billion.
	sparseness = 50
)

func streamLength(ids uint64) uint64 { return ids + ids/4 }

// indexes yields the stream from position first up to but not including end.
func indexes(first, end uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for p := first; p < end; p++ {
			index := p - p/5
			if p%5 == 4 {
				index = p / 5 * repeatStride % index
			}
			if !yield(index) {
				return
			}
		}
	}
}

func textNumber(index uint64) uint64 { return textSpan + index*textStride%textSpan }

// textID overwrites buf with an id of 12 digits: the longest text that DuckDB keeps inline.
func textID(buf []byte, index uint64) []byte {
	return strconv.AppendUint(buf[:0], textNumber(index), 10)
}

func sampleStart(ids uint64) uint64 { return streamLength(ids) - min(ids, sampleLength) }

func sampleSum(ids uint64) (sum uint64) {
	for index := range indexes(sampleStart(ids), streamLength(ids)) {
		sum += textNumber(index)
	}
	return sum
}

// scramble is a bijection on the integers of the given width. Its multipliers are not those
// of bitmapagg's own mix, so that the two cannot cancel.
func scramble(x uint64, width int) uint64 {
	mask, shift := uint64(math.MaxUint64)>>(64-width), width/2+1
	x = (x + 0x2545F4914F6CDD1D) & mask
	x = (x ^ x>>shift) * 0xFF51AFD7ED558CCD & mask
	x = (x ^ x>>shift) * 0xC4CEB9FE1A85EC53 & mask
	return x ^ x>>shift
}

// uuidID is a random UUID of version 4. The nibble that the version displaces moves to the
// end, so that all 64 bits of a bijection are in it.
func uuidID(index uint64) (id [16]byte) {
	hi := scramble(index, 64)
	binary.BigEndian.PutUint64(id[:8], hi&^0xF000|0x4000)
	binary.BigEndian.PutUint64(id[8:], 1<<63|scramble(hi, 64)>>6<<4|hi>>12&0xF)
	return id
}

// activeID picks ids integers, evenly at random, of sparseness times as many.
func activeID(index, ids uint64) uint64 {
	width := bits.Len64(ids * sparseness)
	for {
		if index = scramble(index, width); index < ids*sparseness {
			return index
		}
	}
}

// snowflakeID is a millisecond within ten years, one of 1,024 machines and a small sequence
// number. Each index has its own span of time.
func snowflakeID(index, ids uint64) uint64 {
	const year = 365 * 24 * 3600 * 1000
	random, span := scramble(index, 64), 10*year/ids
	return (year+index*span+random>>22%span)<<22 | random&0x3FF00F
}

// allowedShortfall is the most that collisions of a 64-bit hash take from a count of ids,
// except once in a million runs. Their number is Poisson distributed.
func allowedShortfall(ids uint64) uint64 {
	mean := float64(ids) * float64(ids) / (1 << 65)
	term := math.Exp(-mean)
	var n uint64
	for beyond := 1 - term; beyond > 1e-6; beyond -= term {
		n++
		term *= mean / float64(n)
	}
	return n
}

func checkCount(got, want uint64, hashed bool) error {
	least := want
	if hashed {
		least -= allowedShortfall(want)
	}
	if got < least || got > want {
		return fmt.Errorf("it counted %d of %d ids, and collisions explain a shortfall of at most %d", got, want, want-least)
	}
	return nil
}
