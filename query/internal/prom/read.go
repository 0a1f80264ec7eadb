package prom

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

const (
	// lookback is how long a gauge's reading holds, as in Prometheus.
	lookback = int64(5 * time.Minute / time.Millisecond)
	// present is how far a client's "now" may be from ours.
	present = int64(2 * time.Second / time.Millisecond)
	// stepsToJudge is how many steps are timed before the rest are given up as too slow.
	stepsToJudge = 8
)

// A scan reads one source, for the steps of a grid.
type scan struct {
	source
	rollup
	// group is what the store groups by.
	group grouping
	top   int
	// byWindow is set if the rollup needs each window alone.
	byWindow bool
	// fills is set if a range that is too short for the stored data takes the last of them.
	fills bool
}

// read evaluates a selector, bare or in a function over a range.
func (e *evaluation) read(expr *metricsql.MetricExpr, r rollup, g grid, h hint) (result, error) {
	sel, err := selectorOf(expr)
	if err != nil {
		return result{}, err
	}
	from := g.start - cmp.Or(r.span, max(lookback, g.step)) - e.window
	sources, err := e.sources(append(sel, h.where...))
	if err != nil {
		return result{}, err
	}
	// Names that clash stand in each other's way only while both have data.
	inRange := slices.DeleteFunc(slices.Clone(sources), func(src source) bool { return !src.hasData(from, g.end()) })
	if len(inRange) > 0 {
		sources = inRange
	} else {
		// One is read all the same, for its errors and notes.
		sources = sources[:min(1, len(sources))]
	}
	if err := clash(sources); err != nil {
		return result{}, err
	}
	out := newResult(g)
	if h.none {
		return out, nil
	}
	out.sparse = r.fn != "present_over_time" && !slices.ContainsFunc(sources, func(src source) bool { return src.kind == wire.KindGauge })
	for _, src := range sources {
		if src.kind == wire.KindSet {
			err = e.readSet(&out, src, r, g, h)
		} else {
			if len(sources) > 1 && h.op != "" {
				h.top = 0 // a group's total is spread over the sources
			}
			err = e.readMetric(out, src, r, g, h)
		}
		if err != nil {
			return result{}, err
		}
	}
	return out, nil
}

func (e *evaluation) readMetric(out result, src source, r rollup, g grid, h hint) error {
	s, err := e.plan(src, r, g, h)
	if err != nil {
		return err
	}
	if err := e.noteFoldedMetric(s, g); err != nil {
		return err
	}
	e.noteFeeds(src.kind, g.start-s.span-e.window, g.end())
	if days, err := e.Store.DaysWithoutData(e.ctx, src.sentAs, time.UnixMilli(g.start-s.span), time.UnixMilli(g.end())); err != nil {
		return err
	} else if len(days) > 0 {
		e.inform("%s has no data for %s.", src.name, showDays(days))
	}
	if g.instant {
		return e.scan(out, s, g)
	}
	scan, last := e.scan, g.n-1
	if s.top != 0 {
		scan = e.scanTops
	}
	others := len(out.steps[last])
	// Rolled-up steps end elsewhere than the chart's, so another last point would not add up.
	if err := scan(out, s, g); err != nil || e.rolledUp || !e.endsAtPresent(g) {
		return err
	}
	// Asked by itself, or its odd length would have the whole chart read by window.
	out.steps[last] = out.steps[last][:others]
	g = grid{start: g.end(), step: g.step, n: 1, instant: true}
	s, err = e.plan(src, r, g, h)
	if err != nil {
		return err
	}
	return e.scan(result{steps: out.steps[last:]}, s, g)
}

