// Package flat decodes a batch, from JSON or protobuf, into a few reusable
// slices in which each name and tag is an index into one table of strings.
//
// Decoding allocates nothing per point, and enforces the limits of package
// wire. What a Batch holds points into the decoded body, which must not change
// while the Batch is in use.
package flat

import (
	"math"
	"time"
	"unsafe"

	"github.com/hicam/hicam/internal/intern"
	"github.com/hicam/hicam/wire"
)

// Kind is the kind of a point.
type Kind uint8

// The kinds, in the order of a batch's fields.
const (
	Counter Kind = iota
	Gauge
	Histogram
	Set
)

var sections = [...]string{Counter: "counters", Gauge: "gauges", Histogram: "histograms", Set: "sets"}

// Tag is two indexes into Batch.Strings. Equal keys have equal indexes, and no
// value is empty.
type Tag struct{ Key, Value uint32 }

// Point is one counter, gauge, histogram or set.
type Point struct {
	// Value is a counter's delta, or the place of a set in Batch.Sets.
	// Reading and Batch.Buckets interpret it for the other kinds.
	Value            int64
	Name             uint32 // index into Batch.Strings
	tagsFrom, tagsTo uint32
	Kind             Kind
	// LikeLast is set only if the point before has the same kind, name and keys.
	LikeLast bool
}

// Reading returns a gauge's value.
func (p *Point) Reading() float64 { return math.Float64frombits(uint64(p.Value)) }

// Bucket is a wire.Bucket whose GT is NaN where it is unstated.
type Bucket struct {
	GT, LE float64
	Count  int64
}

// Wire converts the bucket.
func (k Bucket) Wire() wire.Bucket {
	if math.IsNaN(k.GT) {
		return wire.Bucket{LE: k.LE, Count: k.Count}
	}
	return wire.Bucket{GT: &k.GT, LE: k.LE, Count: k.Count}
}

// SetPoint is what a set holds. Whether that fits its id type is not checked
// here, as the type can depend on the configuration.
type SetPoint struct {
	IDs, Partial           []byte
	membersFrom, membersTo int
}

// Batch is a decoded batch. The zero value is ready to decode into.
type Batch struct {
	ID      []byte
	TimeMS  int64 // Unix milliseconds, if HasTime
	HasTime bool
	Strings [][]byte
	Tags    []Tag
	Points  []Point
	Sets    []SetPoint
	// ExpandedBytes is the names and tags of all points, written out in full.
	ExpandedBytes int64

	pointTags []Tag
	buckets   []Bucket
	members   [][]byte

	texts     intern.Table // JSON's strings
	unescaped []byte       // JSON's strings that could not be used in place
	indexes   []uint64     // protobuf's tags, before they are paired
	columns   columns
	groups    []group
	keys      keyTable
}

// PointTags returns the point's own tags, without the batch's.
func (b *Batch) PointTags(p *Point) []Tag { return b.pointTags[p.tagsFrom:p.tagsTo] }

// RunTags returns the own tags of consecutive points that are all LikeLast.
func (b *Batch) RunTags(run []Point) []Tag {
	return b.pointTags[run[0].tagsFrom:run[len(run)-1].tagsTo]
}

// Buckets returns a histogram's buckets.
func (b *Batch) Buckets(p *Point) []Bucket { return b.buckets[p.Value>>32 : uint32(p.Value)] }

// bucketsSince is the Value of a histogram that has the buckets from from on.
func (b *Batch) bucketsSince(from int) int64 { return int64(from)<<32 | int64(len(b.buckets)) }

// Members returns the members that a set lists as text.
func (b *Batch) Members(s *SetPoint) [][]byte { return b.members[s.membersFrom:s.membersTo] }

// Bytes returns the memory that the batch holds, apart from the body.
func (b *Batch) Bytes() int {
	return sliceBytes(b.Strings) + sliceBytes(b.Tags) + sliceBytes(b.Points) + sliceBytes(b.Sets) +
		sliceBytes(b.pointTags) + sliceBytes(b.buckets) + sliceBytes(b.members) + sliceBytes(b.indexes) +
		sliceBytes(b.columns.keys) + sliceBytes(b.columns.tagValues) + sliceBytes(b.columns.values) + sliceBytes(b.groups) +
		b.texts.Bytes() + cap(b.unescaped) + sliceBytes(b.keys.uses) + b.keys.texts.Bytes()
}

func sliceBytes[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(s[0])) }

func (b *Batch) reset() {
	b.ID, b.TimeMS, b.HasTime = nil, 0, false
	b.Strings, b.Tags, b.Points, b.Sets = b.Strings[:0], b.Tags[:0], b.Points[:0], b.Sets[:0]
	b.pointTags, b.buckets, b.members = b.pointTags[:0], b.buckets[:0], b.members[:0]
	b.unescaped, b.groups = b.unescaped[:0], b.groups[:0]
	b.texts.Reset()
}

// full is checked after each entry, so that memory stops growing at the limit.
func (b *Batch) full() bool {
	return len(b.Points) > wire.MaxPoints ||
		len(b.Strings)+b.texts.Len()+len(b.Tags)+len(b.Points)+len(b.pointTags)+len(b.buckets)+len(b.members) > wire.MaxEntries
}

// Wire returns a copy of the batch in its public form.
func (b *Batch) Wire() wire.Batch {
	w := wire.Batch{ID: string(b.ID), Tags: b.tagMap(b.Tags)}
	if b.HasTime {
		w.Time = time.UnixMilli(b.TimeMS).UTC()
	}
	for i := range b.Points {
		p := &b.Points[i]
		name, tags := string(b.Strings[p.Name]), b.tagMap(b.PointTags(p))
		switch p.Kind {
		case Counter:
			w.Counters = append(w.Counters, wire.Counter{Name: name, Tags: tags, Value: p.Value})
		case Gauge:
			w.Gauges = append(w.Gauges, wire.Gauge{Name: name, Tags: tags, Value: p.Reading()})
		case Histogram:
			h := wire.Histogram{Name: name, Tags: tags}
			for _, k := range b.Buckets(p) {
				h.Buckets = append(h.Buckets, k.Wire())
			}
			w.Histograms = append(w.Histograms, h)
		case Set:
			from := &b.Sets[p.Value]
			s := wire.Set{Name: name, Tags: tags, IDs: string(from.IDs), Partial: append([]byte(nil), from.Partial...)}
			for _, m := range b.Members(from) {
				s.Members = append(s.Members, string(m))
			}
			w.Sets = append(w.Sets, s)
		}
	}
	return w
}

func (b *Batch) tagMap(tags []Tag) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	m := make(map[string]string, len(tags))
	for _, t := range tags {
		m[string(b.Strings[t.Key])] = string(b.Strings[t.Value])
	}
	return m
}
