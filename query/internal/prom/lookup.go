package prom

import (
	"maps"
	"net/http"
	"slices"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// A lookup is what the routes for labels and series have in common.
type lookup struct {
	*evaluation
	matched  []source // with data in the range
	from, to int64
	limit    int
}

func (e *evaluation) newLookup(req *http.Request) (l lookup, err error) {
	l.evaluation, e.listing = e, true
	if l.from, err = timeParam(req, "start", -longest); err != nil {
		return l, err
	}
	if l.to, err = timeParam(req, "end", latest); err != nil {
		return l, err
	}
	if l.to < l.from {
		return l, invalid("end: it is before start")
	}
	if l.limit, err = limitParam(req); err != nil {
		return l, err
	}
	if len(req.Form["match[]"]) == 0 {
		if l.matched, err = e.sources(nil); err != nil {
			return l, err
		}
	}
	for _, text := range req.Form["match[]"] {
		expr, err := parse(text)
		if err != nil {
			return l, err
		}
		metric, ok := expr.(*metricsql.MetricExpr)
		if !ok {
			return l, invalid("match[]: %.200s is not a selector", text)
		}
		sel, err := selectorOf(metric)
		if err != nil {
			return l, err
		}
		sources, err := e.sources(sel)
		if err != nil {
			return l, err
		}
		l.matched = append(l.matched, sources...)
		if err := e.spend(len(sources)); err != nil {
			return l, err
		}
	}
	l.matched = slices.DeleteFunc(l.matched, func(src source) bool { return !src.hasData(l.from, l.to) })
	return l, nil
}

// each visits the labels of a source's groups. Past the limit, it keeps the largest and one more.
func (l lookup) each(src source, group grouping, visit func(map[string]string)) error {
	// A window that ends at the start has its sample there.
	from, to, top := max(l.from-1, src.first), min(l.to+1, src.last), 0
	if l.limit > 0 && l.limit < l.limits.MaxRows {
		top = l.limit + 1
	}
	if src.kind != wire.KindSet {
		l.noteFeeds(src.kind, from, to)
		q := src.question(group, from, to)
		q.Top = top
		asking, release := budget.Scope(l.ctx)
		defer release()
		answer, err := l.Store.Ask(asking, q)
		if err != nil {
			return err
		}
		if !group.keeps(boundLabel) && src.bounds == nil {
			src.family = src.withoutBounds()
		}
		return l.eachSeries(src, answer.Rows, func(store.Row) int64 { return to }, func(values map[string]string, _ []cell) error {
			visit(values)
			return l.checkLimits(pointsPerRow)
		})
	}
	// Whole periods have their counts ready, where a range would have to be united.
	q := src.setQuestion(group, from, to)
	if q.Each, q.Top = src.period, top; to-from > 92*day {
		q.Each = sets.Quarter
	}
	answer, err := l.count(src, q)
	for _, row := range answer.Rows {
		if row.Count > 0 {
			visit(src.labelsOf(row.Tags))
		}
	}
	return err
}

// withoutBounds returns a family that has one series where f has one for each bound.
func (f *family) withoutBounds() *family {
	one := *f
	one.suffix = ""
	return &one
}

// exists reports whether any series matches. Without matchers, the catalogue says so.
func (l lookup) exists(src source) (found bool, err error) {
	if src.where == nil && src.bounds == nil {
		return true, nil
	}
	err = l.each(src, grouping{}, func(map[string]string) { found = true })
	return found, err
}

// addText adds a string to those that will be listed.
func (e *evaluation) addText(found map[string]bool, text string) {
	if !found[text] && e.reserve(64+int64(len(text))+budget.EncodedTextBytes(text)) {
		found[text] = true
	}
}

func (l lookup) list(found map[string]bool) (any, error) {
	delete(found, "")
	return truncate(l.evaluation, append([]string{}, slices.Sorted(maps.Keys(found))...), l.limit), nil
}

// labelNames gives all labels of each metric that has a matching series.
func (e *evaluation) labelNames(req *http.Request) (any, error) {
	l, err := e.newLookup(req)
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	for _, src := range l.matched {
		exists, err := l.exists(src)
		if err != nil {
			return nil, err
		}
		for _, name := range src.labelNames() {
			if exists {
				e.addText(found, name)
			}
		}
	}
	return l.list(found)
}

func (e *evaluation) labelValues(req *http.Request) (any, error) {
	l, err := e.newLookup(req)
	if err != nil {
		return nil, err
	}
	name, found := chi.URLParam(req, "name"), map[string]bool{}
	e.checkLabels([]string{name})
	for _, src := range l.matched {
		if name == nameLabel {
			var exists bool
			if exists, err = l.exists(src); exists {
				e.addText(found, src.name)
			}
		} else if slices.Contains(src.labelNames(), name) {
			err = l.each(src, grouping{names: []string{name}}, func(values map[string]string) { e.addText(found, values[name]) })
		}
		if err != nil {
			return nil, err
		}
	}
	return l.list(found)
}

func (e *evaluation) series(req *http.Request) (any, error) {
	if len(req.Form["match[]"]) == 0 {
		return nil, invalid("match[]: it is missing")
	}
	l, err := e.newLookup(req)
	if err != nil {
		return nil, err
	}
	if err := clash(l.matched); err != nil {
		return nil, err
	}
	found := map[*labels]bool{}
	for _, src := range l.matched {
		if err := l.each(src, allButName, func(values map[string]string) { found[e.intern(values)] = true }); err != nil {
			return nil, err
		}
		if l.limit > 0 && len(found) > l.limit {
			break
		}
		if len(found) > e.limits.MaxRows {
			return nil, ask.Errorf(ask.ErrLimit, "more than %d series match (query.max_rows); give a limit or a narrower selector", e.limits.MaxRows)
		}
	}
	list := []map[string]string{}
	for _, series := range slices.SortedFunc(maps.Keys(found), compareLabels) {
		e.reserve(budget.EncodedBytes(series.values))
		list = append(list, series.values)
	}
	return truncate(e, list, l.limit), nil
}
