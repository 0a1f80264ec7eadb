package reducer

import (
	"slices"

	"github.com/hicam/hicam/internal/flat"
)

// Most points are counters that follow another of the same shape, and differ
// from it in their own values alone. The functions here do for a run of those
// what emit does for one point, a column at a time: short loops let the processor
// wait for several cache misses at once.
const (
	minRun = 4
	maxRun = 256
)

// foldRun adds those of the first points that it can, and returns how many. The
// point before them has just been emitted, with shape s.
func (f *folder) foldRun(s *shape, app *group, points []flat.Point) int {
	n := 0
	for limit := min(len(points), maxRun); n < limit && points[n].LikeLast; {
		n++
	}
	if n < minRun || !f.runnable(s, app, n) {
		return 0
	}
	d := &s.derivation
	if d.linked() {
		n = f.findLinks(d, f.batch.RunTags(points[:n]), n)
	}
	points = points[:n]
	tags := f.batch.RunTags(points)
	for i := range s.outputs {
		o := &s.outputs[i]
		g := f.table.groups[o.exact.group-1]
		f.fillColumns(g, &o.exact, d, tags, n)
		var rowBytes int
		if d.linked() {
			rowBytes = f.fillLinks(g, o, d, n)
		} else {
			rowBytes = f.textBytes(o, &o.exact)
			fill(f.contexts[:n], o.exact.context-1)
		}
		before := len(g.series.all)
		f.addRun(g, points, rowBytes)
		app.noteCreated(g, before)
	}
	return n
}

// addRun adds points to the series that f.contexts and f.own name.
func (f *folder) addRun(g *group, points []flat.Point, rowBytes int) {
	a, b, c, likely := &f.own[0], &f.own[1], &f.own[2], f.likely[:len(points)]
	g.series.guess(likely, &f.contexts, &f.own)
	for i := range points {
		key := makeSeriesKey(f.contexts[i], a[i], b[i], c[i])
		series := &g.series.all[likely[i]]
		if series.key != key {
			series = g.series.find(key)
		}
		if series == nil {
			// The row had some other point's own values, so this counts those twice.
			f.table.textBytes += int64(rowBytes + len(g.strings.Key(a[i])) + len(g.strings.Key(b[i])) + len(g.strings.Key(c[i])))
			series = g.series.insert(key)
		}
		g.addCounter(series, points[i].Value)
	}
}

// runnable reports whether n more points of a shape stay under the cap, and
// differ only in ways that fillColumns and fillLinks know.
func (f *folder) runnable(s *shape, app *group, n int) bool {
	d := &s.derivation
	if d.app >= pointSlots || app.isApp && app.created+n*len(s.outputs) > f.rules.seriesCap {
		return false
	}
	linked := d.linked()
	for i := range s.outputs {
		l := &s.outputs[i].exact
		if s.outputs[i].kind != flat.Counter {
			return false
		}
		for _, c := range l.columns {
			own := slices.Contains(l.own[:], c.slot)
			switch {
			case own && c.slot == d.newDataset:
				if !slices.Contains(l.own[:], d.path) {
					return false
				}
			case !c.varies, own && c.slot >= pointSlots, linked && (c.slot == d.op || isLinkSlot(c.slot)):
			default:
				return false
			}
		}
	}
	return true
}

func fill(ids []uint32, id uint32) {
	for i := range ids {
		ids[i] = id
	}
}

// fillColumns puts the ids of n points' own values in f.own.
func (f *folder) fillColumns(g *group, l *layout, d *derivation, tags []flat.Tag, n int) {
	all, side, stride := f.texts.all, g.side(), len(tags)/n
	for column, own := range l.own {
		ids := f.own[column][:n]
		if own < pointSlots {
			fill(ids, all[f.row[own]].in[side].id) // the last point has left its id in the text
			continue
		}
		f.fillColumn(g, ids, tags[own-pointSlots:], stride)
	}
	if column := slices.Index(l.own[:], d.newDataset); column >= 0 && d.newDataset != emptySlot {
		g.fillDatasets(f.own[column][:n], f.own[slices.Index(l.own[:], d.path)][:n])
	}
}

func (f *folder) fillColumn(g *group, ids []uint32, tags []flat.Tag, stride int) {
	all, side, number := f.texts.all, g.side()&1, g.number
	for i, at := 0, 0; i < len(ids); i, at = i+1, at+stride {
		in := &all[tags[at].Value].in[side]
		if in.group != number {
			g.intern(&all[tags[at].Value], true)
		}
		ids[i] = in.id
	}
}

func (g *group) fillDatasets(ids, paths []uint32) {
	for i, path := range paths {
		if int(path) >= len(g.datasets) || g.datasets[path] == 0 {
			g.addDataset(path)
		}
		ids[i] = g.datasets[path] - 1
	}
}

func (g *group) addDataset(path uint32) {
	id := g.strings.Add(dataset(g.strings.Key(path)))
	if missing := int(path) + 1 - len(g.datasets); missing > 0 {
		g.datasets = append(g.datasets, make([]uint32, missing)...)
	}
	g.datasets[path] = id + 1
}
