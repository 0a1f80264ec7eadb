package reducer

import (
	"math"
	"slices"
)

// What happens to an app that is past its cap on series.
//
// When an app reaches the cap, its series are reviewed to find the tags that make
// them so many (cardinality.go). From then until the flush, a new series has
// "(other)" as the value of those tags, and of no others. So of 120,000 partitions
// of one table, 20,000 lose their path, but all keep their dataset.
//
// The app can thus still create series, and after each further half of the cap
// those are reviewed in turn. If it goes on to 50,000 tables, the second review
// adds dataset. A point goes to the most exact of its series that exists, so the
// first table keeps its dataset even then.

// billingTags are never folded, so that the bill is the same.
var billingTags = []string{"app", "user", "owner", "op", "zone", "src_zone", "dst_zone", "cross_zone"}

// A folding is the keys of the tags that one review gave up. The empty folding is
// the last resort, for an app that invents keys: it drops all but billingTags.
type folding []string

// overflowState is what an app's reviews have decided since the last flush.
type overflowState struct {
	foldings   []folding
	nextReview int // at this many created series

	// The series that the next review will look at: those of the app's own group
	// from ownFrom on, and those that it has created in the group without an app.
	ownFrom int
	shared  []uint32
}

// noteCreated counts g's series, from the given index on, against the app's cap.
func (app *group) noteCreated(g *group, from int) {
	app.created += len(g.series.all) - from
	if app.isApp && g != app {
		for i := from; i < len(g.series.all); i++ {
			app.overflow.shared = append(app.overflow.shared, uint32(i))
		}
	}
}

// locatePastCap returns the series for the row at hand, and whether that has all
// of the row's tags.
func (f *folder) locatePastCap(g *group, o *output, app *group) (s *series, exact bool) {
	s = f.locate(g, o, &o.exact, false)
	if s != nil {
		return s, true
	}
	if app.created >= app.overflow.nextReview {
		f.review(app)
	}
	layouts := f.foldedLayouts(o, app)
	if len(layouts) == 0 {
		return f.locate(g, o, &o.exact, true), true
	}
	for i := 0; s == nil; i++ {
		s = f.locate(g, o, &layouts[i], i == len(layouts)-1)
	}
	return s, false
}

func (f *folder) review(app *group) {
	state := &app.overflow
	recent := []seriesList{{app, app.series.all[state.ownFrom:]}}
	if len(state.shared) > 0 {
		shared := seriesList{group: f.groupOf(f.row[emptySlot])}
		for _, i := range state.shared {
			shared.series = append(shared.series, shared.group.series.all[i])
		}
		recent = append(recent, shared)
	}
	chosen, helps := chooseFolding(recent, state.foldings)
	if helps {
		state.foldings = append(state.foldings, chosen)
	}
	state.ownFrom, state.shared = len(app.series.all), state.shared[:0]
	state.nextReview = app.created + (f.rules.seriesCap+1)/2
	if helps && len(chosen) == 0 {
		state.nextReview = math.MaxInt // nothing is left to fold
	}
}

// foldedLayouts is what an app's foldings make of one output.
type foldedLayouts struct {
	app      *group
	foldings int      // how many of the app's are in layouts
	layouts  []layout // one for each that changes this output; the most exact first
}

func (f *folder) foldedLayouts(o *output, app *group) []layout {
	known := &o.folded
	if known.app != app {
		*known = foldedLayouts{app: app}
	}
	for _, keys := range app.overflow.foldings[known.foldings:] {
		before := o.exact.columns
		if len(known.layouts) > 0 {
			before = known.layouts[len(known.layouts)-1].columns
		}
		after := f.foldColumns(before, keys)
		if !slices.Equal(before, after) {
			known.layouts = append(known.layouts, layout{columns: after})
		}
		known.foldings++
	}
	return known.layouts
}

func (f *folder) foldColumns(columns []column, keys folding) []column {
	if len(keys) == 0 {
		return f.billingColumns(columns)
	}
	columns = slices.Clone(columns)
	for i, c := range columns {
		if contains(keys, f.texts.bytes(c.key)) {
			columns[i] = column{c.key, otherSlot, false}
		}
	}
	return columns
}

// billingColumns keeps only billingTags. It marks the series in path and dataset,
// or in host if that is what it has instead of those.
func (f *folder) billingColumns(columns []column) []column {
	index := func(key string) int {
		return slices.IndexFunc(columns, func(c column) bool { return string(f.texts.bytes(c.key)) == key })
	}
	kept := []column{{f.texts.word(pathKey), otherSlot, false}, {f.texts.word(datasetKey), otherSlot, false}}
	if index("host") >= 0 && index("path") < 0 && index("dataset") < 0 {
		kept = []column{{columns[index("host")].key, otherSlot, false}}
	}
	for _, c := range columns {
		if contains(billingTags, f.texts.bytes(c.key)) {
			kept = append(kept, c)
		}
	}
	f.sort(kept)
	return kept
}
