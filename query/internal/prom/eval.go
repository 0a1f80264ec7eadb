package prom

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
)

// These set an evaluation's limits by query.max_rows. A stored row is in the range
// of several steps, a histogram's has many buckets, and operators rename series.
const (
	pointsPerRow  = 30
	repliedPerRow = 10 // points, which take more room as text
	seriesPerRow  = 3
)

// An evaluation is the work for one request.
type evaluation struct {
	*server
	notes
	ctx         context.Context
	abort       context.CancelCauseFunc
	limits      config.QueryLimits
	zone        *time.Location
	now, window int64
	asked       grid // for start() and end()

	families map[metricKey][]*family
	listing  bool            // the request is for names or series, and not for figures
	known    map[string]bool // the labels of the families used
	interned map[string]*labels
	points   int
	refusal  error // of memory
	rolledUp bool  // some of the data read were coarser than the query
}

// newEvaluation returns one whose abort the caller must call in the end.
func (s *server) newEvaluation(ctx context.Context, cfg *config.Config) *evaluation {
	ctx, abort := context.WithCancelCause(ctx)
	return &evaluation{
		server: s, ctx: ctx, abort: abort, limits: cfg.Query, zone: cfg.Location(), now: s.Now().UnixMilli(), window: s.Window.Milliseconds(),
		families: map[metricKey][]*family{}, known: map[string]bool{}, interned: map[string]*labels{},
	}
}

// reserve takes memory until the answer has been written. If there is none, it ends the
// evaluation, which the next call of spend notices, and the result is never sent.
func (e *evaluation) reserve(bytes int64) bool {
	if e.refusal == nil {
		e.refusal = budget.Reserve(e.ctx, bytes)
	}
	if e.refusal != nil {
		e.abort(e.refusal)
	}
	return e.refusal == nil
}

// bytesPerPoint covers a sample, and the copy that an operator or a subquery makes of it.
const bytesPerPoint = 48

// spend counts new points, of which operators make none, and checks all limits.
func (e *evaluation) spend(points int) error {
	if err := e.checkLimits(points); err != nil {
		return err
	}
	e.reserve(int64(points) * bytesPerPoint)
	return e.refusal
}

// checkLimits is spend for points that are not kept.
func (e *evaluation) checkLimits(points int) error {
	if e.points += points; e.points/pointsPerRow > e.limits.MaxRows {
		return ask.Errorf(ask.ErrLimit, "the query takes more than %d points (%d times query.max_rows); use a longer step, fewer labels or narrower selectors",
			e.limits.MaxRows*pointsPerRow, pointsPerRow)
	}
	if len(e.interned)/seriesPerRow > e.limits.MaxRows {
		return ask.Errorf(ask.ErrLimit, "the query takes more than %d series (%d times query.max_rows); use fewer labels or narrower selectors",
			e.limits.MaxRows*seriesPerRow, seriesPerRow)
	}
	return context.Cause(e.ctx)
}

// A grid is the times to evaluate at.
type grid struct {
	start, step int64
	n           int
	instant     bool
	subquery    bool // a function over time will take the steps
}

func (e *evaluation) instant(t int64) grid {
	return grid{start: t, step: e.window, n: 1, instant: true}
}

func (e *evaluation) newGrid(start, end, step int64) (grid, error) {
	n := max(0, floor(end-start, step)/step+1)
	// Like Prometheus, count the spaces between the points.
	if n-1 > int64(e.limits.MaxSteps) {
		return grid{}, ask.Errorf(ask.ErrLimit, "the range has %d steps of %s, and the limit is %d (query.max_steps); use a longer step",
			n-1, showDuration(step), e.limits.MaxSteps)
	}
	return grid{start: start, step: step, n: int(n)}, nil
}

func (g grid) at(i int) int64 { return g.start + int64(i)*g.step }

func (g grid) end() int64 { return g.at(g.n - 1) }

type sample struct {
	*labels
	value float64
}

// A result has an instant vector for each step of a grid. Whoever receives one may change it.
type result struct {
	steps [][]sample
	// scalar means that each step has one sample, without labels.
	scalar bool
	// distinct marks counts of sets, which must not be added up.
	distinct bool
	// sparse means that a series is zero at the steps where it has no sample. See idle.go.
	sparse bool
}

func newResult(g grid) result { return result{steps: make([][]sample, g.n)} }

