package sets

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hicam/hicam/bitmapagg"
)

// A state is all that the store holds at one moment. Once installed, nothing in
// it changes, so questions take no lock. The exported fields of these types are
// the format of the state file.
type state struct {
	Sets       map[setID]*set
	Checkpoint []byte
	LogEnd     int64  // the log up to here is included
	LastRun    uint64 // no run has a higher id
	// Clock counts states. What changed up to Published has been published.
	Clock, Published uint64
	Revision         int64 // the highest that a distinct event was given

	version byte // of the file that it was read from
}

type setID struct {
	Name string
	IDs  bitmapagg.IDType
}

type set struct {
	Tags    []string // sorted
	Shelves map[shelfID]*shelf

	first, end day   // the days that have data lie between; first > end if there is none
	held       int64 // bytes of runs in memory
}

// The kinds of shelf that are no period of the calendar.
const (
	window   Period = "window"
	imported Period = "import"
	longTags Period = "tags" // see longtags.go
)

type shelfID struct {
	Kind Period
	Day  day // a period's first, an import's, or the first of a quarter with long tags

	StartMS, WidthMS int64 // of a window

	Series   series // of an import
	Revision int64
}

type place struct {
	set   setID
	shelf shelfID
}

func periodID(p Period, d day) shelfID {
	first, _ := p.around(d)
	return shelfID{Kind: p, Day: first}
}

// A shelf holds the members of one period, window or import, as the union of its runs.
type shelf struct {
	Runs []run
	// Unless a period is Loose, no two of its runs share a member of one series or of
	// the whole, so their counts add up. If it is, their wholes mean nothing.
	Loose   bool
	Changed uint64 // the Clock when a period's counts last changed
	Trimmed bool   // retention has taken days from the period

	Zones    []string         // in which a day's events were put in it
	Replaced map[series]int64 // by their tags, the revisions of a day's latest replacements

	Import progress
}

// progress says how much of an import has come.
type progress struct {
	Parts    []int // sorted
	Total    int   // 0 until the last part has come
	Replace  bool
	Complete bool
	At       time.Time // when the latest part came
	// Abandoned is set once it has been reported for lacking parts too long.
	Abandoned bool

	// Successor is the revision of a later, complete import of the same series and day, or 0.
	// Pruned is set once the members of such an import have been taken from this one's runs.
	Successor int64
	Pruned    bool
}

// A run is members of some series. It never changes, and shelves may share it.
type run struct {
	ID      uint64
	Size    int64
	Members uint64   // in all its partials
	Whole   uint64   // in that of the whole
	Data    []byte   // nil if it is in a file
	Hidden  []series // this shelf no longer takes the series that have one of these sets of tags

	// These are zero unless it shares its file with other runs; see moveToFile.
	File             uint64
	FileSize, Offset int64

	pack *pack // of Data
}

// file returns the number of the file that the run is in.
func (r run) file() uint64 { return cmp.Or(r.File, r.ID) }

func (r *run) openData() (err error) {
	r.pack, err = openPack(r.ID, "a run in the state", bytes.NewReader(r.Data), r.Size)
	return err
}

// weight is the work of merging the run: a few bytes can hold many integers.
func (r run) weight() int64 { return r.Size + int64(r.Members) }

func (r run) held() int64 {
	if r.pack == nil {
		return 0
	}
	return r.Size + r.pack.bytes
}

func (r run) same(other run) bool { return r.ID == other.ID && slices.Equal(r.Hidden, other.Hidden) }

func total(runs []run, of func(run) int64) (n int64) {
	for _, r := range runs {
		n += of(r)
	}
	return n
}

// count returns the size of the whole of a period that is not loose.
func (sh *shelf) count() uint64 {
	return uint64(total(sh.Runs, func(r run) int64 { return int64(r.Whole) }))
}

func (t *set) day(d day) *shelf { return t.Shelves[shelfID{Kind: Day, Day: d}] }

func (t *set) hasData() bool { return t != nil && t.first < t.end }

// summarize works out the fields that are not stored.
func (t *set) summarize() {
	t.first, t.end, t.held = math.MaxInt32, math.MinInt32, 0
	for id, sh := range t.Shelves {
		if t.held += total(sh.Runs, run.held); id.Kind == Day {
			t.first, t.end = min(t.first, id.Day), max(t.end, id.Day+1)
		}
	}
}

// edit returns a shelf of a draft's set, new or copied, for changing. Only its
// Runs are copied deeply.
func (t *set) edit(id shelfID) *shelf {
	sh := new(shelf)
	if old := t.Shelves[id]; old != nil {
		*sh = *old
		sh.Runs = slices.Clone(old.Runs)
	}
	t.Shelves[id] = sh
	return sh
}

func (t *set) noteTags(s series) {
	for key := range s.all {
		if i, found := slices.BinarySearch(t.Tags, key); !found {
			t.Tags = slices.Insert(slices.Clip(t.Tags), i, key)
		}
	}
}

// A draft is the next state.
type draft struct {
	state
	edited map[setID]*set
	// replaced counts the events that a replacement had voided before they came.
	replaced int
	// newHeld is the memory of the runs that it has gained since it last spilled.
	newHeld int64
}

func (st *state) draft() *draft {
	d := &draft{state: *st, edited: map[setID]*set{}}
	d.Sets = make(map[setID]*set, len(st.Sets))
	maps.Copy(d.Sets, st.Sets)
	d.Clock++
	return d
}

// edit returns a set, new or copied, for changing.
func (d *draft) edit(id setID) *set {
	if d.edited[id] == nil {
		t := &set{Shelves: map[shelfID]*shelf{}}
		if old := d.Sets[id]; old != nil {
			t.Tags, t.Shelves = old.Tags, maps.Clone(old.Shelves)
		}
		d.edited[id], d.Sets[id] = t, t
	}
	return d.edited[id]
}

func (st *state) shelves(yield func(place, *shelf) bool) {
	for setID, t := range st.Sets {
		for id, sh := range t.Shelves {
			if !yield(place{setID, id}, sh) {
				return
			}
		}
	}
}

// files yields the number and size of each run's file, some more than once.
func (st *state) files(yield func(file uint64, size int64) bool) {
	for _, sh := range st.shelves {
		for _, r := range sh.Runs {
			if r.Data == nil && !yield(r.file(), cmp.Or(r.FileSize, r.Size)) {
				return
			}
		}
	}
}
