package prom

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/store"
)

func showBound(bound float64) string { return strconv.FormatFloat(bound, 'g', -1, 64) }

// boundsOf returns the values of le, ascending. Senders leave out empty buckets,
// but cumulative counts can be added only if all series have the same ones, so
// each gets those of the whole answer. A stated lower bound is one too: without
// it, a quantile would be spread over the empty buckets below.
func (e *evaluation) boundsOf(src source, rows []store.Row) []float64 {
	seen := map[float64]bool{math.Inf(1): true}
	for _, row := range rows {
		for _, b := range row.Buckets {
			if seen[b.LE] = true; b.GT != nil && !math.IsInf(*b.GT, -1) {
				seen[*b.GT] = true
			}
		}
	}
	for _, m := range src.bounds {
		if bound, err := strconv.ParseFloat(m.Value, 64); err == nil && m.Op == ask.Equal && !seen[bound] && !math.IsNaN(bound) && len(rows) > 0 {
			e.warn("No bucket of %s in this range ends at %s, so only those that end below it are counted.", src.name, showBound(bound))
			seen[bound] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(seen)), func(bound float64) bool {
		return slices.ContainsFunc(src.bounds, func(m matcher) bool {
			// "1" and "1.0" are one bound.
			if written, err := strconv.ParseFloat(m.Value, 64); err == nil && written == bound {
				return !m.test(m.Value)
			}
			return !m.test(showBound(bound))
		})
	})
}

// cumulate returns what gives each row's observations up to a bound. Bounds must ascend.
func cumulate(rows []store.Row) func(row int, bound float64) float64 {
	counts, used := make([]float64, len(rows)), make([]int, len(rows))
	return func(row int, bound float64) float64 {
		for buckets := rows[row].Buckets; used[row] < len(buckets) && buckets[used[row]].LE <= bound; used[row]++ {
			counts[row] += float64(buckets[used[row]].Count)
		}
		return counts[row]
	}
}

// A level is a cumulative bucket.
type level struct{ bound, count float64 }

func (e *evaluation) histogramQuantile(args []metricsql.Expr, g grid) (result, error) {
	qs, err := e.evalScalar("histogram_quantile", args[0], g)
	if err != nil {
		return result{}, err
	}
	r, err := e.evalVector("histogram_quantile", args[1], g, hint{})
	if err != nil {
		return result{}, err
	}
	groupOf := e.rewriter(grouping{[]string{boundLabel}, true}.trim)
	var levels []level
	for i, samples := range r.steps {
		var out []sample
		for _, members := range partition(samples, groupOf) {
			levels = levels[:0]
			for _, s := range members {
				if bound, err := strconv.ParseFloat(s.values[boundLabel], 64); err == nil {
					levels = append(levels, level{bound, s.value})
				} else {
					e.warn("histogram_quantile passed over series without a number in le; select name_bucket, and keep le in by (...).")
				}
			}
			if len(levels) > 0 {
				out = append(out, sample{groupOf(members[0].labels), e.interpolate(qs[i], levels)})
			}
		}
		r.steps[i] = out
	}
	return result{steps: r.steps}, nil
}

// interpolate takes observations to be spread evenly over their bucket.
func (e *evaluation) interpolate(q float64, levels []level) float64 {
	if answer, is := outOfRange(q); is {
		e.warn("A quantile is from 0 to 1, not %v.", q)
		return answer
	}
	slices.SortFunc(levels, func(a, b level) int { return cmp.Compare(a.bound, b.bound) })
	all := levels[len(levels)-1]
	if len(levels) < 2 || !math.IsInf(all.bound, 1) || !(all.count > 0) {
		return math.NaN()
	}
	rank := q * all.count
	// Passing over empty buckets keeps the answer free of other series' bounds.
	i := slices.IndexFunc(levels, func(l level) bool { return l.count >= rank && l.count > 0 })
	var below level
	switch {
	case i < 0:
		return math.NaN()
	case i == len(levels)-1:
		return levels[i-1].bound
	case i > 0:
		below = levels[i-1]
	case levels[0].bound <= 0:
		return levels[0].bound
	}
	return below.bound + (levels[i].bound-below.bound)*(rank-below.count)/(levels[i].count-below.count)
}
