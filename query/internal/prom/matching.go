package prom

import (
	"cmp"
	"maps"
	"slices"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/query/internal/ask"
)

// maxImpliedBytes bounds a matcher that is made of another result's values.
const maxImpliedBytes = 32 << 10

// matchedOn returns the labels by which the two sides' series meet.
func matchedOn(expr *metricsql.BinaryOpExpr) grouping {
	if expr.GroupModifier.Op == "" {
		return allButName
	}
	return groupingOf(expr.GroupModifier)
}

// join applies an operator to the series of two vectors that match.
func (e *evaluation) join(expr *metricsql.BinaryOpExpr, op operator, left, right result, g grid) (result, error) {
	// Without its zeros, a + b would lose a wherever b is idle. With them, a ratio would be
	// NaN or infinite wherever its divisor is idle, and spoil a mean; it has no sample there.
	skipsZero := g.subquery && right.sparse && (expr.Op == "/" || expr.Op == "%")
	if err := cmp.Or(e.fillIdle(&left, g), e.fillIdle(&right, g)); err != nil {
		return result{}, err
	}
	on, grouped, swapped := matchedOn(expr), expr.JoinModifier.Op != "", expr.JoinModifier.Op == "group_right"
	e.checkLabels(slices.Concat(on.names, expr.JoinModifier.Args))
	many, one, oneSide := left, right, "right"
	if swapped {
		many, one, oneSide = right, left, "left"
	}
	signature, joined := e.rewriter(on.trim), map[[2]*labels]*labels{}
	labelsOf := func(ofMany, ofOne *labels) *labels {
		pair := [2]*labels{ofMany, ofOne}
		if joined[pair] == nil {
			values := ofMany.clone()
			if !grouped {
				on.trim(values)
			}
			if name := ofMany.values[nameLabel]; !op.filters {
				delete(values, nameLabel)
			} else if on.without {
				values[nameLabel] = name
			}
			for _, name := range expr.JoinModifier.Args {
				values[name] = ofOne.values[name]
			}
			joined[pair] = e.intern(values)
		}
		return joined[pair]
	}
	for i, samples := range many.steps {
		if len(samples) == 0 {
			continue
		}
		partners, used := map[*labels]sample{}, map[*labels]bool{}
		for _, s := range one.steps[i] {
			if _, seen := partners[signature(s.labels)]; seen {
				return result{}, invalid("several series on the %s of %s match on %.300v; aggregate that side, or use group_left or group_right",
					oneSide, expr.Op, signature(s.labels).values)
			}
			partners[signature(s.labels)] = s
		}
		many.steps[i] = samples[:0]
		for _, s := range samples {
			partner, found := partners[signature(s.labels)]
			a, b := s.value, partner.value
			if swapped {
				a, b = b, a
			}
			value, keep := op.apply(a, b)
			if !found || !keep || skipsZero && b == 0 {
				continue
			}
			if !grouped && used[partner.labels] {
				return result{}, invalid("several series on the left of %s match on %.300v; aggregate that side, or use group_left",
					expr.Op, signature(s.labels).values)
			}
			used[partner.labels] = true
			many.steps[i] = append(many.steps[i], sample{labelsOf(s.labels, partner.labels), value})
		}
	}
	many.distinct = left.distinct && op.filters
	return many, nil
}

func (e *evaluation) setOperation(expr *metricsql.BinaryOpExpr, g grid) (result, error) {
	right, err := e.evalVector(expr.Op, expr.Right, g, hint{})
	if err != nil {
		return result{}, err
	}
	on := matchedOn(expr)
	signature := e.rewriter(on.trim)
	var h hint
	if expr.Op == "and" {
		h = implied(on, right, signature)
	}
	left, err := e.evalVector(expr.Op, expr.Left, g, h)
	if err != nil {
		return result{}, err
	}
	e.checkLabels(on.names)
	// Only data count as a match, so or takes its zeros afterwards, and the right side of the others none.
	var idle []*labels
	switch {
	case expr.Op != "or":
		if err := e.fillIdle(&left, g); err != nil {
			return result{}, err
		}
	case !left.sparse || !right.sparse:
		idle = append(left.idleSeries(g), right.idleSeries(g)...)
		left.sparse = false
	}
	// filter keeps the samples that have a match among others, or those that have none.
	filter := func(samples, others []sample, matched bool) []sample {
		present := map[*labels]bool{}
		for _, s := range others {
			present[signature(s.labels)] = true
		}
		return slices.DeleteFunc(samples, func(s sample) bool { return present[signature(s.labels)] != matched })
	}
	for i, samples := range left.steps {
		if expr.Op == "or" {
			left.steps[i] = append(samples, filter(right.steps[i], samples, false)...)
		} else {
			left.steps[i] = filter(samples, right.steps[i], expr.Op == "and")
		}
	}
	left.distinct = left.distinct || right.distinct && expr.Op == "or"
	return left, e.addZeros(left.steps, idle)
}

// implied returns what a series must pass to match any of r, so that
// "x and topk(10, ...)" reads ten groups of x.
func implied(on grouping, r result, signature func(*labels) *labels) (h hint) {
	signatures, names := map[*labels]bool{}, map[string]bool{}
	for _, samples := range r.steps {
		for _, s := range samples {
			signatures[signature(s.labels)] = true
		}
	}
	if len(signatures) == 0 {
		return hint{none: true}
	}
	for l := range signatures {
		for name := range l.values {
			names[name] = true
		}
	}
	for _, name := range on.names {
		names[name] = !on.without
	}
	for name, compared := range names {
		if !compared || slices.Contains([]string{nameLabel, boundLabel, sentAsLabel, typeLabel}, name) {
			continue
		}
		values := map[string]bool{}
		for l := range signatures {
			values[l.values[name]] = true
		}
		if oneOf := ask.OneOf(name, slices.Sorted(maps.Keys(values))...); len(oneOf.Value) <= maxImpliedBytes {
			if test, err := oneOf.Compile(); err == nil {
				h.where = append(h.where, matcher{oneOf, test, true})
			}
		}
	}
	return h
}
