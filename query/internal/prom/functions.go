package prom

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/query/internal/ask"
)

// A mapping changes each value alone, given so many numbers after the vector.
type mapping struct {
	fewest, most int
	apply        func(v float64, args []float64) float64
}

func plain(f func(float64) float64) mapping {
	return mapping{apply: func(v float64, _ []float64) float64 { return f(v) }}
}

var mappings = map[string]mapping{
	"abs": plain(math.Abs), "ceil": plain(math.Ceil), "floor": plain(math.Floor), "sqrt": plain(math.Sqrt),
	"exp": plain(math.Exp), "ln": plain(math.Log), "log2": plain(math.Log2), "log10": plain(math.Log10),
	"clamp_min": {1, 1, func(v float64, args []float64) float64 { return max(v, args[0]) }},
	"clamp_max": {1, 1, func(v float64, args []float64) float64 { return min(v, args[0]) }},
	"clamp":     {2, 2, func(v float64, args []float64) float64 { return max(min(v, args[1]), args[0]) }},
	"round": {0, 1, func(v float64, args []float64) float64 {
		perUnit := 1.0 // dividing by it gives 0.3 where multiplying by 0.1 would not
		if len(args) > 0 {
			perUnit = 1 / args[0]
		}
		return math.Floor(v*perUnit+0.5) / perUnit
	}},
}

// arities are those of the functions that are neither mappings nor over a range.
var arities = map[string]int{
	"time": 0, "vector": 1, "scalar": 1, "sort": 1, "sort_desc": 1, "absent": 1, "absent_over_time": 1,
	"histogram_quantile": 2, "label_replace": 5,
}

func countArgs(name string, args []metricsql.Expr, fewest, most int) error {
	if len(args) < fewest {
		return invalid("%s has too few arguments; it needs %d", name, fewest)
	}
	if len(args) > most {
		return invalid("%s has too many arguments; it takes %d", name, most)
	}
	return nil
}

func (e *evaluation) call(expr *metricsql.FuncExpr, g grid, h hint) (result, error) {
	name, args := strings.ToLower(expr.Name), expr.Args
	arity, known := arities[name]
	switch m, maps := mappings[name]; {
	case expr.KeepMetricNames:
		return result{}, unsupported("keep_metric_names")
	case folds[name] != nil:
		return e.overTime(name, args, g, h)
	case maps:
		return e.mapValues(name, m, args, g)
	case name == "":
		return result{}, unsupported("a list in parentheses; use or")
	case !known:
		return result{}, unsupported("the function %s", name)
	}
	if err := countArgs(name, args, arity, arity); err != nil {
		return result{}, err
	}
	switch name {
	case "time":
		return e.scalar(g, func(i int) float64 { return float64(g.at(i)) / 1000 })
	case "vector":
		values, err := e.evalScalar(name, args[0], g)
		if err != nil {
			return result{}, err
		}
		r, err := e.scalar(g, func(i int) float64 { return values[i] })
		return result{steps: r.steps}, err
	case "absent", "absent_over_time":
		return e.absent(name, args[0], g)
	case "histogram_quantile":
		return e.histogramQuantile(args, g)
	case "label_replace":
		return e.labelReplace(args, g)
	}
	r, err := e.evalVector(name, args[0], g, hint{})
	if err != nil {
		return result{}, err
	}
	if name == "scalar" {
		if err := e.fillIdle(&r, g); err != nil {
			return result{}, err
		}
		return e.scalar(g, func(i int) float64 {
			if len(r.steps[i]) != 1 {
				return math.NaN()
			}
			return r.steps[i][0].value
		})
	}
	for _, samples := range r.steps {
		sortByValue(samples, name == "sort_desc")
	}
	return r, nil
}

