package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/hicam/hicam/internal/protofield"
	"github.com/hicam/hicam/wire"
	"google.golang.org/protobuf/encoding/protowire"
)

// The generator shares the machine with the server, so these join pieces that
// were encoded beforehand. The workload's strings need no escaping.

// An encoder returns a request's body, which is good until its next call. Each
// connection has its own.
type encoder func(*request) []byte

func appendField[T string | []byte](dst []byte, field protowire.Number, v T) []byte {
	dst = protowire.AppendTag(dst, field, protowire.BytesType)
	return append(binary.AppendUvarint(dst, uint64(len(v))), v...)
}

func appendNumber(dst []byte, field protowire.Number, v uint64) []byte {
	return binary.AppendUvarint(protowire.AppendTag(dst, field, protowire.VarintType), v)
}

func jsonEncoders(w *workload) func() encoder {
	var starts [4]string
	for s := range slot(len(starts)) {
		starts[s] = fmt.Sprintf(`{"name":%q,"tags":{"op":%q,"path":"`, metricNames[s.name()], ops[s.op()])
	}
	return func() encoder {
		var b []byte
		return func(r *request) []byte {
			b = fmt.Appendf(b[:0], `{"id":%q,"time":%q,"tags":{`, r.id, w.time.Format(time.RFC3339))
			for _, tag := range w.batchTags(r) {
				b = fmt.Appendf(b, `%q:%q,`, tag[0], tag[1])
			}
			b = append(b[:len(b)-1], `},"counters":[`...)
			for _, s := range &w.orders[r.order] {
				b = append(append(b, starts[s%4]...), w.apps[r.app].paths[s.path()]...)
				b = append(strconv.AppendInt(append(b, `"},"value":`...), r.values[s], 10), "},"...)
			}
			return append(b[:len(b)-1], "]}"...)
		}
	}
}

// protoPlan is what is fixed about a protobuf body with one order of points. The
// string table has the batch's tags, then each string where a point first needs
// it, as wire.Batch.AppendProto makes it.
type protoPlan struct {
	table  []tableEntry
	groups [len(metricNames)][]byte // each name's Counters, up to its values
}

// tableEntry is text or, if that is empty, one of the app's paths.
type tableEntry struct {
	text string
	path int
}

func newProtoPlan(order *[pointsPerRequest]slot, batchStrings int) *protoPlan {
	p, indexes := new(protoPlan), map[tableEntry]uint64{}
	index := func(e tableEntry) uint64 {
		if _, ok := indexes[e]; !ok {
			indexes[e] = uint64(batchStrings + len(p.table))
			p.table = append(p.table, e)
		}
		return indexes[e]
	}
	keys := binary.AppendUvarint(binary.AppendUvarint(nil, index(tableEntry{text: "op"})), index(tableEntry{text: "path"}))
	var tagValues [len(metricNames)][]byte
	for _, s := range order {
		p.groups[s.name()] = appendNumber(nil, protofield.PointName, index(tableEntry{text: metricNames[s.name()]}))
		for _, e := range []tableEntry{{text: ops[s.op()]}, {path: s.path()}} {
			tagValues[s.name()] = binary.AppendUvarint(tagValues[s.name()], index(e))
		}
	}
	for name, head := range p.groups {
		p.groups[name] = appendField(appendField(head, protofield.CountersKeys, keys), protofield.CountersTagValues, tagValues[name])
	}
	return p
}

func protoEncoders(w *workload) func() encoder {
	batchTags := []byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	var plans [orderCount]*protoPlan
	for i := range plans {
		plans[i] = newProtoPlan(&w.orders[i], len(batchTags))
	}
	return func() encoder {
		var b, group []byte
		var values [len(metricNames)][]byte
		return func(r *request) []byte {
			plan := plans[r.order]
			b = appendNumber(b[:0], protofield.BatchVersion, wire.BatchVersion)
			b = appendField(b, protofield.BatchID, r.id)
			b = appendNumber(b, protofield.BatchTime, uint64(w.time.UnixMilli()))
			for _, tag := range w.batchTags(r) {
				b = appendField(appendField(b, protofield.BatchStrings, tag[0]), protofield.BatchStrings, tag[1])
			}
			for _, e := range plan.table {
				if e.text == "" {
					e.text = w.apps[r.app].paths[e.path]
				}
				b = appendField(b, protofield.BatchStrings, e.text)
			}
			b = appendField(b, protofield.BatchTags, batchTags)
			for name := range values {
				values[name] = values[name][:0]
			}
			for _, s := range &w.orders[r.order] {
				values[s.name()] = binary.AppendUvarint(values[s.name()], protowire.EncodeZigZag(r.values[s]))
			}
			for i := range values {
				name := (w.orders[r.order][0].name() + i) % len(values) // the first point's comes first
				group = appendField(append(group[:0], plan.groups[name]...), protofield.CountersValues, values[name])
				b = appendField(b, protofield.BatchCounters, group)
			}
			return b
		}
	}
}

func withZstd(newEncoder func() encoder) (func() encoder, error) {
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	return func() encoder {
		encode := newEncoder()
		var b []byte
		return func(r *request) []byte {
			b = z.EncodeAll(encode(r), b[:0])
			return b
		}
	}, err
}

// Field numbers of Prometheus's remote write protocol, version 1.
const (
	writeSeries                = 1
	seriesLabels, seriesSample = 1, 2
	labelName, labelValue      = 1, 2
	sampleValue, sampleTime    = 1, 2
)

func appendLabel(dst []byte, name, value string) []byte {
	dst = protowire.AppendTag(dst, seriesLabels, protowire.BytesType)
	dst = binary.AppendUvarint(dst, uint64(2+protowire.SizeBytes(len(name))+protowire.SizeBytes(len(value))))
	return appendField(appendField(dst, labelName, name), labelValue, value)
}

// remoteWriteEncoders sorts the labels and compresses with Snappy, as the protocol requires.
func remoteWriteEncoders(w *workload) func() encoder {
	return func() encoder {
		var b, series, before, after, sample, packed []byte
		return func(r *request) []byte {
			b, before, after = b[:0], before[:0], after[:0]
			for _, tag := range w.batchTags(r) {
				if tag[0] < "op" {
					before = appendLabel(before, tag[0], tag[1])
				} else {
					after = appendLabel(after, tag[0], tag[1])
				}
			}
			now := uint64(time.Now().UnixMilli())
			for _, s := range &w.orders[r.order] {
				series = append(appendLabel(series[:0], "__name__", metricNames[s.name()]), before...)
				series = appendLabel(series, "op", ops[s.op()])
				series = append(appendLabel(series, "path", w.apps[r.app].paths[s.path()]), after...)
				sample = protowire.AppendTag(sample[:0], sampleValue, protowire.Fixed64Type)
				sample = appendNumber(protowire.AppendFixed64(sample, math.Float64bits(float64(r.values[s]))), sampleTime, now)
				series = appendField(series, seriesSample, sample)
				b = appendField(b, writeSeries, series)
			}
			packed = s2.EncodeSnappy(packed[:cap(packed)], b)
			return packed
		}
	}
}
