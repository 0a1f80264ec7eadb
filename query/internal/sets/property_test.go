package sets

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

var seeds = flag.Int("seeds", 1, "histories for each id type")

const (
	population    = 4000
	retentionDays = 24
)

var (
	allSeries = []tags{
		{}, {"region": "eu"}, {"region": "us"}, {"region": "eu", "os": "ios"}, {"region": "eu", "os": "web"}, {"os": "web"},
		{"region": "eu", "os": strings.Repeat("long", maxKeyBytes/4)}, {"os": strings.Repeat("long", maxKeyBytes/4)},
	}
	// The first has a day without a midnight on 2026-09-06.
	zones = []string{"America/Santiago", "UTC", "Asia/Kolkata"}
)

// A history does random things to a store and to the model.
type history struct {
	*rig
	model
	rng       *rand.Rand
	zone      *time.Location
	revision  int64
	underway  []*sentImport
	finishJob func() error // of a merge that upkeep has begun

	publisher *publisher
	topic     *topic
	expired   string // no day before this is kept, whatever the zone is now
}

type sentImport struct {
	fact
	replace bool
	unread  []wire.Event
}

func TestRandomHistoriesAgreeWithTheModel(t *testing.T) {
	for ids := bitmapagg.Hash64; ids <= bitmapagg.Integer; ids++ {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(ids, "/", seed), func(t *testing.T) {
				t.Parallel()
				h := &history{rig: newRig(t, ids, "2026-09-19T23:20:00Z"), rng: rand.New(rand.NewPCG(seed, uint64(ids))), topic: newTopic(t)}
				h.publisher = h.newPublisher(h.topic.write)
				h.changeZone()
				for step := range 220 {
					if h.step(); step%4 == 3 {
						h.checkQuestions()
					}
					if t.Failed() {
						t.Fatal("at step", step)
					}
				}
				h.checkPublished()
			})
		}
	}
}

func (h *history) step() {
	h.setClock(h.now().Add(time.Duration(1+h.rng.IntN(90)) * time.Second))
	switch n := h.rng.IntN(100); {
	case n < 35:
		h.flush()
	case n < 47:
		h.startImport()
	case n < 65:
		h.readParts()
	case n < 82:
		h.upkeepStep()
	case n < 85:
		h.settleAll()
	case n < 89:
		h.must(h.publisher.round(h.t.Context()))
	case n < 93:
		h.restart()
	case n < 99:
		h.setClock(h.now().Add(time.Duration(h.rng.IntN(100)) * time.Hour))
	default:
		h.changeZone()
	}
	h.expire()
	h.expired = max(h.expired, h.oldest())
	h.forget(h.oldest())
}

func (h *history) date(t time.Time) string { return t.In(h.zone).Format(time.DateOnly) }

func (h *history) oldest() string { return h.date(h.now().Add(-retentionDays * 24 * time.Hour)) }

func (h *history) changeZone() {
	for len(h.underway) > 0 {
		h.readParts()
	}
	h.configure(fmt.Sprintf("{time_zone: %s, retention: {sets: %dd}}", pick(h.rng, zones), retentionDays))
	h.zone = h.config.Load().Location()
}

func pick[T any](rng *rand.Rand, list []T) T { return list[rng.IntN(len(list))] }

func (h *history) someMembers() []int {
	members := make([]int, h.rng.IntN(pick(h.rng, []int{3, 3, 20, 20, 20, 40, 40, 40, 300, 1800})))
	for i := range members {
		members[i] = h.rng.IntN(population)
	}
	return members
}

func (h *history) flush() {
	var events []wire.Event
	for range 1 + h.rng.IntN(5) {
		late := pick(h.rng, []time.Duration{time.Minute, time.Hour, 72 * time.Hour, (retentionDays + 3) * 24 * time.Hour})
		f := fact{window: h.now().Add(-time.Duration(h.rng.Int64N(int64(late)))).Truncate(time.Minute), tags: pick(h.rng, allSeries), members: h.someMembers()}
		events = append(events, h.event(f.window, f.tags, f.members))
		if f.day = h.date(f.window); f.day >= h.oldest() && len(f.members) > 0 {
			h.facts, h.windows = append(h.facts, f), append(h.windows, f)
		}
	}
	h.commit(events...)
}

func (h *history) startImport() {
	h.revision++
	back := 1 + h.rng.IntN(pick(h.rng, []int{2, retentionDays - 2}))
	im := &sentImport{fact: fact{day: addDays(h.date(h.now()), -back), tags: pick(h.rng, allSeries), revision: h.revision}, replace: h.rng.IntN(2) == 0}
	parts := make([][]int, 1+h.rng.IntN(4))
	for i := range parts {
		parts[i] = h.someMembers()
	}
	im.members, im.unread = slices.Concat(parts...), h.parts(im.day, im.revision, im.replace, im.tags, parts...)
	h.rng.Shuffle(len(parts), func(i, j int) { im.unread[i], im.unread[j] = im.unread[j], im.unread[i] })
	if h.rng.IntN(6) == 0 { // it is interrupted
		h.commit(im.unread[1:]...)
	} else {
		h.underway = append(h.underway, im)
	}
}

// readParts brings imports back in any order, as partitions do.
func (h *history) readParts() {
	var events []wire.Event
	for n := h.rng.IntN(4); n > 0 && len(h.underway) > 0; n-- {
		im := pick(h.rng, h.underway)
		if events = append(events, im.unread[0]); h.rng.IntN(5) == 0 {
			events = append(events, im.unread[0])
		}
		if im.unread = im.unread[1:]; len(im.unread) > 0 {
			continue
		}
		h.underway = slices.DeleteFunc(h.underway, func(other *sentImport) bool { return other == im })
		if im.day < h.expired {
			continue
		}
		if h.facts = append(h.facts, im.fact); im.replace {
			h.replacements = append(h.replacements, im.fact)
		}
	}
	h.commit(events...)
}

// upkeepStep leaves a merge running, so that the next steps change the store beneath it.
func (h *history) upkeepStep() {
	if h.finishJob != nil {
		h.must(h.finishJob())
	}
	h.finishJob = nil
	if m, unpin := h.startJob(nil); m != nil {
		h.finishJob = func() error { return h.doJob(h.t.Context(), m, unpin) }
	}
	if h.rng.IntN(3) == 0 {
		h.must(h.save())
	}
}

func (h *history) settleAll() {
	if h.finishJob != nil {
		h.must(h.finishJob())
	}
	h.finishJob = nil
	h.must(h.settle())
}

func (h *history) restart() {
	if h.rng.IntN(2) == 0 {
		h.must(h.Close())
	} else if h.expired > h.oldest() {
		h.must(h.save()) // or a day that the former zone expired would be back
	}
	h.reopen(h.disk.Reboot(h.rng))
	h.finishJob, h.publisher = nil, h.newPublisher(h.topic.write)
}
