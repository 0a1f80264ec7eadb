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
	positionVersion = 2
)

// position is all that a reader must remember. It can hold a place in Kafka and
// one in a file, so a consumer that moves between them keeps its ids.
//
// Saved, it is the magic, a version byte, the fields below in order, and a
// big-endian CRC-32C of all that. Numbers are uvarints; a string or a list
// begins with its length. Version 1 has no topicIDs, and of a cursor only the
// offset.
type position struct {
	// kafkaBegun says that the reader has chosen its first offsets, so any
	// partition that cursors lacks is owed from its very first record.
	kafkaBegun bool
	clusterID  string
	topicIDs   map[string]topicID // zero for a topic whose id is not known
	cursors    map[partitionID]cursor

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

func newPosition() *position {
	return &position{topicIDs: map[string]topicID{}, cursors: map[partitionID]cursor{}, seen: idset.Set{}}
}

func (p *position) encode() []byte {
	out := append([]byte(positionMagic), positionVersion)
	flag := map[bool]uint64{true: 1}

	out = uvarints.Append(out, flag[p.kafkaBegun])
	out = uvarints.AppendText(out, p.clusterID)
	out = uvarints.Append(out, uint64(len(p.topicIDs)))
	for _, name := range slices.Sorted(maps.Keys(p.topicIDs)) {
		id := p.topicIDs[name]
		out = uvarints.AppendText(uvarints.AppendText(out, name), string(id[:]))
	}
	out = uvarints.Append(out, uint64(len(p.cursors)))
	for _, id := range slices.SortedFunc(maps.Keys(p.cursors), partitionID.compare) {
		c := p.cursors[id]
		out = uvarints.AppendText(out, id.topic)
		out = uvarints.Append(out, uint64(id.index), uint64(c.offset), flag[c.fromOldest], uint64(len(c.epochs)))
		for _, start := range c.epochs {
			out = uvarints.Append(out, uint64(start.epoch), uint64(start.offset))
		}
	}
	out = uvarints.Append(out, flag[p.fileBegun], uint64(p.fileOffset), p.fileMark)
	out = p.seen.Append(out)
	return binary.BigEndian.AppendUint32(out, crc32.Checksum(out, castagnoli))
}

var errDamagedPosition = errors.New("the saved position is damaged")

// decodePosition takes no bytes to mean a reader that has read nothing.
func decodePosition(data []byte) (*position, error) {
	p := newPosition()
	if len(data) == 0 {
		return p, nil
	}
	body, ok := bytes.CutPrefix(data, []byte(positionMagic))
	switch {
	case !ok:
		return nil, errors.New("the saved position is not one that Reader.Position returned")
	case len(body) < 5:
		return nil, errDamagedPosition
	case body[0] < 1 || body[0] > positionVersion:
		return nil, fmt.Errorf("the saved position has version %d, and this release reads versions 1 to %d", body[0], positionVersion)
	case crc32.Checksum(data[:len(data)-4], castagnoli) != binary.BigEndian.Uint32(data[len(data)-4:]):
		return nil, errDamagedPosition
	}
	d := uvarints.NewDecoder(body[1 : len(body)-4])
	p.kafkaBegun, p.clusterID = d.Number() != 0, d.Text()
	if body[0] == 1 {
		p.decodeOffsets(d)
	} else {
		p.decodeCursors(d)
	}
	p.fileBegun, p.fileOffset, p.fileMark = d.Number() != 0, d.Int64(), d.Number()
	p.seen = idset.Decode(d)
	if !d.Done() {
		return nil, errDamagedPosition
	}
	return p, nil
}

func (p *position) decodeCursors(d *uvarints.Decoder) {
	for range d.Length() {
		name := d.Text()
		var id topicID
		copy(id[:], d.Text())
		p.topicIDs[name] = id
	}
	for range d.Length() {
		id := partitionID{d.Text(), int32(d.Number())}
		c := cursor{offset: d.Int64(), fromOldest: d.Number() != 0}
		for range d.Length() {
			c.epochs = append(c.epochs, epochStart{int32(d.Number()), d.Int64()})
		}
		p.cursors[id] = c
	}
}

// decodeOffsets reads version 1, whose offsets are taken to be of the topics that exist now.
func (p *position) decodeOffsets(d *uvarints.Decoder) {
	for range d.Length() {
		id := partitionID{d.Text(), int32(d.Number())}
		p.topicIDs[id.topic] = topicID{}
		p.cursors[id] = cursor{offset: d.Int64()}
	}
}
