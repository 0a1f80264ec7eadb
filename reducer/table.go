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
	// The names and tags of all series, each written out in full.
	textBytes int64
}

// group holds the series that have one value of the app tag, or none. A batch
// usually touches one group, which is small enough for the processor's cache
// however many series there are in all.
type group struct {
	number   uint32 // 1 + its place in table.groups
	isApp    bool
	created  int // series that this app's points have created, in any group
	overflow overflowState

	// A series is named in three steps, so that most of its name is looked up once
	// a batch. A schema is: kind, id type, the window's start as a varint, and the
	// ids of the name and of the tag keys in order. A context is: a schema's id, and
	// the ids of the tag values that are not in ownColumns. Those ids are uvarints.
	strings, schemas, contexts intern.Table
	ownColumns                 []ownColumns // by schema
	series                     seriesTable
	datasets                   []uint32 // by a path's id: 1 + its dataset's, or 0

	gauges     []gauge
	histograms [][]flat.Bucket
	sets       []*bitmapagg.Set
	// A series whose cell can take no more starts afresh, and what it had becomes
	// an event of its own.
	retired []series

	indirectBytes int // of histograms and sets
	settledBytes  int // as counted in table.bytes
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
	return int(unsafe.Sizeof(*g)) + g.strings.Bytes() + g.schemas.Bytes() + g.contexts.Bytes() + g.indirectBytes +
		sliceBytes(g.ownColumns) + sliceBytes(g.datasets) + sliceBytes(g.series.slots) + sliceBytes(g.series.all) +
		sliceBytes(g.gauges) + sliceBytes(g.histograms) + sliceBytes(g.sets) + sliceBytes(g.retired) + sliceBytes(g.overflow.shared)
}

func sliceBytes[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(s[0])) }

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

func (g *group) retire(s *series) {
	g.retired = append(g.retired, *s)
	s.cell = 0
}
