package api

import (
	"math"
	"slices"
	"sort"

	"github.com/hicam/hicam/wire"
)

// A distribution spreads each bucket's observations evenly between its bounds.
// Buckets may overlap, as senders need not agree on theirs.
type distribution struct {
	spans  []span
	bounds []float64 // of all spans, ascending
	total  float64
	// Observations without an upper bound are put at their lower one. openFrom is
	// the least of those, and closedBelow counts the other observations up to it.
	openFrom, closedBelow float64
}

// A span may be a single point.
type span struct{ low, high, count float64 }

func newDistribution(buckets []wire.Bucket) distribution {
	d := distribution{openFrom: math.Inf(1)}
	var open []span
	below := math.Inf(-1) // the last upper bound that is less than this bucket's
	for i, b := range buckets {
		if i > 0 && buckets[i-1].LE < b.LE {
			below = buckets[i-1].LE
		}
		s := span{below, b.LE, float64(b.Count)}
		if b.GT != nil {
			s.low = *b.GT
		}
		switch {
		case b.Count == 0:
			continue
		case math.IsInf(s.low, -1) && math.IsInf(s.high, 0):
			return distribution{} // these could be anywhere, and so could any quantile
		case math.IsInf(s.high, 1):
			s.high = s.low
			open, d.openFrom = append(open, s), min(d.openFrom, s.low)
		case math.IsInf(s.low, -1):
			s.low = min(0, s.high) // as Prometheus assumes
			fallthrough
		default:
			d.spans = append(d.spans, s)
		}
		d.bounds, d.total = append(d.bounds, s.low, s.high), d.total+s.count
	}
	d.closedBelow, _ = d.upTo(d.openFrom)
	d.spans = append(d.spans, open...)
	slices.Sort(d.bounds)
	d.bounds = slices.Compact(d.bounds)
	return d
}

// upTo counts the observations up to x, and those of them that are at x itself.
func (d distribution) upTo(x float64) (count, at float64) {
	for _, s := range d.spans {
		if x >= s.high {
			count += s.count
		} else if x > s.low {
			count += s.count * ((x/2 - s.low/2) / (s.high/2 - s.low/2)) // halved, so that no width overflows
		}
		if s.low == x && s.high == x {
			at += s.count
		}
	}
	return count, at
}

// quantile is NaN if the buckets say nothing of it. With atLeast, it is only a lower bound.
func (d distribution) quantile(q float64) (estimate float64, atLeast bool) {
	if d.total == 0 {
		return math.NaN(), false
	}
	rank := q * d.total
	atLeast = !math.IsInf(d.openFrom, 1) && (rank > d.closedBelow || d.closedBelow == 0)
	i := sort.Search(len(d.bounds)-1, func(i int) bool {
		count, _ := d.upTo(d.bounds[i])
		return count >= rank
	})
	count, at := d.upTo(d.bounds[i])
	if i == 0 || rank >= count-at {
		return d.bounds[i], atLeast
	}
	before, _ := d.upTo(d.bounds[i-1])
	part := (rank - before) / (count - at - before)
	return d.bounds[i-1]*(1-part) + d.bounds[i]*part, atLeast
}