func (e *evaluation) mapValues(name string, m mapping, args []metricsql.Expr, g grid) (result, error) {
	if err := countArgs(name, args, 1+m.fewest, 1+m.most); err != nil {
		return result{}, err
	}
	params := make([][]float64, g.n)
	for _, arg := range args[1:] {
		values, err := e.evalScalar(name, arg, g)
		if err != nil {
			return result{}, err
		}
		for i, v := range values {
			params[i] = append(params[i], v)
		}
	}
	r, err := e.evalVector(name, args[0], g, hint{})
	if err != nil {
		return result{}, err
	}
	if err := e.prepareIdle(&r, g, func(step int) bool { return m.apply(0, params[step]) == 0 }); err != nil {
		return result{}, err
	}
	for i, samples := range r.steps {
		for j := range samples {
			samples[j].value = m.apply(samples[j].value, params[i])
		}
		if name == "clamp" && params[i][0] > params[i][1] {
			r.steps[i] = nil
		}
	}
	e.relabel(r, allButName.trim)
	return r, nil
}

func (e *evaluation) absent(name string, arg metricsql.Expr, g grid) (r result, err error) {
	// Whether anything is there takes one row a step.
	if h := (hint{op: "any"}); name == "absent" {
		r, err = e.evalVector(name, arg, g, h)
	} else {
		r, err = e.overTime("present_over_time", []metricsql.Expr{arg}, g, h)
	}
	if err != nil {
		return result{}, err
	}
	if ranged, ok := arg.(*metricsql.RollupExpr); ok && !ranged.ForSubquery() {
		arg = ranged.Expr
	}
	// The answer has the labels that the selector fixes.
	values, seen := map[string]string{}, map[string]bool{nameLabel: true}
	if metric, ok := arg.(*metricsql.MetricExpr); ok {
		for _, f := range slices.Concat(metric.LabelFilterss...) {
			if delete(values, f.Label); !f.IsRegexp && !f.IsNegative && !seen[f.Label] {
				values[f.Label], seen[f.Label] = strings.ToValidUTF8(f.Value, "\uFFFD"), true
			}
		}
	}
	out, l := newResult(g), e.intern(values)
	for i, samples := range r.steps {
		if len(samples) == 0 {
			out.steps[i] = []sample{{l, 1}}
		}
	}
	return out, e.spend(g.n)
}

// maxLabelBytes stops nested replacements from doubling a value without end.
const maxLabelBytes = 16 << 10

func (e *evaluation) labelReplace(args []metricsql.Expr, g grid) (result, error) {
	var texts []string
	for _, arg := range args[1:] {
		s, ok := arg.(*metricsql.StringExpr)
		if !ok {
			return result{}, invalid("label_replace takes a vector and four strings, and %.200s is no string", show(arg))
		}
		texts = append(texts, strings.ToValidUTF8(s.S, "\uFFFD"))
	}
	target, replacement, from, pattern := texts[0], texts[1], texts[2], texts[3]
	if target == "" || spell(target, notInLabel) != target {
		return result{}, invalid("label_replace: %.80q is not a label's name", target)
	}
	if _, err := newMatcher(from, ask.Regexp, pattern); err != nil {
		return result{}, err
	}
	re := regexp.MustCompile("^(?s:" + pattern + ")$") // as the matcher has
	r, err := e.evalVector("label_replace", args[0], g, hint{})
	if err != nil {
		return result{}, err
	}
	e.checkLabels(slices.DeleteFunc([]string{from}, func(name string) bool { return name == "" }))
	e.known[target] = true
	references := strings.Count(replacement, "$")
	e.relabel(r, func(values map[string]string) {
		if len(replacement)+references*len(values[from]) > maxLabelBytes {
			err = ask.Errorf(ask.ErrLimit, "label_replace could make a value of more than %d bytes", maxLabelBytes)
		} else if match := re.FindStringSubmatchIndex(values[from]); match != nil {
			values[target] = string(re.ExpandString(nil, replacement, values[from], match))
		}
	})
	return r, err
}
