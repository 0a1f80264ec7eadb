package wire

import (
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hicam/hicam/internal/protofield"
)

// AppendProto appends the batch's protobuf form to dst. Equal batches give
// equal bytes. Counters of one name and the same tag keys are put together, in
// their order. It checks no limit; the reducer does.
func (b *Batch) AppendProto(dst []byte) []byte {
	e := protoEncoder{index: map[string]uint64{}}
	points := e.appendTags(nil, protofield.BatchTags, b.Tags)
	var m, bucket []byte
	for _, c := range e.group(b.Counters) {
		m = appendBytes(c.head, protofield.CountersTagValues, c.tagValues)
		m = appendBytes(m, protofield.CountersValues, c.values)
		points = appendBytes(points, protofield.BatchCounters, m)
	}
	for _, g := range b.Gauges {
		m = e.appendSeries(m[:0], g.Name, g.Tags)
		m = appendDouble(m, protofield.GaugeValue, g.Value)
		points = appendBytes(points, protofield.BatchGauges, m)
	}
	for _, h := range b.Histograms {
		m = e.appendSeries(m[:0], h.Name, h.Tags)
		for _, k := range h.Buckets {
			bucket = appendDouble(bucket[:0], protofield.BucketLE, k.LE)
			bucket = appendVarint(bucket, protofield.BucketCount, uint64(k.Count))
			if k.GT != nil {
				bucket = appendDouble(bucket, protofield.BucketGT, *k.GT)
			}
			m = appendBytes(m, protofield.HistogramBuckets, bucket)
		}
		points = appendBytes(points, protofield.BatchHistograms, m)
	}
	for _, s := range b.Sets {
		m = e.appendSeries(m[:0], s.Name, s.Tags)
		if s.IDs != "" {
			m = appendBytes(m, protofield.SetIDs, s.IDs)
		}
		for _, member := range s.Members {
			m = appendBytes(m, protofield.SetMembers, member)
		}
		if len(s.Partial) > 0 {
			m = appendBytes(m, protofield.SetPartial, s.Partial)
		}
		points = appendBytes(points, protofield.BatchSets, m)
	}

	dst = appendVarint(dst, protofield.BatchVersion, BatchVersion)
	if b.ID != "" {
		dst = appendBytes(dst, protofield.BatchID, b.ID)
	}
	if !b.Time.IsZero() {
		dst = appendVarint(dst, protofield.BatchTime, uint64(b.Time.UnixMilli()))
	}
	return append(append(dst, e.table...), points...)
}

type protoEncoder struct {
	index  map[string]uint64
	table  []byte // the encoded strings field
	keys   []string
	packed []byte
}

func (e *protoEncoder) intern(s string) uint64 {
	i, ok := e.index[s]
	if !ok {
		i = uint64(len(e.index))
		e.index[s] = i
		e.table = appendBytes(e.table, protofield.BatchStrings, s)
	}
	return i
}

// sortedKeys returns a slice that is valid until the next call.
func (e *protoEncoder) sortedKeys(tags map[string]string) []string {
	e.keys = slices.AppendSeq(e.keys[:0], maps.Keys(tags))
	slices.Sort(e.keys)
	return e.keys
}

// counterGroup is a Counters message: its name and keys, and its packed fields.
type counterGroup struct{ head, tagValues, values []byte }

func (e *protoEncoder) group(counters []Counter) (groups []*counterGroup) {
	byHead := map[string]*counterGroup{}
	var head []byte
	for _, c := range counters {
		keys := e.sortedKeys(c.Tags)
		e.packed = e.packed[:0]
		for _, k := range keys {
			e.packed = protowire.AppendVarint(e.packed, e.intern(k))
		}
		head = appendBytes(appendVarint(head[:0], protofield.PointName, e.intern(c.Name)), protofield.CountersKeys, e.packed)
		g := byHead[string(head)]
		if g == nil {
			g = &counterGroup{head: slices.Clone(head)}
			byHead[string(head)], groups = g, append(groups, g)
		}
		for _, k := range keys {
			g.tagValues = protowire.AppendVarint(g.tagValues, e.intern(c.Tags[k]))
		}
		g.values = protowire.AppendVarint(g.values, protowire.EncodeZigZag(c.Value))
	}
	return groups
}

func (e *protoEncoder) appendSeries(dst []byte, name string, tags map[string]string) []byte {
	dst = appendVarint(dst, protofield.PointName, e.intern(name))
	return e.appendTags(dst, protofield.PointTags, tags)
}

func (e *protoEncoder) appendTags(dst []byte, field protowire.Number, tags map[string]string) []byte {
	if len(tags) == 0 {
		return dst
	}
	e.packed = e.packed[:0]
	for _, k := range e.sortedKeys(tags) {
		e.packed = protowire.AppendVarint(e.packed, e.intern(k))
		e.packed = protowire.AppendVarint(e.packed, e.intern(tags[k]))
	}
	return appendBytes(dst, field, e.packed)
}

func appendVarint(dst []byte, field protowire.Number, v uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), v)
}

func appendDouble(dst []byte, field protowire.Number, v float64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(dst, field, protowire.Fixed64Type), math.Float64bits(v))
}

func appendBytes[T string | []byte](dst []byte, field protowire.Number, v T) []byte {
	dst = protowire.AppendTag(dst, field, protowire.BytesType)
	return append(protowire.AppendVarint(dst, uint64(len(v))), v...)
}
