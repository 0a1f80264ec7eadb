package prom

import (
	"math"

	"github.com/VictoriaMetrics/metricsql"
)

var arithmetic = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b },
	"-": func(a, b float64) float64 { return a - b },
	"*": func(a, b float64) float64 { return a * b },
	"/": func(a, b float64) float64 { return a / b },
	"%": math.Mod, "^": math.Pow, "atan2": math.Atan2,
}

var comparisons = map[string]func(a, b float64) bool{
	"==": func(a, b float64) bool { return a == b },
	"!=": func(a, b float64) bool { return a != b },
	"<":  func(a, b float64) bool { return a < b },
	"<=": func(a, b float64) bool { return a <= b },
	">":  func(a, b float64) bool { return a > b },
	">=": func(a, b float64) bool { return a >= b },
}

// An operator works on two values. One that filters keeps or drops the vector's own.
type operator struct {
	apply   func(a, b float64) (value float64, keep bool)
	filters bool
}

func operatorOf(expr *metricsql.BinaryOpExpr) (operator, error) {
	if f := arithmetic[expr.Op]; f != nil {
		return operator{apply: func(a, b float64) (float64, bool) { return f(a, b), true }}, nil
	}
	holds := comparisons[expr.Op]
	if holds == nil {
		return operator{}, unsupported("the operator %s", expr.Op)
	}
	if !expr.Bool {
		return operator{func(a, b float64) (float64, bool) { return a, holds(a, b) }, true}, nil
	}
	return operator{apply: func(a, b float64) (float64, bool) {
		if holds(a, b) {
			return 1, true
		}
		return 0, true
	}}, nil
}

func (e *evaluation) binary(expr *metricsql.BinaryOpExpr, g grid, h hint) (result, error) {
	switch {
	case expr.KeepMetricNames:
		return result{}, unsupported("keep_metric_names")
	case expr.FillLeft != nil || expr.FillRight != nil:
		return result{}, unsupported("fill; use or")
	case expr.JoinModifierPrefix != nil || len(expr.JoinModifier.Args) == 1 && expr.JoinModifier.Args[0] == "*":
		return result{}, unsupported("* or prefix in %s", expr.JoinModifier.Op)
	case expr.Op == "and" || expr.Op == "or" || expr.Op == "unless":
		return e.setOperation(expr, g)
	}
	op, err := operatorOf(expr)
	if err != nil {
		return result{}, err
	}
	// A change of unit keeps sums and ranks as they are.
	var leftHint, rightHint hint
	if isUnit(expr.Right) && (expr.Op == "*" || expr.Op == "/") {
		leftHint = h
	} else if isUnit(expr.Left) && expr.Op == "*" {
		rightHint = h
	}
	left, err := e.eval(expr.Left, g, leftHint)
	if err != nil {
		return result{}, err
	}
	right, err := e.eval(expr.Right, g, rightHint)
	if err != nil {
		return result{}, err
	}
	if left.distinct && right.distinct && expr.Op == "+" {
		e.warn("The query adds distinct counts, so a member of both sides counts twice. A sum(...) of one set unites its series.")
	}
	switch {
	case !left.scalar && !right.scalar:
		return e.join(expr, op, left, right, g)
	case expr.GroupModifier.Op != "":
		return result{}, invalid("%s needs a vector on each side", expr.GroupModifier.Op)
	case left.scalar && right.scalar && op.filters:
		return result{}, invalid("a comparison of two numbers needs bool, as in %s bool", expr.Op)
	}
	out, numbers := left, right
	if !right.scalar {
		out, numbers = right, left
	}
	apply := func(step int, v float64) (value float64, keep bool) {
		if right.scalar {
			return op.apply(v, numbers.steps[step][0].value)
		}
		return op.apply(numbers.steps[step][0].value, v)
	}
	if op.filters {
		err = e.prepareFilter(&out, g, func(step int) bool { _, keep := apply(step, 0); return keep })
	} else {
		err = e.prepareIdle(&out, g, func(step int) bool { value, _ := apply(step, 0); return value == 0 })
	}
	if err != nil {
		return result{}, err
	}
	for i, samples := range out.steps {
		out.steps[i] = samples[:0]
		for _, s := range samples {
			if value, keep := apply(i, s.value); keep && op.filters {
				out.steps[i] = append(out.steps[i], s)
			} else if keep {
				out.steps[i] = append(out.steps[i], sample{s.labels, value})
			}
		}
	}
	if !op.filters {
		e.relabel(out, allButName.trim)
	}
	out.distinct = out.distinct && !expr.Bool
	return out, nil
}

func isUnit(expr metricsql.Expr) bool {
	n, ok := expr.(*metricsql.NumberExpr)
	return ok && n.N > 0 && !math.IsInf(n.N, 1)
}
