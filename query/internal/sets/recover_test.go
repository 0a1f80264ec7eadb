package sets

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/vfs/vfstest"
)

func counted(c prometheus.Counter) int {
	var m dto.Metric
	_ = c.Write(&m) // a counter cannot fail
	return int(m.GetCounter().GetValue())
}

func TestADamagedLogLeavesAnEarlierCommitWithItsCheckpoint(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	s, reached := newScript(r), map[int]bool{}
	for i, events := range s.commits {
		r.must(r.Commit(t.Context(), events, make([]byte, i+1)))
		if i == 0 {
			r.must(r.save())
		}
	}
	r.must(r.highWater.Lower(r.log.End())) // a kill leaves the mark, and Reboot only if it is synced
	r.must(r.disk.SyncDir("/sets"))
	killed := r.disk
	segments, err := killed.List("/sets/log")
	r.must(err)
	for _, harm := range vfstest.Harms(rand.New(rand.NewPCG(13, 13)), 24) {
		disk := killed.Reboot(nil)
		r.must(harm.Apply(disk, filepath.Join("/sets/log", segments[0])))
		r.reopen(disk)
		done := len(r.Checkpoint())
		reached[done] = true
		s.checkCounts(r, harm.Name, done)
		if done < len(s.commits) && counted(r.metrics.damage) != 1 {
			t.Fatalf("%s: it went back to commit %d, and counted no damage", harm.Name, done)
		}
		r.reopen(disk.Reboot(nil))
		s.check(r, harm.Name+", restarted", done)
		_, err := s.run(r)
		r.must(err)
		r.reopen(r.disk.Reboot(nil))
		s.check(r, harm.Name+", resumed", len(s.commits))
	}
	if reached[0] || !reached[1] || !reached[2] || !reached[3] {
		t.Errorf("what came before the damage was not kept: came back at commits %v", reached)
	}
}

func TestDamageToAnyOtherFileGivesTheRightCountOrAnError(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	yesterday := r.now().AddDate(0, 0, -1)
	r.commit(r.event(yesterday, tags{"os": "ios"}, span(0, 3000)), r.event(yesterday, tags{"os": "web"}, span(2500, 3200)))
	r.commit(r.event(r.now(), tags{"os": "ios"}, span(2000, 5000)))
	r.must(r.settle())
	r.must(r.Close())
	closed, rng, refusals := r.disk, rand.New(rand.NewPCG(13, 13)), 0

	// use returns the first error of opening, counting, adding, merging and counting again.
	use := func(disk *vfstest.FS, when string) (err error) {
		r.Store, err = open(r.options("/sets"), disk, tiny)
		count := func(first, last string, want uint64) {
			var answer Answer
			if err == nil {
				answer, err = r.Count(t.Context(), Question{Selection: r.over(first, last)})
			}
			if err == nil && answer.Rows[0].Count != want {
				t.Fatalf("%s: %d from %s to %s, want %d", when, answer.Rows[0].Count, first, last, want)
			}
		}
		count("2026-12-24", "2026-12-24", 3200)
		count("2026-12-24", "2026-12-25", 5000)
		if err == nil {
			err = r.Commit(t.Context(), r.parts("2026-12-24", 1, false, nil, span(3000, 3300)), nil)
		}
		if err == nil {
			err = r.Commit(t.Context(), append(r.parts("2026-12-23", 1, false, nil, span(0, 10)), r.event(r.now(), tags{"os": "ios"}, span(1000, 5500))), nil)
		}
		if err == nil {
			err = r.settle()
		}
		count("2026-12-24", "2026-12-24", 3300)
		count("2026-12-25", "2026-12-25", 4500)
		count("2026-12-01", "2026-12-31", 5500)
		return err
	}
	r.must(use(closed.Reboot(nil), "intact"))
	files := closed.Reboot(nil).Files()
	for _, file := range files {
		for _, harm := range vfstest.Harms(rng, 4) {
			disk, when := closed.Reboot(nil), fmt.Sprint(file, " ", harm.Name)
			r.must(harm.Apply(disk, file))
			err := use(disk, when)
			// Merges and spills copy a partial unread, so its damage may be found in a new file.
			named := func(name string) bool {
				return (name == file || !slices.Contains(files, name)) && strings.Contains(err.Error(), filepath.Base(name))
			}
			if err != nil && !slices.ContainsFunc(append(disk.Files(), file), named) {
				t.Errorf("%s: the error does not name the file: %v", when, err)
			}
			if err != nil {
				refusals++
			}
		}
	}
	if refusals < 16 {
		t.Errorf("only %d cases met their damage", refusals)
	}
}

func TestADamagedRunStopsNoCommitAndCostsAtMostItsDay(t *testing.T) {
	for _, damaged := range []Period{Day, Week, Month, Quarter} {
		r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
		r.limits.file = 1 // so that each period's runs become a file of its own
		r.commit(r.event(r.now().AddDate(0, 0, -1), nil, span(0, 3000)))
		r.commit(r.event(r.now(), nil, span(2000, 5000)))
		r.commit(r.event(r.now(), nil, span(5000, 8000)))
		r.must(r.settle())
		r.must(r.Close())
		today, _ := parseDay("2026-12-25")
		shelves := r.state.Sets[setID{"users", bitmapagg.Hash64}].Shelves
		r.must(vfstest.Flip(0.25, 0).Apply(r.disk, r.packs.path(shelves[periodID(damaged, today)].Runs[0].ID)))
		r.reopen(r.disk)

		r.commit(r.event(r.now(), nil, span(0, 9000)))
		if n := counted(r.metrics.damage); n != 1 {
			t.Fatalf("%s: damage was found %d times", damaged, n)
		}
		if damaged == Day {
			_, err := r.Count(t.Context(), Question{Selection: r.over("2026-12-25", "2026-12-25")})
			if err == nil || !strings.Contains(err.Error(), ".run") {
				t.Errorf("the damaged day: %v", err)
			}
		} else {
			r.must(r.settle())
			r.wantCount(r.over("2026-12-25", "2026-12-25"), 9000)
		}
		r.wantCount(r.over("2026-12-24", "2026-12-24"), 3000)
		for _, p := range longPeriods {
			if sh := r.state.Sets[setID{"users", bitmapagg.Hash64}].Shelves[periodID(p, today)]; sh.Loose || sh.count() != 9000 {
				t.Errorf("with the %s damaged, the %s has %d members", damaged, p, sh.count())
			}
		}
	}
}
