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
	n := min(len(points), maxRun)
	if n < minRun || !points[0].LikeLast || !f.runnable(s, app, n) {
		return 0
	}
	if unlike := slices.IndexFunc(points[:n], func(p flat.Point) bool { return !p.LikeLast }); unlike >= 0 {
		n = unlike
	}
	if n < minRun {
		return 0
	}
	points = points[:n]
	tags := f.batch.RunTags(points)
	for i := range s.outputs {
		o := &s.outputs[i]
		g := f.table.groups[o.exact.group-1]
		f.fillColumns(g, &o.exact, &s.derivation, tags, n)
		context, a, b, c := o.exact.context-1, &f.own[0], &f.own[1], &f.own[2]
		likely := f.likely[:n]
		g.series.guess(likely, context, &f.own)
		for i := range points {
			key := makeSeriesKey(context, a[i], b[i], c[i])
			series := &g.series.all[likely[i]]
			if series.key != key {
				series = g.series.find(key)
			}
			if series == nil {
				series = f.insertInRun(g, o, key)
				app.created++
			}
			g.addCounter(series, points[i].Value)
		}
	}
	return n
}

// runnable reports whether n more points of a shape stay in the same contexts
// and under the cap, and have only such own values as fillColumns knows.
func (f *folder) runnable(s *shape, app *group, n int) bool {
	d := &s.derivation
	if d.app >= pointSlots || app.isApp && app.created+n*len(s.outputs) > f.rules.seriesCap {
		return false
	}
	for i := range s.outputs {
		l := &s.outputs[i].exact
		if s.outputs[i].kind != flat.Counter || l.context == 0 {
			return false
		}
		for _, own := range l.own {
			if own >= derivedSlots && own < batchSlots && (own != d.newDataset || !slices.Contains(l.own[:], d.path)) {
				return false
			}
		}
	}
	return true
}

// fillColumns puts the ids of n points' own values in f.own.
func (f *folder) fillColumns(g *group, l *layout, d *derivation, tags []flat.Tag, n int) {
	all, side, stride := f.texts.all, g.side(), len(tags)/n
	for column, own := range l.own {
		ids := f.own[column][:n]
		if own < pointSlots {
			// The last point has left its id in the text.
			same := all[f.row[own]].in[side].id
			for i := range ids {
				ids[i] = same
			}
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

func (f *folder) insertInRun(g *group, o *output, key seriesKey) *series {
	// The row still has the last point's own values, so this counts those twice.
	size := f.textBytes(o, &o.exact)
	_, own := key.parts()
	for _, id := range own {
		size += len(g.strings.Key(id))
	}
	f.table.textBytes += int64(size)
	return g.series.insert(key)
}
