package reporter

import "github.com/hicam/hicam/bitmapagg"

type kind byte

const (
	counterKind kind = iota
	gaugeKind
	histogramKind
	setKind
)

// sample is one call's contribution to a series.
type sample struct {
	kind    kind
	n       int64 // a counter's delta, or a bucket's
	reading float64
	bucket  bounds
	ids     bitmapagg.IDType
	member  string
}

type bounds struct{ gt, le float64 }

// total is a sum that cannot overflow: it goes on in a new part.
type total struct {
	last int64
	full []int64
}

func (t *total) add(n int64) {
	sum := t.last + n
	if (sum < t.last) != (n < 0) {
		t.full, sum = append(t.full, t.last), n
	}
	t.last = sum
}

func (t *total) merge(other total) {
	t.full = append(t.full, other.full...)
	t.add(other.last)
}

// parts returns numbers that add up to the total.
func (t total) parts() []int64 {
	if t.last == 0 {
		return t.full
	}
	return append(t.full, t.last)
}

// series is what one key has gathered in one period. Only its kind's field is used.
type series struct {
	kind    kind
	sum     total
	reading float64
	buckets map[bounds]total
	members *bitmapagg.Set
}

// Heap bytes, with a share of the map that holds each.
const (
	seriesBytes = 128
	bucketBytes = 80
)

func (s *series) bytes() int {
	n := seriesBytes + 8*len(s.sum.full)
	if s.buckets != nil {
		n += bucketBytes * max(len(s.buckets), 6) // the smallest map has eight slots
	}
	if s.members != nil {
		n += s.members.MemoryBytes()
	}
	return n
}

func (s *series) add(v sample) error {
	switch s.kind {
	case counterKind:
		s.sum.add(v.n)
	case gaugeKind:
		s.reading = v.reading
	case histogramKind:
		if s.buckets == nil {
			s.buckets = map[bounds]total{}
		}
		t := s.buckets[v.bucket]
		t.add(v.n)
		s.buckets[v.bucket] = t
	case setKind:
		if s.members == nil {
			if _, err := bitmapagg.ParseIDType(v.ids.String()); err != nil {
				return err
			}
			s.members = bitmapagg.New(v.ids)
		}
		return s.members.Add(v.member)
	}
	return nil
}

// merge takes in the same key's series of a later period.
func (s *series) merge(later *series) {
	s.sum.merge(later.sum)
	s.reading = later.reading
	for b, n := range later.buckets {
		t := s.buckets[b]
		t.merge(n)
		s.buckets[b] = t
	}
	if s.members != nil {
		_ = s.members.Merge(later.members) // the id type is part of the key, so they agree
	}
}
