package flat

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hicam/hicam/internal/protofield"
	"github.com/hicam/hicam/wire"
)

// A field's key is its number, shifted left by 3, and one of these.
const (
	varint  = uint64(protowire.VarintType)
	fixed64 = uint64(protowire.Fixed64Type)
	counted = uint64(protowire.BytesType)
)

// DecodeProto replaces the batch with the one that body holds as protobuf.
func (b *Batch) DecodeProto(body []byte) error {
	b.reset()
	var batchTags []uint64
	counterGroups := 0
	for m := (message{data: body}); m.more(); {
		var err error
		switch key := m.varint(); key {
		case protofield.BatchVersion<<3 | varint:
			if v := m.varint(); v != 0 {
				err = in("version", checkVersion(int64(v)))
			}
		case protofield.BatchID<<3 | counted:
			b.ID = m.bytes()
			err = in("id", checkUTF8(b.ID))
		case protofield.BatchTime<<3 | varint:
			b.TimeMS, b.HasTime = int64(m.varint()), true
		case protofield.BatchStrings<<3 | counted:
			text := m.bytes()
			if err = checkUTF8(text); err != nil {
				err = in("strings", at(len(b.Strings), err))
			}
			b.Strings = append(b.Strings, text)
			m.pos += b.plainStrings(m.data[m.pos:])
		case protofield.BatchTags<<3 | counted, protofield.BatchTags<<3 | varint:
			batchTags = m.appendVarints(batchTags, key, 2*wire.MaxEntries)
		case protofield.BatchCounters<<3 | counted:
			if err = b.protoCounters(m.bytes()); err != nil {
				err = in("counters", at(counterGroups, err))
			}
			counterGroups++
		case protofield.BatchGauges<<3 | counted, protofield.BatchHistograms<<3 | counted, protofield.BatchSets<<3 | counted:
			b.Points = append(b.Points, Point{Kind: Kind(key>>3 - protofield.BatchCounters)})
			if err = b.protoPoint(&b.Points[len(b.Points)-1], m.bytes()); err != nil {
				err = inPoint(b.Points, err)
			}
		default:
			m.unknown(key)
		}
		switch {
		case m.err != nil:
			return m.err
		case err != nil:
			return err
		case b.full():
			return tooManyEntries()
		}
	}
	var err error
	if b.Tags, err = appendPairs(b.Tags, batchTags); err != nil {
		return in("tags", err)
	}
	return b.check()
}

func (b *Batch) protoPoint(p *Point, data []byte) error {
	b.indexes = b.indexes[:0]
	bucketsFrom := len(b.buckets)
	if p.Kind == Set {
		p.Value = int64(len(b.Sets))
		b.Sets = append(b.Sets, SetPoint{membersFrom: len(b.members), membersTo: len(b.members)})
	}
	m := message{data: data}
	for m.more() {
		switch key := m.varint(); {
		case key == protofield.PointName<<3|varint:
			p.Name = index(m.varint())
		case key == protofield.PointTags<<3|counted, key == protofield.PointTags<<3|varint:
			b.indexes = m.appendVarints(b.indexes, key, 2*wire.MaxEntries)
		case p.Kind == Gauge && key == protofield.GaugeValue<<3|fixed64:
			p.Value = int64(math.Float64bits(m.double()))
		case p.Kind == Histogram && key == protofield.HistogramBuckets<<3|counted:
			if err := b.protoBucket(m.bytes()); err != nil {
				return in("buckets", at(len(b.buckets)-bucketsFrom-1, err))
			}
		case p.Kind == Set:
			if err := b.protoSetField(&b.Sets[p.Value], &m, key); err != nil {
				return err
			}
		default:
			m.unknown(key)
		}
	}
	if m.err != nil {
		return m.err
	}
	if p.Kind == Histogram {
		p.Value = b.bucketsSince(bucketsFrom)
	}
	var err error
	p.tagsFrom = uint32(len(b.pointTags))
	b.pointTags, err = appendPairs(b.pointTags, b.indexes)
	p.tagsTo = uint32(len(b.pointTags))
	return in("tags", err)
}

