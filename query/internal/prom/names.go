package prom

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// wrongSuffixes are those that Prometheus's users expect a name to have.
var wrongSuffixes = []string{"_total", "_sum"}

// named returns the families that a selector names, in the order of their names. A selector
// that spells a name out is looked up. Any other is compared with every name, and may be truncated.
func (e *evaluation) named(sel selector) (families []*family, truncated bool, err error) {
	i := slices.IndexFunc(sel, func(m matcher) bool { return m.Op == ask.Equal && (m.Tag == nameLabel || m.Tag == sentAsLabel) })
	if i >= 0 {
		families, err = e.similar(sel[i].Value)
	} else {
		families, truncated, err = e.search(sel)
	}
	return slices.DeleteFunc(families, func(f *family) bool { return !sel.names(f) }), truncated, err
}

// similar returns the families of all metrics that a name may stand for, and some others.
func (e *evaluation) similar(name string) ([]*family, error) {
	var metrics []store.Metric
	var setMetrics []sets.Metric
	for _, stem := range stems(name) {
		found, err := e.Store.Similar(e.ctx, stem)
		if err != nil {
			return nil, err
		}
		metrics, setMetrics = append(metrics, found...), append(setMetrics, e.Sets.Similar(stem)...)
	}
	return e.familiesOf(metrics, setMetrics)
}

// stems returns a name, and what is left of it without the parts that a family adds to a metric's name.
func stems(name string) []string {
	all := []string{name}
	for _, suffix := range append([]string{bucketSuffix, countSuffix}, wrongSuffixes...) {
		if stem, found := strings.CutSuffix(name, suffix); found {
			all = append(all, stem)
		}
	}
	if colon := strings.LastIndex(name, ":"); colon >= 0 {
		all = append(all, name[:colon])
	}
	for _, stem := range all {
		if len(stem) > 1 && stem[0] == '_' && isDigit(rune(stem[1])) {
			all = append(all, stem[1:])
		}
	}
	return all
}

func (e *evaluation) search(sel selector) (_ []*family, truncated bool, err error) {
	keep := func(f family) bool {
		return slices.ContainsFunc(f.suffixes(), func(suffix string) bool { return sel.names(f.withSuffix(suffix)) })
	}
	metrics, truncated, err := e.Store.Metrics(e.ctx, func(name string, kind wire.Kind) bool {
		return keep(family{sentAs: name, kind: kind})
	})
	if err != nil {
		return nil, false, err
	}
	setMetrics, setsTruncated := e.Sets.Metrics(func(name string, ids bitmapagg.IDType) bool {
		return keep(family{sentAs: name, kind: wire.KindSet, ids: ids})
	})
	families, err := e.familiesOf(metrics, setMetrics)
	return families, truncated || setsTruncated, err
}

type metricKey struct {
	name string
	kind wire.Kind
	ids  bitmapagg.IDType
}

// familiesOf returns the same families for a metric each time that an evaluation asks.
func (e *evaluation) familiesOf(metrics []store.Metric, setMetrics []sets.Metric) ([]*family, error) {
	var bases []family
	for _, m := range metrics {
		bases = append(bases, family{sentAs: m.Name, kind: m.Kind, tags: m.Tags, first: m.First.UnixMilli(), last: m.Last.UnixMilli()})
	}
	for _, m := range setMetrics {
		bases = append(bases, family{sentAs: m.Name, kind: wire.KindSet, ids: m.IDs, tags: m.Tags, first: m.First.UnixMilli(), last: m.Last.UnixMilli()})
	}
	var all []*family
	for _, base := range bases {
		key := metricKey{base.sentAs, base.kind, base.ids}
		if e.families[key] == nil {
			const familyBytes = 320
			bytes := 2*budget.MapBytes(len(base.tags)) + int64(len(base.suffixes())*(familyBytes+len(base.sentAs)))
			if err := budget.Reserve(e.ctx, bytes); err != nil {
				return nil, err
			}
			e.families[key] = base.views(e.zone)
		}
		all = append(all, e.families[key]...)
	}
	slices.SortStableFunc(all, func(a, b *family) int { return cmp.Compare(a.name, b.name) })
	return all, nil
}

// tooManyMetrics refuses a selector whose families are truncated, unless they are only to be listed.
func (e *evaluation) tooManyMetrics() error {
	if !e.listing {
		return ask.Errorf(ask.ErrLimit, "the selector is about more than %d metrics; name one, or narrow the pattern for %s", ask.MaxMetrics, nameLabel)
	}
	e.warn("More than %d metrics match, so only the oldest are listed; narrow the list with a pattern for %s.", ask.MaxMetrics, nameLabel)
	return nil
}