// A hint tells an expression what its caller will do with the result. A leaf may
// do that work in the store, or ignore it, since the caller does it again.
type hint struct {
	// op is sum, min or max if series will be combined so, by group. It is "any"
	// if all that matters is whether a group has a series.
	op    string
	group grouping
	// top, if not zero, is how many of the largest will be kept at each step, after op.
	top int
	// Series that fail where will be dropped, and with none, all of them.
	where []matcher
	none  bool
}

func (e *evaluation) eval(expr metricsql.Expr, g grid, h hint) (result, error) {
	r, err := e.dispatch(expr, g, h)
	if err != nil {
		return result{}, err
	}
	return r, e.spend(0)
}

func (e *evaluation) dispatch(expr metricsql.Expr, g grid, h hint) (result, error) {
	switch expr := expr.(type) {
	case *metricsql.NumberExpr:
		return e.scalar(g, func(int) float64 { return expr.N })
	case *metricsql.DurationExpr:
		return e.scalar(g, func(int) float64 { return float64(expr.Duration(g.step)) / 1000 })
	case *metricsql.MetricExpr:
		return e.read(expr, rollup{}, g, h)
	case *metricsql.RollupExpr:
		if expr.Window != nil || expr.ForSubquery() {
			return result{}, invalid("%.200s is a range; put it in a function such as increase or rate", show(expr))
		}
		return e.shifted(expr, g, func(g grid) (result, error) { return e.eval(expr.Expr, g, h) })
	case *metricsql.FuncExpr:
		return e.call(expr, g, h)
	case *metricsql.AggrFuncExpr:
		return e.aggregate(expr, g, h)
	case *metricsql.BinaryOpExpr:
		return e.binary(expr, g, h)
	}
	return result{}, unsupported("%.200s in place of a number or a vector", show(expr))
}

func (e *evaluation) scalar(g grid, value func(step int) float64) (result, error) {
	r, none := newResult(g), e.intern(map[string]string{})
	r.scalar = true
	for i := range r.steps {
		r.steps[i] = []sample{{none, value(i)}}
	}
	return r, e.spend(g.n)
}

func (e *evaluation) evalVector(user string, expr metricsql.Expr, g grid, h hint) (result, error) {
	r, err := e.eval(expr, g, h)
	if err == nil && r.scalar {
		err = invalid("%s takes a vector, and %.200s is a number", user, show(expr))
	}
	return r, err
}

func (e *evaluation) evalScalar(user string, expr metricsql.Expr, g grid) ([]float64, error) {
	r, err := e.eval(expr, g, hint{})
	if err != nil {
		return nil, err
	}
	if !r.scalar {
		return nil, invalid("%s takes a number, and %.200s is a vector", user, show(expr))
	}
	values := make([]float64, g.n)
	for i := range values {
		values[i] = r.steps[i][0].value
	}
	return values, nil
}

// shift returns the grid that an expression's offset and @ make of g.
func (e *evaluation) shift(expr *metricsql.RollupExpr, g grid) (grid, error) {
	offset, err := milliseconds(expr.Offset, g.step)
	if err != nil {
		return grid{}, err
	}
	if expr.At != nil {
		switch n, isNumber := expr.At.(*metricsql.NumberExpr); {
		case isNumber && math.Abs(n.N) < 1e15:
			g = e.instant(int64(math.Round(n.N * 1000)))
		case show(expr.At) == "start()":
			g = e.instant(e.asked.start)
		case show(expr.At) == "end()":
			g = e.instant(e.asked.end())
		default:
			return grid{}, invalid("@ takes Unix seconds, start() or end(), not %.200s", show(expr.At))
		}
	}
	g.start -= offset
	return g, checkTime("offset or @", g.start)
}

func (e *evaluation) shifted(expr *metricsql.RollupExpr, g grid, eval func(grid) (result, error)) (result, error) {
	moved, err := e.shift(expr, g)
	if err != nil {
		return result{}, err
	}
	r, err := eval(moved)
	if err != nil || expr.At == nil {
		return r, err
	}
	pinned := r.steps[0]
	if err := e.spend(len(pinned) * g.n); err != nil {
		return result{}, err
	}
	r.steps = make([][]sample, g.n)
	for i := range r.steps {
		r.steps[i] = slices.Clone(pinned)
	}
	return r, nil
}

// relabel rewrites the labels of all samples.
func (e *evaluation) relabel(r result, change func(map[string]string)) {
	rewrite := e.rewriter(change)
	for _, samples := range r.steps {
		for i := range samples {
			samples[i].labels = rewrite(samples[i].labels)
		}
	}
}
