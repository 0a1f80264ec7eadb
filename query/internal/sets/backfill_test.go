package sets

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/sink"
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

// someBackfills returns the events of two days, mostly imports, and the model of all of them.
func (r *rig) someBackfills(rng *rand.Rand) (events []wire.Event, m model) {
	someMembers := func() []int {
		first := rng.IntN(100)
		return span(first, first+rng.IntN(60))
	}
	series := []tags{{}, {"region": "eu"}, {"region": "eu"}, {"region": "us"}, {"region": "eu", "os": "ios"}, allSeries[6]}
	for revision := range int64(16) {
		f := fact{day: pick(rng, []string{"2026-12-23", "2026-12-24", "2026-12-24"}), tags: pick(rng, series)}
		if rng.IntN(5) == 0 {
			f.members = someMembers()
			events = append(events, r.event(instant(f.day+"T12:00:00Z"), f.tags, f.members))
			m.facts = append(m.facts, f)
			continue
		}
		parts := make([][]int, 1+rng.IntN(3))
		for i := range parts {
			parts[i] = someMembers()
		}
		f.revision, f.members = revision+1, slices.Concat(parts...)
		replace := rng.IntN(4) == 0
		sent := r.parts(f.day, f.revision, replace, f.tags, parts...)
		if rng.IntN(6) == 0 { // it is interrupted
			events = append(events, sent[:len(sent)-1]...)
			continue
		}
		events = append(events, sent...)
		m.facts = append(m.facts, f)
		if replace {
			m.replacements = append(m.replacements, f)
		}
	}
	return events, m
}

// readWithDelays reads events in a random order, some twice, with up to ten days between two.
func (r *rig) readWithDelays(rng *rand.Rand, events []wire.Event) {
	unread := slices.Clone(events)
	for range len(events) / 3 {
		unread = append(unread, pick(rng, events))
	}
	rng.Shuffle(len(unread), func(i, j int) { unread[i], unread[j] = unread[j], unread[i] })
	for batch := range slices.Chunk(unread, 1+rng.IntN(3)) {
		r.commit(batch...)
		r.setClock(r.now().Add(pick(rng, []time.Duration{0, 0, 25 * time.Hour, 240 * time.Hour})))
		r.expire()
		switch rng.IntN(8) {
		case 0, 1, 2:
			r.must(r.settle())
		case 3:
			r.mergeLight(r.t.Context(), map[place]bool{})
		case 4:
			r.must(r.save())
		case 5:
			r.reopen(r.disk.Reboot(rng))
		}
	}
}

func TestBackfillsAgreeWithTheModelWheneverTheyAreRead(t *testing.T) {
	const now = "2026-12-25T10:00:00Z"
	for seed := range uint64(20 * *seeds) {
		rng := rand.New(rand.NewPCG(seed, 3))
		ids := pick(rng, []bitmapagg.IDType{bitmapagg.Hash64, bitmapagg.UUID, bitmapagg.Integer})
		events, m := newRig(t, ids, now).someBackfills(rng)
		var tagKeys []string
		for replica := range 2 {
			r := newRig(t, ids, now)
			r.readWithDelays(rng, events)
			for _, days := range [][2]string{{"2026-12-23", "2026-12-23"}, {"2026-12-24", "2026-12-24"}, {"2026-12-01", "2026-12-31"}} {
				facts, want := m.days(days[0], addDays(days[1], 1)), map[string]uint64{}
				for _, f := range facts {
					want[fmt.Sprint(f.tags)] = uint64(len(membersOf(facts, func(t tags) bool { return maps.Equal(t, f.tags) })))
				}
				answer, err := r.Count(t.Context(), Question{Selection: r.over(days[0], days[1]), Without: true})
				r.must(err)
				got := map[string]uint64{}
				for _, row := range answer.Rows {
					got[fmt.Sprint(row.Tags)] = row.Count
				}
				zero := func(_ string, n uint64) bool { return n == 0 }
				maps.DeleteFunc(got, zero)
				maps.DeleteFunc(want, zero)
				if !maps.Equal(got, want) {
					t.Fatalf("seed %d, replica %d, %v:\n got %v\nwant %v", seed, replica, days, got, want)
				}
				r.wantCount(r.over(days[0], days[1]), uint64(len(membersOf(facts, func(tags) bool { return true }))))
			}
			keys := r.state.Sets[setID{"users", ids}].Tags
			if replica > 0 && !slices.Equal(keys, tagKeys) {
				t.Errorf("seed %d: one replica has the tags %v, and the other %v", seed, tagKeys, keys)
			}
			tagKeys = keys
		}
	}
}

