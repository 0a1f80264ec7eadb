package reducer

import (
	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/internal/intern"
	"github.com/hicam/hicam/internal/uuidcase"
)

// folder applies the rules to a batch's points and folds them into a table. It
// cannot fail: a batch gets here only once it is valid and durable. Its slices
// are scratch space, kept so that the next batch allocates nothing.
type folder struct {
	rules  *Rules
	table  *table
	batch  *flat.Batch
	window int64
	// upperUUIDsIn is the batch's, to which a distinct rule may add.
	upperUUIDsIn string

	texts  texts
	row    [256]textID // by slot
	key    []byte
	warmed int

	// For each point of a run: its series' key, and the place where that probably is.
	contexts [maxRun]uint32
	own      [ownValues][maxRun]uint32
	likely   [maxRun]uint32
	links    runLinks

	shapeKeys  intern.Table
	shapes     []shape
	shapeNames []textID
	outputs    []output // backs each shape's
	layouts    []column // backs each layout's
	columns    []column // of the shape being planned
	matching   []*config.Rule
}

// overflow tells of a batch's points that went to an overflow row.
type overflow struct {
	points int
	app    *group // of the last one
}

// Scratch space for more texts than this is given back after the batch.
const maxIdleTexts = 1 << 16

// fold adds the batch to the window that starts at the given Unix millisecond.
func (f *folder) fold(t *table, rules *Rules, b *batch, window int64) (over overflow) {
	f.table, f.rules, f.batch, f.window = t, rules, &b.Batch, window
	f.upperUUIDsIn = b.upperUUIDsIn
	f.texts.reset(f.batch)
	f.row[emptySlot], f.row[otherSlot] = f.texts.word(noText), f.texts.word(otherText)
	for i, tag := range b.Tags {
		f.row[batchSlots+slot(i)] = tag.Value
	}

	for i := 0; i < len(b.Points); i++ {
		p := &b.Points[i]
		var set *bitmapagg.Set
		var ids bitmapagg.IDType
		if p.Kind == flat.Set {
			set = b.sets[p.Value]
			ids = set.Type()
		}
		tags := b.PointTags(p)
		s := f.shapeOf(p, tags, ids)
		for i, tag := range tags {
			f.row[pointSlots+slot(i)] = tag.Value
		}
		f.derive(&s.derivation)
		app := f.groupOf(f.row[s.derivation.app])
		exact := true
		for i := range s.outputs {
			exact = f.emit(&s.outputs[i], app, p, set) && exact
		}
		if !exact {
			over = overflow{over.points + 1, app}
		} else if p.Kind == flat.Counter {
			i += f.foldRun(s, app, b.Points[i+1:])
		}
	}

	t.settle()
	b.upperUUIDsIn = f.upperUUIDsIn
	// Whatever still pointed into the batch or its body would keep them alive.
	f.forgetShapes()
	clear(f.texts.all)
	if f.table, f.batch = nil, nil; len(f.texts.all) > maxIdleTexts {
		*f = folder{}
	}
	return over
}

func (f *folder) groupOf(app textID) *group {
	memo := &f.texts.all[app].memo[groupOfApp]
	if *memo == 0 {
		*memo = f.open(app)
	}
	return f.table.groups[*memo-1]
}

// open returns the number of an app's group. The first group of a batch is
// brought into the cache, if the batch is large enough to touch most of it.
func (f *folder) open(app textID) uint32 {
	g := f.table.open(f.texts.bytes(app))
	if len(f.table.opened) == 1 && g.settledBytes < 256*len(f.batch.Points) {
		f.warmed = g.strings.Warm() + g.series.warm()
	}
	return g.number
}

// emit adds a point to one output, and reports false if that took an overflow
// row. A new series counts against the cap of the app that sent the point, even
// where the rule drops the app's name.
func (f *folder) emit(o *output, app *group, p *flat.Point, set *bitmapagg.Set) (exact bool) {
	if o.member != emptySlot && len(f.texts.bytes(f.row[o.member])) == 0 {
		return true
	}
	g := app
	if !o.hasApp {
		g = f.groupOf(f.row[emptySlot])
	}
	before := len(g.series.all)
	var series *series
	if app.isApp && app.created >= f.rules.seriesCap {
		series, exact = f.locatePastCap(g, o, app)
	} else {
		series, exact = f.locate(g, o, &o.exact, true), true
	}
	if len(g.series.all) > before {
		app.noteCreated(g, before)
	}
	switch {
	case o.kind == flat.Counter:
		g.addCounter(series, p.Value)
	case o.kind == flat.Gauge:
		g.addGauge(series, p.Reading())
	case o.kind == flat.Histogram:
		g.addBuckets(series, f.batch.Buckets(p))
	case o.member != emptySlot:
		member := f.texts.bytes(f.row[o.member])
		g.addMember(series, member)
		if f.upperUUIDsIn == "" && uuidcase.IsUpper(member) {
			f.upperUUIDsIn = string(f.texts.bytes(o.name))
		}
	default:
		g.addSet(series, set)
	}
	return exact
}
