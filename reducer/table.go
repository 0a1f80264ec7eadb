package reducer

import (
	"unsafe"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/internal/intern"
)

// table holds all that was reduced since the last cut, and dies with the next.
type table struct {
	apps   intern.Table // an app's id is its place in groups
	groups []*group
	opened []*group // by the batch being reduced
	bytes  int64
}

// group holds the series that have one value of the app tag, or none. A batch
// usually touches one group, which is small enough for the processor's cache
// however many series there are in all.
type group struct {
	number  uint32 // 1 + its place in table.groups
	isApp   bool
	created int // series that this app's points have created, in any group

	// Ids below are uvarints. A schema is: kind, id type, the window's start as a
	// varint, the name's id, and the ids of the tag keys in order. A series is:
	// its schema's id, and the ids of the tag values.
	strings, schemas, series intern.Table

	// A cell, one for each series, is a counter's sum. For the other kinds it is
	// 1 + a place in the slice for that kind, or 0 before the first point.
	cells      []int64
	gauges     []gauge
	histograms [][]flat.Bucket
	sets       []*bitmapagg.Set
	// A cell that can take no more is retired, and becomes an event of its own.
	retired []retiredCell

	indirectBytes int // of histograms and sets
	settledBytes  int // as counted in table.bytes
}

type retiredCell struct {
	series uint32
	cell   int64
}

// open returns an app's group, for use until settle.
func (t *table) open(app []byte) *group {
	i := t.apps.Add(app)
	if int(i) == len(t.groups) {
		t.groups = append(t.groups, &group{number: i + 1, isApp: len(app) > 0})
		t.bytes += int64(2*len(app) + 32)
	}
	t.opened = append(t.opened, t.groups[i])
	return t.groups[i]
}

// settle brings bytes up to date after a batch.
func (t *table) settle() {
	for _, g := range t.opened {
		now := g.bytes()
		t.bytes += int64(now - g.settledBytes)
		g.settledBytes = now
	}
	t.opened = t.opened[:0]
}

func (g *group) bytes() int {
	return int(unsafe.Sizeof(*g)) + g.strings.Bytes() + g.schemas.Bytes() + g.series.Bytes() + g.indirectBytes +
		8*cap(g.cells) + 32*cap(g.gauges) + 24*cap(g.histograms) + 8*cap(g.sets) + 16*cap(g.retired)
}

// side is the entry of text.in that serves this group.
func (g *group) side() int {
	if g.isApp {
		return 1
	}
	return 0
}

// intern notes in t its id in the group, if it has one or may be given one.
func (g *group) intern(t *text, create bool) bool {
	id, found := g.strings.Find(t.bytes)
	if !found {
		if !create {
			return false
		}
		id = g.strings.Insert(t.bytes)
	}
	in := &t.in[g.side()]
	in.group, in.id = g.number, id
	return true
}

func (g *group) retire(series uint32) {
	g.retired = append(g.retired, retiredCell{series, g.cells[series]})
	g.cells[series] = 0
}
