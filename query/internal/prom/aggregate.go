package prom

import (
	"cmp"
	"math"
	"slices"

	"github.com/VictoriaMetrics/metricsql"
)

var aggregators = map[string]func(values []float64, param float64) float64{
	"sum":      func(v []float64, _ float64) float64 { return total(v) },
	"min":      func(v []float64, _ float64) float64 { return reduce(v, least) },
	"max":      func(v []float64, _ float64) float64 { return reduce(v, greatest) },
	"avg":      func(v []float64, _ float64) float64 { return mean(v) },
	"count":    func(v []float64, _ float64) float64 { return float64(len(v)) },
	"group":    func([]float64, float64) float64 { return 1 },
	"stdvar":   func(v []float64, _ float64) float64 { return variance(v, 0) },
	"stddev":   func(v []float64, _ float64) float64 { return math.Sqrt(variance(v, 0)) },
	"quantile": func(v []float64, q float64) float64 { return quantile(q, v, 0) },
}

func (e *evaluation) aggregate(expr *metricsql.AggrFuncExpr, g grid, h hint) (result, error) {
	name, group := expr.Name, groupingOf(expr.Modifier)
	ranks, combine := name == "topk" || name == "bottomk", aggregators[name]
	if !ranks && combine == nil {
		return result{}, unsupported("the aggregation %s", name)
	}
	if expr.Limit != 0 {
		return result{}, unsupported("limit after an aggregation; use topk")
	}
	params, n := make([]float64, g.n), 1
	if ranks || name == "quantile" {
		n = 2
	}
	err := countArgs(name, expr.Args, n, n)
	if err == nil && n == 2 {
		params, err = e.evalScalar(name, expr.Args[0], g)
	}
	if err != nil {
		return result{}, err
	}
	r, err := e.evalVector(name, expr.Args[n-1], g, h.through(name, group, params))
	if err != nil {
		return result{}, err
	}
	e.checkLabels(group.names)

	groupOf := e.rewriter(group.trim)
	var values []float64
	for i, samples := range r.steps {
		var out []sample
		for _, members := range partition(samples, groupOf) {
			if ranks {
				sortByValue(members, name == "topk")
				out = append(out, members[:atMost(params[i], len(members))]...)
				continue
			}
			if name == "sum" && r.distinct && len(members) > 1 {
				return result{}, invalid("this sum would add up distinct counts; apply it directly to one set, which unites its series")
			}
			values = values[:0]
			for _, s := range members {
				values = append(values, s.value)
			}
			out = append(out, sample{groupOf(members[0].labels), combine(values, params[i])})
		}
		r.steps[i] = out
	}
	r.distinct = r.distinct && name != "count" && name != "group"
	// A group whose series are all idle comes to zero. What topk leaves out need not be idle.
	r.sparse = r.sparse && !ranks && name != "group"
	return r, nil
}

// through returns the hint for an aggregation's operand.
func (h hint) through(op string, group grouping, params []float64) (inner hint) {
	inner.none = h.none
	// A label that tells the groups apart selects whole groups.
	for _, m := range h.where {
		if group.keeps(m.Tag) {
			inner.where = append(inner.where, m)
		}
	}
	switch op {
	case "sum", "min", "max":
		inner.op, inner.group = op, group
		if op == "sum" && h.op == "" {
			inner.top = h.top
		}
	case "topk":
		if len(group.names) == 0 && !group.without {
			inner.top = atMost(reduce(params, greatest), math.MaxInt32)
		}
	}
	return inner
}

func atMost(k float64, n int) int {
	if k >= 1 {
		return int(min(k, float64(n)))
	}
	return 0
}

// partition splits samples by group, in the order in which the groups first appear.
func partition(samples []sample, groupOf func(*labels) *labels) (groups [][]sample) {
	index := map[*labels]int{}
	for _, s := range samples {
		group := groupOf(s.labels)
		i, seen := index[group]
		if !seen {
			i, index[group], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], s)
	}
	return groups
}

// sortByValue puts NaN last, either way.
func sortByValue(samples []sample, descending bool) {
	sign := -1.0
	if descending {
		sign = 1
	}
	slices.SortFunc(samples, func(a, b sample) int {
		if c := cmp.Compare(sign*b.value, sign*a.value); c != 0 {
			return c
		}
		return compareLabels(a.labels, b.labels)
	})
}
