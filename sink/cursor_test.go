package sink

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// batchesOf encodes a log, which is the leader epoch at each offset, from an offset on.
func batchesOf(log []int32, from int64) []byte {
	var batches []byte
	var enc batchEncoder
	for offset := from; offset < int64(len(log)); offset++ {
		batch := enc.encode(records(0, 1), []int32{0}, time.Now())
		binary.BigEndian.PutUint64(batch, uint64(offset))
		binary.BigEndian.PutUint32(batch[12:], uint32(log[offset]))
		batches = append(batches, batch...)
	}
	return batches
}

func grow(rng *rand.Rand, log []int32, epochs ...int32) []int32 {
	log = slices.Clone(log)
	for _, epoch := range epochs {
		log = append(log, slices.Repeat([]int32{epoch}, rng.IntN(4))...)
	}
	return log
}

// Two logs share a beginning. Then each may have more of its last epoch, and has epochs of its own.
func TestACursorRewindsToWhereTwoLogsPart(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		shared := grow(rng, []int32{0}, 1, 2, 3)
		read, leaders := grow(rng, shared, 3, 5, 7), grow(rng, shared, 3, 4, 6, 8)
		var c cursor
		for c.offset < int64(len(read)) {
			c = c.advance(batchesOf(read, c.offset), min(c.offset+1+rng.Int64N(5), int64(len(read))))
		}
		for { // as a broker answers
			end, _ := slices.BinarySearch(leaders, c.lastEpoch()+1)
			if leaders[end-1] == c.lastEpoch() && int64(end) >= c.offset {
				break
			}
			c = c.rewind(leaders[end-1], int64(end))
		}
		part := 0
		for part < min(len(read), len(leaders)) && read[part] == leaders[part] {
			part++
		}
		if c.offset != int64(part) || c.fromOldest {
			t.Fatalf("%v and %v part at %d, yet the cursor is %+v", read, leaders, part, c)
		}
	}
}

func TestACursorRewindsPastItsEpochsToTheOldestRecord(t *testing.T) {
	var log []int32
	for epoch := range int32(3 * maxEpochs) {
		log = append(log, epoch)
	}
	c := cursor{}.advance(batchesOf(log, 0), int64(len(log)))
	if len(c.epochs) != maxEpochs {
		t.Errorf("it keeps %d epochs", len(c.epochs))
	}
	if c = c.rewind(2, 10); c.offset != 0 || !c.fromOldest {
		t.Errorf("got %+v", c)
	}
}
