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
// begins with its length. A block is its index, a mask of its full words, a mask
// of its mixed words, and each of the latter.
type position struct {
	// kafkaBegun says that the reader has chosen its first offsets, so any
	// partition that offsets lacks is owed from its very first record.
	kafkaBegun bool
	clusterID  string
	offsets    map[partitionID]int64 // of the next record

	fileBegun  bool
	fileOffset int64
	fileMark   uint64 // a hash of the bytes just before fileOffset

	seen seen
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
	put := func(values ...uint64) {
		for _, v := range values {
			out = binary.AppendUvarint(out, v)
		}
	}
	putString := func(s string) { out = append(binary.AppendUvarint(out, uint64(len(s))), s...) }
	flag := map[bool]uint64{true: 1}

	put(flag[p.kafkaBegun])
	putString(p.clusterID)
	put(uint64(len(p.offsets)))
	for _, id := range slices.SortedFunc(maps.Keys(p.offsets), partitionID.compare) {
		putString(id.topic)
		put(uint64(id.index), uint64(p.offsets[id]))
	}
	put(flag[p.fileBegun], uint64(p.fileOffset), p.fileMark, uint64(len(p.seen)))
	for _, name := range slices.Sorted(maps.Keys(p.seen)) {
		run := p.seen[name]
		putString(name)
		put(uint64(len(run.whole)))
		for _, s := range run.whole {
			put(s.first, s.end)
		}
		put(uint64(len(run.partial)))
		for _, index := range slices.Sorted(maps.Keys(run.partial)) {
			var full, mixed uint64
			words := make([]uint64, 0, blockWords)
			for i, w := range run.partial[index] {
				if w == allBits {
					full |= 1 << i
				} else if w != 0 {
					mixed |= 1 << i
					words = append(words, w)
				}
			}
			put(index, full, mixed)
			put(words...)
		}
	}
	return binary.BigEndian.AppendUint32(out, crc32.Checksum(out, castagnoli))
}

var errDamagedPosition = errors.New("the saved position is damaged")

// decodePosition takes no bytes to mean a reader that has read nothing.
func decodePosition(data []byte) (*position, error) {
	p := &position{offsets: map[partitionID]int64{}, seen: seen{}}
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
	d := positionDecoder{rest: body[1 : len(body)-4]}
	p.kafkaBegun, p.clusterID = d.number() != 0, d.text()
	for range d.length() {
		id := partitionID{d.text(), int32(d.number())}
		p.offsets[id] = d.offset()
	}
	p.fileBegun, p.fileOffset, p.fileMark = d.number() != 0, d.offset(), d.number()
	for range d.length() {
		name := d.text()
		p.seen[name] = d.run()
	}
	if d.failed || len(d.rest) > 0 {
		return nil, errDamagedPosition
	}
	return p, nil
}

// positionDecoder gives zeros once it has failed.
type positionDecoder struct {
	rest   []byte
	failed bool
}

func (d *positionDecoder) number() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		*d = positionDecoder{failed: true}
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *positionDecoder) offset() int64 {
	v := int64(d.number())
	d.failed = d.failed || v < 0
	return v
}

func (d *positionDecoder) length() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		*d = positionDecoder{failed: true}
		return 0
	}
	return int(n)
}

func (d *positionDecoder) text() string {
	n := d.length()
	s := string(d.rest[:n])
	d.rest = d.rest[n:]
	return s
}

func (d *positionDecoder) run() *seenRun {
	run := &seenRun{partial: map[uint64]*block{}}
	for range d.length() {
		run.whole = append(run.whole, span{d.number(), d.number()})
	}
	for range d.length() {
		index, full, mixed := d.number(), d.number(), d.number()
		b := new(block)
		for i := range b {
			if full>>i&1 != 0 {
				b[i] = allBits
			} else if mixed>>i&1 != 0 {
				b[i] = d.number()
			}
		}
		run.partial[index] = b
	}
	return run
}