// importedMembers returns how many members are kept for imports.
func (r *rig) importedMembers() (n int64) {
	for at, sh := range r.state.shelves {
		if at.shelf.Kind == imported {
			n += total(sh.Runs, func(r run) int64 { return int64(r.Whole) })
		}
	}
	return n
}

func TestRepeatedImportsKeepEachMemberOnce(t *testing.T) {
	const day = "2026-12-24"
	r := newRig(t, bitmapagg.UUID, "2026-12-25T10:00:00Z")
	r.commit(r.parts(day, 1, false, nil, span(0, 1500), nil)[0]) // interrupted
	r.commit(r.parts(day, 3, false, nil, span(0, 1500), span(1500, 3000))...)
	r.commit(r.parts(day, 5, false, nil, span(0, 1500), span(1500, 3000))...)
	r.commit(r.parts(day, 6, false, nil, span(0, 1000), span(1000, 2990))...)
	r.commit(r.parts(day, 4, false, nil, span(0, 2000))...)
	r.must(r.settle())
	if kept := r.importedMembers(); kept != 2990+10+10 { // 3 and 5 each have ten that 6 lacks
		t.Errorf("%d members are kept", kept)
	}
	r.commit(r.parts(day, 2, true, nil, span(5000, 5001))...)
	r.wantCount(r.over(day, day), 3001)

	r.commit(r.parts(day, 7, true, nil, span(0, 5))...)
	r.setClock(r.now().Add(25 * time.Hour))
	r.expire()
	if kept := r.importedMembers(); kept != 5 {
		t.Errorf("%d members are kept after a replacement with 5", kept)
	}
	r.setClock(r.now().Add(farJump))
	r.expire()
	if len(r.state.Sets) != 0 {
		t.Error("imports outlive their day")
	}
}

func TestAnAbandonedImportIsReportedOnceAndCanStillBeCompleted(t *testing.T) {
	const day = "2026-12-24"
	r := newRig(t, bitmapagg.Integer, "2026-12-25T10:00:00Z")
	parts := r.parts(day, 1, false, nil, span(0, 5), span(5, 9))
	r.commit(parts[1])
	for range 2 {
		r.setClock(r.now().Add(8 * 24 * time.Hour))
		r.expire()
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(r.metrics.abandoned)
	families, err := registry.Gather()
	r.must(err)
	if n := families[0].GetMetric()[0].GetCounter().GetValue(); n != 1 {
		t.Errorf("reported %v times", n)
	}
	r.commit(parts[0])
	r.wantCount(r.over(day, day), 9)
}

func TestABackfillOutranksOneFromAClockFarAhead(t *testing.T) {
	const day = "2026-12-24"
	r := newRig(t, bitmapagg.Integer, "2026-12-25T10:00:00Z")
	ahead := r.now().Add(farJump).UnixMicro()
	events := r.parts(day, ahead, false, nil, span(100, 200))
	r.commit(events...)
	r.setClock(r.now().Add(30 * 24 * time.Hour))
	r.expire()

	// Of two servers that step past it at once, neither has read the other's.
	req := importRequest{name: "users"}
	r.must(req.setDay(r.calendar(), day))
	revisions := map[int64]bool{}
	for range 3 {
		revisions[r.newImporter(nil).nextImport(req)] = true
	}
	if len(revisions) == 1 {
		t.Errorf("all servers chose %v", revisions)
	}

	record := func(ctx context.Context, records []sink.Record) error {
		e, err := wire.ParseEvent(records[0].Value)
		r.must(err)
		events = append(events, e)
		return r.feed(ctx, records)
	}
	wantReply(t, r.ImportHandler(record), "name=users&replace=true&day="+day, r.partial(span(0, 4)), "200 ")
	r.wantCount(r.over(day, day), 4)
	rebuilt := newRig(t, r.ids, "2027-01-25T10:00:00Z")
	rebuilt.commit(events...)
	rebuilt.wantCount(r.over(day, day), 4)
}
