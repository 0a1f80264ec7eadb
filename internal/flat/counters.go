package flat

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hicam/hicam/internal/protofield"
	"github.com/hicam/hicam/wire"
)

// columns is scratch space for one Counters message.
type columns struct{ keys, tagValues, values []uint64 }

// group is the points that came in one Counters message.
type group struct{ first, end int }

// protoCounters turns a Counters message into a point for each of its values.
func (b *Batch) protoCounters(data []byte) error {
	c := &b.columns
	c.keys, c.tagValues, c.values = c.keys[:0], c.tagValues[:0], c.values[:0]
	var name uint32
	m := message{data: data}
	for m.more() {
		switch key := m.varint(); key {
		case protofield.PointName<<3 | varint:
			name = index(m.varint())
		case protofield.CountersKeys<<3 | counted, protofield.CountersKeys<<3 | varint:
			c.keys = m.appendVarints(c.keys, key, wire.MaxEntries)
		case protofield.CountersTagValues<<3 | counted, protofield.CountersTagValues<<3 | varint:
			c.tagValues = m.appendVarints(c.tagValues, key, wire.MaxEntries)
		case protofield.CountersValues<<3 | counted, protofield.CountersValues<<3 | varint:
			c.values = m.appendVarints(c.values, key, wire.MaxPoints)
		default:
			m.unknown(key)
		}
	}
	if m.err != nil {
		return m.err
	}
	if len(c.tagValues) != len(c.keys)*len(c.values) {
		return in("tag_values", problem("%d keys for each of %d values need %d indexes, not %d",
			len(c.keys), len(c.values), len(c.keys)*len(c.values), len(c.tagValues)))
	}

	tags, points := extend(&b.pointTags, len(c.tagValues)), extend(&b.Points, len(c.values))
	for k, key := range c.keys {
		for i := k; i < len(tags); i += len(c.keys) {
			tags[i] = Tag{index(key), index(c.tagValues[i])}
		}
	}
	from, width := uint32(len(b.pointTags)-len(tags)), uint32(len(c.keys))
	for i, v := range c.values {
		p := &points[i]
		p.Value, p.Name, p.Kind, p.LikeLast = protowire.DecodeZigZag(v), name, Counter, true
		p.tagsFrom, p.tagsTo, from = from, from+width, from+width
	}
	if len(points) > 1 {
		b.groups = append(b.groups, group{len(b.Points) - len(points), len(b.Points)})
	}
	return nil
}

// extend makes a slice longer by n, and returns the new part.
func extend[T any](s *[]T, n int) []T {
	old := len(*s)
	*s = slices.Grow(*s, n)[:old+n]
	return (*s)[old:]
}

// appendVarints reads a repeated field's next element, or its packed run.
func (m *message) appendVarints(list []uint64, key uint64, limit int) []uint64 {
	if key&7 == varint {
		list = append(list, m.varint())
	} else {
		packed := message{data: m.bytes()}
		for packed.more() && len(list) <= limit {
			part := packed.data[packed.pos:min(len(packed.data), packed.pos+4096)]
			before := len(list)
			count, length := shortVarints(extend(&list, len(part)), part)
			if list, packed.pos = list[:before+count], packed.pos+length; packed.more() {
				list = append(list, packed.varint())
			}
		}
		if packed.err != nil {
			m.fail(packed.err)
		}
	}
	if len(list) > limit {
		m.fail(tooManyEntries())
	}
	return list
}

// shortVarints reads data into out, which is as long, up to a varint that is cut
// off or has ten bytes. Their lengths are too random for a processor to predict,
// so it does the same for every byte, and does not branch.
func shortVarints(out []uint64, data []byte) (count, length int) {
	var value, shift uint64
	for _, b := range data {
		value |= uint64(b&0x7F) << (shift & 63)
		out[count] = value
		more := uint64(int8(b) >> 7) // all ones, or 0
		count, length = count+1+int(more), length+1
		if value, shift = value&more, (shift+7)&more; shift == 63 {
			break
		}
	}
	return count, length - int(shift/7)
}
