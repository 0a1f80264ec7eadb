package sink

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/hicam/hicam/internal/idset"
	"github.com/hicam/hicam/internal/uvarints"
)

const (
	positionMagic   = "HCRP"
	positionVersion = 1
)

// position is all that a reader must remember. It can hold a place in Kafka and
// one in a file, so a consumer that moves between them keeps its ids.
//
// Saved, it is the magic, a version byte, the fields below in order, and a
// big-endian CRC-32C of all that. Numbers are uvarints; a string or a list
// begins with its length.
type position struct {
	// kafkaBegun says that the reader has chosen its first offsets, so any
	// partition that offsets lacks is owed from its very first record.
	kafkaBegun bool
	clusterID  string
	offsets    map[partitionID]int64 // of the next record

	fileBegun  bool
	fileOffset int64
	fileMark   uint64 // a hash of the bytes just before fileOffset

	seen idset.Set
}

type partitionID struct {
	topic string
	index int32
}

func (p partitionID) String() string { return fmt.Sprintf("topic %s, partition %d", p.topic, p.index) }

func (p partitionID) compare(q partitionID) int {
	return cmp.Or(cmp.Compare(p.topic, q.topic), cmp.Compare(p.index, q.index))
}

func (p *position) encode() []byte {
	out := append([]byte(positionMagic), positionVersion)
	flag := map[bool]uint64{true: 1}

	out = uvarints.Append(out, flag[p.kafkaBegun])
	out = uvarints.AppendText(out, p.clusterID)
	out = uvarints.Append(out, uint64(len(p.offsets)))
	for _, id := range slices.SortedFunc(maps.Keys(p.offsets), partitionID.compare) {
		out = uvarints.AppendText(out, id.topic)
		out = uvarints.Append(out, uint64(id.index), uint64(p.offsets[id]))
	}
	out = uvarints.Append(out, flag[p.fileBegun], uint64(p.fileOffset), p.fileMark)
	out = p.seen.Append(out)
	return binary.BigEndian.AppendUint32(out, crc32.Checksum(out, castagnoli))
}

var errDamagedPosition = errors.New("the saved position is damaged")

// decodePosition takes no bytes to mean a reader that has read nothing.
func decodePosition(data []byte) (*position, error) {
	p := &position{offsets: map[partitionID]int64{}, seen: idset.Set{}}
	if len(data) == 0 {
		return p, nil
	}
	body, ok := bytes.CutPrefix(data, []byte(positionMagic))
	switch {
	case !ok:
		return nil, errors.New("the saved position is not one that Reader.Position returned")
	case len(body) < 5:
		return nil, errDamagedPosition
	case body[0] != positionVersion:
		return nil, fmt.Errorf("the saved position has version %d, and this release reads version %d", body[0], positionVersion)
	case crc32.Checksum(data[:len(data)-4], castagnoli) != binary.BigEndian.Uint32(data[len(data)-4:]):
		return nil, errDamagedPosition
	}
	d := uvarints.NewDecoder(body[1 : len(body)-4])
	p.kafkaBegun, p.clusterID = d.Number() != 0, d.Text()
	for range d.Length() {
		id := partitionID{d.Text(), int32(d.Number())}
		p.offsets[id] = d.Int64()
	}
	p.fileBegun, p.fileOffset, p.fileMark = d.Number() != 0, d.Int64(), d.Number()
	if p.seen = idset.Decode(d); !d.Done() {
		return nil, errDamagedPosition
	}
	return p, nil
}