func (b *Batch) protoBucket(data []byte) error {
	b.buckets = append(b.buckets, Bucket{GT: math.NaN()})
	k := &b.buckets[len(b.buckets)-1]
	m := message{data: data}
	for m.more() {
		switch key := m.varint(); key {
		case protofield.BucketLE<<3 | fixed64:
			k.LE = m.double()
		case protofield.BucketCount<<3 | varint:
			k.Count = int64(m.varint())
		case protofield.BucketGT<<3 | fixed64:
			if k.GT = m.double(); math.IsNaN(k.GT) {
				return in("gt", problem("NaN is not a lower bound"))
			}
		default:
			m.unknown(key)
		}
	}
	if b.full() {
		return tooManyEntries()
	}
	return m.err
}

func (b *Batch) protoSetField(s *SetPoint, m *message, key uint64) error {
	switch key {
	case protofield.SetIDs<<3 | counted:
		s.IDs = m.bytes()
		return in("ids", checkUTF8(s.IDs))
	case protofield.SetPartial<<3 | counted:
		s.Partial = m.bytes()
	case protofield.SetMembers<<3 | counted:
		member := m.bytes()
		if err := checkUTF8(member); err != nil {
			return in("members", at(s.membersTo-s.membersFrom, err))
		}
		b.members = append(b.members, member)
		s.membersTo++
		if b.full() {
			return tooManyEntries()
		}
	default:
		m.unknown(key)
	}
	return nil
}

func appendPairs(tags []Tag, indexes []uint64) ([]Tag, error) {
	if len(indexes)%2 != 0 {
		return tags, problem("%d indexes do not make pairs of key and value", len(indexes))
	}
	for i := 1; i < len(indexes); i += 2 {
		tags = append(tags, Tag{index(indexes[i-1]), index(indexes[i])})
	}
	return tags, nil
}

// plainStrings takes strings from the front of data for as long as they are like
// a usual path, 8 to 127 bytes of ASCII, and returns their length.
func (b *Batch) plainStrings(data []byte) int {
	table, rest := b.Strings, data
	for len(rest) >= 2 && rest[0] == byte(protofield.BatchStrings<<3|counted) && len(table) < wire.MaxEntries {
		end := 2 + int(rest[1])
		if rest[1] >= 0x80 || end > len(rest) || !isLongASCII(rest[2:end]) {
			break
		}
		table, rest = append(table, rest[2:end:end]), rest[end:]
	}
	b.Strings = table
	return len(data) - len(rest)
}

// isLongASCII is quicker than utf8.Valid for text as long as a path.
func isLongASCII(text []byte) bool {
	if len(text) < 8 {
		return false
	}
	all := binary.LittleEndian.Uint64(text[len(text)-8:])
	for ; len(text) > 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	return all&0x8080808080808080 == 0
}

func checkUTF8(text []byte) error {
	if !utf8.Valid(text) {
		return problem("%q is not valid UTF-8", shorten(text))
	}
	return nil
}

// message reads protobuf's primitives. After an error it is at its end, and
// reads return zero values.
type message struct {
	data []byte
	pos  int
	err  error
}

func (m *message) more() bool { return m.pos < len(m.data) }

func (m *message) fail(err error) {
	if m.err == nil {
		m.err = err
	}
	m.pos = len(m.data)
}

func (m *message) malformed(code int) {
	m.fail(problem("malformed protobuf: %v", protowire.ParseError(code)))
}

func (m *message) unknown(key uint64) {
	m.fail(problem("unknown protobuf field %d of wire type %d; see batch.proto", key>>3, key&7))
}

func (m *message) varint() uint64 {
	if m.pos < len(m.data) && m.data[m.pos] < 0x80 {
		m.pos++
		return uint64(m.data[m.pos-1])
	}
	v, n := protowire.ConsumeVarint(m.data[m.pos:])
	if n < 0 {
		m.malformed(n)
		return 0
	}
	m.pos += n
	return v
}

// index saturates, so that a huge index is refused rather than wrapped.
func index(v uint64) uint32 { return uint32(min(v, math.MaxUint32)) }

func (m *message) double() float64 {
	v, n := protowire.ConsumeFixed64(m.data[m.pos:])
	if n < 0 {
		m.malformed(n)
		return 0
	}
	m.pos += n
	return math.Float64frombits(v)
}

func (m *message) bytes() []byte {
	n := m.varint()
	if n > uint64(len(m.data)-m.pos) {
		m.fail(problem("malformed protobuf: a field of %d bytes is cut off after %d", n, len(m.data)-m.pos))
		return nil
	}
	m.pos += int(n)
	return m.data[m.pos-int(n) : m.pos : m.pos]
}
