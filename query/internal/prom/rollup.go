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
	// withIdle takes each slot of the range that has no cell for a zero.
	withIdle bool
}

// A stretch is what a series has in one range. It has at least one cell.
type stretch struct {
	cells []cell
	// idle is the number of zeros beside the cells, and endsIdle is set if one of them comes last.
	idle     int
	endsIdle bool
}

func (s stretch) merged() cell {
	all := merge(s.cells)
	if s.idle > 0 {
		all = merge([]cell{all, {count: float64(s.idle)}})
	}
	return all
}

// folds have the functions over a range. Rates are yet to be divided.
var folds = map[string]func(r rollup, s stretch) float64{
	"increase":           foldSum,
	"rate":               foldSum,
	"irate":              foldLast,
	"sum_over_time":      foldSum,
	"last_over_time":     foldLast,
	"count_over_time":    func(_ rollup, s stretch) float64 { return s.merged().count },
	"min_over_time":      func(_ rollup, s stretch) float64 { return s.merged().min },
	"max_over_time":      func(_ rollup, s stretch) float64 { return s.merged().max },
	"avg_over_time":      func(_ rollup, s stretch) float64 { all := s.merged(); return all.sum / all.count },
	"present_over_time":  func(rollup, stretch) float64 { return 1 },
	"stdvar_over_time":   func(_ rollup, s stretch) float64 { return variance(means(s.cells), s.idle) },
	"stddev_over_time":   func(_ rollup, s stretch) float64 { return math.Sqrt(variance(means(s.cells), s.idle)) },
	"quantile_over_time": func(r rollup, s stretch) float64 { return quantile(r.quantile, means(s.cells), s.idle) },
}

func foldSum(_ rollup, s stretch) (sum float64) {
	for i := range s.cells {
		sum += s.cells[i].sum
	}
	return sum
}

func foldLast(_ rollup, s stretch) float64 {
	if s.endsIdle {
		return 0
	}
	last := s.cells[len(s.cells)-1]
	return last.sum / last.count
}

// weighsIdle reports whether the idle windows in a selector's range change the function's value.
// They do not change a sum, and count_, last_ and present_over_time ask about the stored samples.
func (r rollup) weighsIdle() bool {
	return slices.Contains([]string{
		"irate", "min_over_time", "max_over_time", "avg_over_time", "stdvar_over_time", "stddev_over_time", "quantile_over_time",
	}, r.fn)
}

func (r rollup) isRate() bool { return r.fn == "rate" || r.fn == "irate" }

func (r rollup) needsDeltas() bool { return r.isRate() || r.fn == "increase" }

// A reach is the range of one step, open on the left.
type reach struct {
	after, upTo int64
	divisor     float64
	// slots is how many cells a series has here if it is never idle, and lastSlot the time of the last.
	slots    int
	lastSlot int64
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
			s := stretch{cells: cells[from:to]}
			if r.withIdle {
				s.idle, s.endsIdle = max(0, reaches[i].slots-len(s.cells)), cells[to-1].at < reaches[i].lastSlot
			}
			into.steps[i] = append(into.steps[i], sample{l, fold(r, s) / cmp.Or(reaches[i].divisor, 1)})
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
	inner, err := e.newGrid(start, g.end(), step)
	inner.subquery = true
	return inner, err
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
	r.withIdle = in.sparse
	out.sparse = in.sparse && r.fn != "count_over_time" && r.fn != "present_over_time"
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
		after, last := g.at(i)-r.span, floor(g.at(i), inner.step)
		reaches[i] = reach{after: after, upTo: g.at(i), slots: int((last - floor(after, inner.step)) / inner.step), lastSlot: last}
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
