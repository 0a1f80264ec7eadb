package sink

import (
	"encoding/binary"
	"slices"
)

// A log is truncated only in its latest leader epochs, so a cursor keeps a few.
const maxEpochs = 8

// cursor is a reader's place in one partition. The zero value is owed every record from offset 0.
//
// An offset alone is not enough. If a replica that is behind becomes the leader, it drops what it
// lacks and gives the same offsets to other records, under a higher leader epoch. So the cursor
// remembers in which epochs its records were written.
type cursor struct {
	offset int64 // of the next record
	// fromOldest says that records which expire before the first fetch are no gap.
	fromOldest bool
	epochs     []epochStart // ascending; the last is that of the record before offset
}

// epochStart is the first offset that was read in a leader epoch.
type epochStart struct {
	epoch  int32
	offset int64
}

func (c cursor) lastEpoch() int32 {
	if len(c.epochs) == 0 {
		return -1
	}
	return c.epochs[len(c.epochs)-1].epoch
}

func (c cursor) fetchFrom(id partitionID) fetchFrom { return fetchFrom{id, c.offset, c.lastEpoch()} }

// advance moves the cursor to next, through record batches as they were fetched. It reads their
// headers itself, because a batch that compaction has emptied has an epoch but yields no record.
func (c cursor) advance(batches []byte, next int64) cursor {
	// A header begins: base offset int64 | length of the rest int32 | leader epoch int32 | magic int8.
	const lengthAt, epochAt, magicAt = 8, 12, 16
	be := binary.BigEndian
	for next > c.offset && len(batches) > magicAt {
		base, epoch := int64(be.Uint64(batches)), int32(be.Uint32(batches[epochAt:]))
		size := epochAt + int64(be.Uint32(batches[lengthAt:]))
		if base >= next || size > int64(len(batches)) {
			break
		}
		if batches[magicAt] >= 2 && epoch > c.lastEpoch() {
			kept := c.epochs[max(0, len(c.epochs)+1-maxEpochs):]
			c.epochs = append(slices.Clone(kept), epochStart{epoch, max(base, c.offset)})
		}
		batches = batches[size:]
	}
	return cursor{offset: next, epochs: c.epochs}
}

// rewind returns the last place at which the cursor agrees with a truncated log. Of the epochs up
// to the cursor's last, the log's latest is epoch, and it ends at end.
//
// Say that the reader had epoch 3 from offset 0, and epoch 4 from 80 to 150. The new leader never
// saw epoch 4, and has epoch 3 up to 100. The two logs part at 80, and not at 100.
func (c cursor) rewind(epoch int32, end int64) cursor {
	offset, epochs := min(c.offset, end), c.epochs
	for len(epochs) > 0 {
		last := epochs[len(epochs)-1]
		if last.epoch <= epoch && last.offset < offset {
			return cursor{offset: offset, epochs: epochs}
		}
		offset, epochs = min(offset, last.offset), epochs[:len(epochs)-1]
	}
	return cursor{fromOldest: true} // they part before all that the cursor remembers
}
