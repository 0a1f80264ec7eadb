package prom

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/VictoriaMetrics/metricsql"
)

// A cell is what a series has in one window, or in several together. For a gauge
// it sums up readings; anything else is one value.
type cell struct {
	at                   int64
	count, sum, min, max float64
}

func single(at int64, value float64) cell { return cell{at, 1, value, value, value} }

func means(cells []cell) []float64 {
	values := make([]float64, len(cells))
	for i, c := range cells {
		values[i] = c.sum / c.count
	}
	return values
}

func merge(cells []cell) cell {
	all := cells[0]
	for _, c := range cells[1:] {
		all = cell{c.at, all.count + c.count, all.sum + c.sum, least(all.min, c.min), greatest(all.max, c.max)}
	}
	return all
}

// A rollup is a function over a range. The zero value stands for a bare selector.
type rollup struct {
	fn       string
	span     int64
	quantile float64
	keepName bool
}

// folds have the functions over a range, which is never empty. Rates are yet to be divided.
var folds = map[string]func(r rollup, cells []cell) float64{
	"increase":           foldSum,
	"rate":               foldSum,
	"irate":              foldLast,
	"sum_over_time":      foldSum,
	"last_over_time":     foldLast,
	"count_over_time":    func(_ rollup, cells []cell) float64 { return merge(cells).count },
	"min_over_time":      func(_ rollup, cells []cell) float64 { return merge(cells).min },
	"max_over_time":      func(_ rollup, cells []cell) float64 { return merge(cells).max },
	"avg_over_time":      func(_ rollup, cells []cell) float64 { all := merge(cells); return all.sum / all.count },
	"present_over_time":  func(rollup, []cell) float64 { return 1 },
	"stdvar_over_time":   func(_ rollup, cells []cell) float64 { return variance(means(cells)) },
	"stddev_over_time":   func(_ rollup, cells []cell) float64 { return math.Sqrt(variance(means(cells))) },
	"quantile_over_time": func(r rollup, cells []cell) float64 { return quantile(r.quantile, means(cells)) },
}

func foldSum(_ rollup, cells []cell) (sum float64) {
	for i := range cells {
		sum += cells[i].sum
	}
	return sum
}

func foldLast(_ rollup, cells []cell) float64 {
	last := cells[len(cells)-1]
	return last.sum / last.count
}

func (r rollup) isRate() bool { return r.fn == "rate" || r.fn == "irate" }

func (r rollup) needsDeltas() bool { return r.isRate() || r.fn == "increase" }

// A reach is the range of one step, open on the left.
type reach struct {
	after, upTo int64
	divisor     float64
}

// fold adds one series to a result. Its cells are in time order, as are the reaches.
func (e *evaluation) fold(into result, r rollup, reaches []reach, values map[string]string, cells []cell) error {
	if !r.keepName && r.fn != "last_over_time" {
		delete(values, nameLabel)
	}
	l, fold, points := e.intern(values), folds[r.fn], 0
	// Most series are short, and most steps are not theirs.
	first := sort.Search(len(reaches), func(i int) bool { return reaches[i].upTo >= cells[0].at })
	from, to := 0, 0
	for i := first; i < len(reaches) && from < len(cells); i++ {
		for from < len(cells) && cells[from].at <= reaches[i].after {
			from++
		}
		for to < len(cells) && cells[to].at <= reaches[i].upTo {
			to++
		}
		if from < to {
			into.steps[i] = append(into.steps[i], sample{l, fold(r, cells[from:to]) / cmp.Or(reaches[i].divisor, 1)})
			points++
		}
		if to-from > 1000 && e.ctx.Err() != nil {
			break
		}
	}
	return e.spend(points)
}

// overTime evaluates a function over a range selector or a subquery.
func (e *evaluation) overTime(name string, args []metricsql.Expr, g grid, h hint) (result, error) {
	r := rollup{fn: name}
	if name == "quantile_over_time" {
		if err := countArgs(name, args, 2, 2); err != nil {
			return result{}, err
		}
		q, ok := args[0].(*metricsql.NumberExpr)
		if !ok {
			return result{}, unsupported("quantile_over_time with a quantile that is no constant")
		}
		r.quantile, args = q.N, args[1:]
	}
	if err := countArgs(name, args, 1, 1); err != nil {
		return result{}, err
	}
	arg, ok := args[0].(*metricsql.RollupExpr)
	if !ok || arg.Window == nil {
		return result{}, invalid("%s takes a range, such as %.200s[5m]", name, show(args[0]))
	}
	var err error
	if r.span, err = rangeOf(arg, g); err != nil {
		return result{}, err
	}
	return e.shifted(arg, g, func(g grid) (result, error) {
		if metric, ok := arg.Expr.(*metricsql.MetricExpr); ok && !arg.ForSubquery() {
			return e.read(metric, r, g, h)
		}
		return e.subquery(arg, r, g)
	})
}

func rangeOf(expr *metricsql.RollupExpr, g grid) (int64, error) {
	if _, ok := expr.Expr.(*metricsql.MetricExpr); !ok && !expr.ForSubquery() {
		return 0, invalid("only a selector takes a range; for %.200s, write a subquery such as [1h:1m]", show(expr.Expr))
	}
	span, err := milliseconds(expr.Window, g.step)
	if err == nil && span <= 0 {
		err = invalid("the range of %.200s is empty", show(expr))
	}
	return span, err
}

// innerGrid returns the multiples of a subquery's step that are in the ranges of g.
func (e *evaluation) innerGrid(expr *metricsql.RollupExpr, g grid, span int64) (grid, error) {
	step, err := milliseconds(expr.Step, g.step)
	if err != nil {
		return grid{}, err
	}
	if step <= 0 {
		step = e.window
	}
	start := floor(g.start-span, step) + step
	if err := checkTime("a subquery", start); err != nil {
		return grid{}, err
	}
	return e.newGrid(start, g.end(), step)
}

func (e *evaluation) subquery(expr *metricsql.RollupExpr, r rollup, g grid) (result, error) {
	if r.needsDeltas() {
		return result{}, unsupported("%s of a subquery; apply it to the counter, and aggregate afterwards", r.fn)
	}
	inner, err := e.innerGrid(expr, g, r.span)
	if err != nil || inner.n == 0 {
		return newResult(g), err
	}
	in, err := e.evalVector("a subquery", expr.Expr, inner, hint{})
	if err != nil {
		return result{}, err
	}
	out := newResult(g)
	if out.distinct, err = r.ofDistinct(in.distinct); err != nil {
		return result{}, err
	}
	var order []*labels
	tracks := map[*labels][]cell{}
	for i, samples := range in.steps {
		for _, s := range samples {
			if tracks[s.labels] == nil {
				order = append(order, s.labels)
			}
			tracks[s.labels] = append(tracks[s.labels], single(inner.at(i), s.value))
		}
	}
	reaches := make([]reach, g.n)
	for i := range reaches {
		reaches[i] = reach{after: g.at(i) - r.span, upTo: g.at(i)}
	}
	for _, l := range order {
		if err := e.fold(out, r, reaches, l.clone(), tracks[l]); err != nil {
			return result{}, err
		}
	}
	return out, nil
}

// ofDistinct says whether the rollup of distinct counts is one too.
func (r rollup) ofDistinct(distinct bool) (bool, error) {
	if distinct && (r.needsDeltas() || r.fn == "sum_over_time") {
		return false, invalid("%s would add up distinct counts; use a period such as name:month, or count_over_time(name[30d]), which unites days", r.fn)
	}
	return distinct && !slices.Contains([]string{"count_over_time", "present_over_time"}, r.fn), nil
}
