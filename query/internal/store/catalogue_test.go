package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// Lookups are mixed with commits, so that each meets what the caches remember of an earlier one.
func TestTheCatalogueAgainstAList(t *testing.T) {
	f, rng := newFixture(t, ""), rand.New(rand.NewPCG(1, 2))
	names := []string{"a.b", "a_b", "A-B", "aéb", "a\x00b", "a%b", "a,b", "axb", "a", `a\`, "a'", "ab"}
	want := map[string]*Metric{}
	for round := range 60 {
		e := counter(noon.Add(-time.Duration(rng.IntN(500))*time.Minute), 1, pick(rng, "app", "x", "y"), "v")
		e.Name = pick(rng, names...)
		f.commit(e)
		first, last := utc(e.WindowStart), utc(e.WindowStart+e.WindowMS)
		if want[e.Name] == nil {
			want[e.Name] = &Metric{Name: e.Name, Kind: wire.KindCounter, First: first, Last: last}
		}
		m := want[e.Name]
		m.First, m.Last = utc(min(m.First.UnixMilli(), first.UnixMilli())), utc(max(m.Last.UnixMilli(), last.UnixMilli()))
		for tag := range e.Tags {
			m.Tags = slices.Compact(slices.Sorted(slices.Values(append(m.Tags, tag))))
		}
		switch round % 10 {
		case 3:
			f.wait(time.Minute) // a new epoch
		case 5:
			f.writing.Lock()
			f.written = newCache[metricKey, *metric](1)
			f.writing.Unlock()
		}

		asked := pick(rng, names...)
		var similar []Metric
		for _, name := range slices.Sorted(slices.Values(names)) {
			if want[name] != nil && ask.Loose(name) == ask.Loose(asked) {
				similar = append(similar, *want[name])
			}
		}
		got, err := f.Similar(t.Context(), asked)
		if err != nil || fmt.Sprint(got) != fmt.Sprint(similar) {
			t.Fatalf("round %d, like %q: %v\n got %v\nwant %v", round, asked, err, got, similar)
		}
		if _, err := f.Ask(t.Context(), whole(Question{Name: asked})); (err == nil) != (want[asked] != nil) {
			t.Fatalf("round %d, %q: %v", round, asked, err)
		}
	}
	if n := f.count("catalogue WHERE place < 0"); n != int64(len(want)) {
		t.Errorf("%d names have %d entries", len(want), n)
	}
}
