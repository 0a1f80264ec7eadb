package flat

import (
	"encoding/binary"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hicam/hicam/internal/protofield"
	"github.com/hicam/hicam/wire"
)

// usualCounters reads as many counters from the front of data as are written the
// usual way, and returns their length: name, tags and value in that order, in
// under 128 bytes, with indexes below 2^14 and a value within 2^55. Nearly all
// points are, and the lengths of their varints are too random for a processor to
// predict, so this reads them without branching. Anything else, errors included,
// is left to protoPoint.
func (b *Batch) usualCounters(data []byte) (length int) {
	points, tags := b.Points, b.pointTags
	// No position below passes 2 + 127 + a few, so one check covers all reads.
	for len(data)-length >= 256+8 && len(points) <= wire.MaxPoints && len(tags) <= wire.MaxEntries {
		w := (*[256 + 8]byte)(data[length:])
		if w[0] != byte(protofield.BatchCounters<<3|counted) || w[1] >= 0x80 || w[2] != byte(protofield.PointName<<3|varint) {
			break
		}
		name, at, long := shortVarint(w, 3)
		tagsFrom, tagsEnd := len(tags), at
		if w[at] == byte(protofield.PointTags<<3|counted) && w[at+1] < 0x80 {
			tagsEnd = at + 2 + w[at+1]
			for at += 2; at < tagsEnd; {
				key, next, longKey := shortVarint(w, at)
				value, end, longValue := shortVarint(w, next)
				tags, at, long = append(tags, Tag{key, value}), end, long|longKey|longValue
			}
		}
		word := binary.LittleEndian.Uint64(w[at+1:])
		size := bits.TrailingZeros64(^word&0x8080808080808080)/8 + 1
		if long != 0 || at != tagsEnd || w[at] != byte(protofield.PointValue<<3|varint) || size > 8 || int(at)+1+size != 2+int(w[1]) {
			tags = tags[:tagsFrom]
			break
		}
		value := protowire.DecodeZigZag(packSevens(word & (^uint64(0) >> ((64 - 8*size) & 63))))
		points = append(points, Point{Value: value, Name: name, tagsFrom: uint32(tagsFrom), tagsTo: uint32(len(tags)), Kind: Counter})
		length += 2 + int(w[1])
	}
	b.Points, b.pointTags = points, tags
	return length
}

// shortVarint reads a varint of one or two bytes. Long is not 0 if it has more.
func shortVarint(w *[256 + 8]byte, at uint8) (v uint32, next, long uint8) {
	first, second := w[at], w[int(at)+1]
	more := first >> 7
	return uint32(first&0x7F) | uint32(second&-more)<<7, at + 1 + more, more & (second >> 7)
}

// packSevens joins the low seven bits of each byte.
func packSevens(x uint64) uint64 {
	x = x&0x007F007F007F007F | x&0x7F007F007F007F00>>1
	x = x&0x00003FFF00003FFF | x&0x3FFF00003FFF0000>>2
	return x&0x000000000FFFFFFF | x&0x0FFFFFFF00000000>>4
}
