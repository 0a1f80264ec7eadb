package sets

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

// Replicas read partitions in different orders, and must agree.
func TestReplacementsGiveOneResultInAnyOrder(t *testing.T) {
	const day = "2026-12-24"
	r, rng := newRig(t, bitmapagg.Integer, "2026-12-25T10:00:00Z"), rand.New(rand.NewPCG(1, 2))
	eu, ios, us := tags{"region": "eu"}, tags{"region": "eu", "os": "ios"}, tags{"region": "us"}
	// Each has a power of two of members, so a count tells which of them it includes.
	events := slices.Concat(
		[]wire.Event{r.event(r.over(day, day).From, ios, span(1, 2))},
		r.parts(day, 1, false, us, span(2, 4)),
		r.parts(day, 2, true, nil, span(4, 6), span(6, 8)),
		r.parts(day, 3, false, ios, span(8, 16)),
		r.parts(day, 4, false, us, span(16, 32)),
		r.parts(day, 5, true, eu, span(32, 64)),
		r.parts(day, 6, false, ios, span(64, 128)),
	)
	for range 40 {
		r := newRig(t, r.ids, "2026-12-25T10:00:00Z")
		rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		for _, e := range events {
			if r.commit(e); rng.IntN(2) == 0 {
				r.must(r.settle())
			}
		}
		a, err := r.Count(t.Context(), Question{Selection: r.over(day, day), By: []string{"region"}})
		r.must(err)
		got := ""
		for _, row := range a.Rows {
			got += fmt.Sprintf("%s:%d ", row.Tags["region"], row.Count)
		}
		if got != "eu:96 us:16 :4 " {
			t.Fatal(got)
		}
	}
}
