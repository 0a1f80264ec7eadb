package reducer

import (
	"encoding/binary"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/internal/intern"
)

// folder applies the rules to a batch's points and folds them into a table. It
// cannot fail: a batch gets here only once it is valid and durable. Its slices
// are scratch space, kept so that the next batch allocates nothing.
type folder struct {
	rules  *Rules
	table  *table
	batch  *flat.Batch
	window int64

	texts    texts
	row      [256]textID // by slot
	key      []byte
	overflow overflow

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
func (f *folder) fold(t *table, rules *Rules, b *batch, window int64) overflow {
	f.table, f.rules, f.batch, f.window, f.overflow = t, rules, &b.Batch, window, overflow{}
	f.forgetShapes()
	f.texts.reset(f.batch)
	f.row[emptySlot], f.row[otherSlot] = f.texts.word(noText), f.texts.word(otherText)
	for i, tag := range b.Tags {
		f.row[batchSlots+slot(i)] = tag.Value
	}

	for i := range b.Points {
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
		for i := range s.outputs {
			f.emit(&s.outputs[i], app, p, set)
		}
	}

	t.settle()
	overflowed := f.overflow
	if f.table, f.batch, f.overflow = nil, nil, (overflow{}); len(f.texts.all) > maxIdleTexts {
		*f = folder{}
	}
	return overflowed
}

func (f *folder) groupOf(app textID) *group {
	memo := &f.texts.all[app].memo[groupOfApp]
	if *memo == 0 {
		*memo = f.table.open(f.texts.bytes(app)).number
	}
	return f.table.groups[*memo-1]
}

// emit adds a point to one output. A new series counts against the cap of the
// app that sent the point, even where the rule drops the app's name.
func (f *folder) emit(o *output, app *group, p *flat.Point, set *bitmapagg.Set) {
	member := f.texts.bytes(f.row[o.member])
	if o.member != emptySlot && len(member) == 0 {
		return
	}
	g := app
	if !o.hasApp {
		g = f.groupOf(f.row[emptySlot])
	}
	before := len(g.cells)
	series, ok := f.series(g, o, &o.exact, !app.isApp || app.created < f.rules.seriesCap)
	app.created += len(g.cells) - before
	if !ok {
		f.overflow = overflow{f.overflow.points + 1, app}
		series, _ = f.series(g, o, f.overflowOf(o), true)
	}
	switch {
	case o.kind == flat.Counter:
		g.addCounter(series, p.Value)
	case o.kind == flat.Gauge:
		g.addGauge(series, p.Reading())
	case o.kind == flat.Histogram:
		g.addBuckets(series, f.batch.Buckets(p))
	case o.member != emptySlot:
		g.addMember(series, member)
	default:
		g.addSet(series, set)
	}
}

// series returns the id of the row's series in g. Unless it may create, it adds
// nothing to g, not even a string, and reports whether the series is there.
func (f *folder) series(g *group, o *output, l *layout, create bool) (id uint32, ok bool) {
	if l.group != g.number && !f.resolveSchema(g, o, l, create) {
		return 0, false
	}
	key := binary.AppendUvarint(f.key[:0], uint64(l.schema))
	side := g.side()
	for _, c := range l.columns {
		value := &f.texts.all[f.row[c.slot]]
		if value.in[side].group != g.number && !g.intern(value, create) {
			return 0, false
		}
		key = binary.AppendUvarint(key, uint64(value.in[side].id))
	}
	f.key = key
	if id, ok = g.series.Find(key); ok || !create {
		return id, ok
	}
	g.cells = append(g.cells, 0)
	return g.series.Insert(key), true
}

func (f *folder) resolveSchema(g *group, o *output, l *layout, create bool) bool {
	f.key = binary.AppendVarint(append(f.key[:0], byte(o.kind), byte(o.ids)), f.window)
	add := func(id textID) bool {
		t := &f.texts.all[id]
		ok := t.in[g.side()].group == g.number || g.intern(t, create)
		f.key = binary.AppendUvarint(f.key, uint64(t.in[g.side()].id))
		return ok
	}
	ok := add(o.name)
	for _, c := range l.columns {
		ok = ok && add(c.key)
	}
	if !ok {
		return false
	}
	schema, found := g.schemas.Find(f.key)
	if !found {
		if !create {
			return false
		}
		schema = g.schemas.Insert(f.key)
	}
	l.group, l.schema = g.number, schema
	return true
}