// scanTops finds each step's own top. One question for all groups is the faster
// way, as long as they fit in an answer; past that, each step is a question.
func (e *evaluation) scanTops(out result, s scan, g grid) error {
	all, spent := s, e.points
	all.top = 0
	// A scan that has spent nothing has added nothing.
	if err := e.scan(out, all, g); !errors.Is(err, ask.ErrLimit) || e.points != spent || e.ctx.Err() != nil {
		return err
	}
	began := time.Now()
	deadline, _ := e.ctx.Deadline()
	for i := range g.n {
		// Twice the time left, since the first steps may be the heavy ones.
		if i >= stepsToJudge && time.Since(began)/time.Duration(i) > 2*time.Until(deadline)/time.Duration(g.n-i) {
			return ask.Errorf(ask.ErrLimit, "finding the top of %s at each of %d steps would take longer than query.timeout; "+
				"use a longer step, or rank once with: ... and topk(%d, ...[$__range] @ end())", s.name, g.n, s.top)
		}
		if err := e.scan(result{steps: out.steps[i : i+1]}, s, e.instant(g.at(i))); err != nil {
			return err
		}
	}
	return nil
}

// plan decides how much of the work the store can do.
func (e *evaluation) plan(src source, r rollup, g grid, h hint) (scan, error) {
	s, gauge, bare := scan{source: src, rollup: r, group: allButName}, src.kind == wire.KindGauge, r.fn == ""
	switch {
	case gauge && r.needsDeltas():
		return s, invalid("%s takes a counter, and %s is a gauge; use avg_over_time or max_over_time", r.fn, src.name)
	case bare && gauge:
		s.rollup, s.fills = rollup{fn: "last_over_time", span: ceil(lookback, max(g.step, e.window))}, true
	case bare:
		// The steps of a chart then add up to the total, with nothing lost between them.
		s.rollup = rollup{fn: "increase", span: max(g.step, e.window), keepName: true}
	case r.isRate():
		s.span, s.fills = max(r.span, e.window), true
	case r.span < e.window:
		e.warn("The range %s is shorter than a window, which is %s, so many steps have no data.", showDuration(r.span), showDuration(e.window))
	}

	s.withIdle = !gauge && s.weighsIdle()

	// merges is the aggregation that gives the same whether it comes before the rollup or after.
	var merges string
	switch {
	case s.fn == "increase" || s.fn == "rate" || s.fn == "sum_over_time", gauge && s.fn == "count_over_time":
		merges = "sum"
	case gauge && s.fn == "min_over_time":
		merges = "min"
	case gauge && s.fn == "max_over_time", s.fn == "present_over_time":
		merges = "max"
	case gauge && s.fn == "avg_over_time":
	case gauge && bare:
		s.byWindow = g.n == 1 // a chart takes the mean of each step
	default:
		s.byWindow = true
	}
	if h.op == "any" || h.op == merges && merges != "" {
		s.group = h.group
	}
	if merges == "sum" && !gauge && !src.hasBounds() {
		s.top = h.top
	}
	return s, nil
}

// reaches returns each step's range, moved back to the ends of windows.
func (e *evaluation) reaches(s scan, g grid) []reach {
	reaches := make([]reach, g.n)
	for i := range reaches {
		reaches[i] = reach{after: floor(g.at(i)-s.span, e.window), upTo: floor(g.at(i), e.window)}
	}
	// A window that has just begun is too short to have a rate of its own, or to
	// stand beside whole ones in a mean. It can only raise a maximum.
	if g.instant && (!s.withIdle || s.fn == "max_over_time") {
		reaches[0].upTo = e.rangeEnd(g.start)
	}
	return reaches
}

// rangeEnd returns the end of the last window that an instant sees. A query for
// the present, or a chart's last point there, also sees what the open window has so far.
func (e *evaluation) rangeEnd(t int64) int64 {
	if (e.asked.instant || t == e.asked.end()) && floor(t, e.window) <= e.now+present && ceil(t, e.window) > e.now-present {
		return ceil(t, e.window)
	}
	return floor(t, e.window)
}

// endsAtPresent reports whether g is a chart whose last point sees the open window.
func (e *evaluation) endsAtPresent(g grid) bool {
	return !e.asked.instant && e.rangeEnd(g.end()) > g.end()
}
