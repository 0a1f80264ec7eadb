package sets

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// A script is commits, whose checkpoints are their numbers from 1.
type script struct {
	commits [][]wire.Event
	counts  []string // of yesterday, today and the month, after each
}

func newScript(r *rig) script {
	today, yesterday := r.now(), r.now().Add(-24*time.Hour)
	replacement := r.parts("2026-12-24", 1, true, nil, span(200, 230), span(0, 10), span(230, 270))
	return script{
		commits: [][]wire.Event{
			{r.event(yesterday, tags{"os": "ios"}, span(0, 70)), r.event(today, nil, span(50, 110))},
			replacement[:2],
			replacement[2:],
			{r.event(today, nil, span(260, 280))},
		},
		counts: []string{"70 60 110", "70 60 110", "80 60 140", "80 80 150"},
	}
}

// run goes on from the store's checkpoint, and returns the last commit that was acknowledged.
func (s script) run(r *rig) (done int, err error) {
	r.limits.file, r.limits.held = 1000, 10<<10 // so that a few members make files
	for done = len(r.Checkpoint()); done < len(s.commits); {
		if err := r.Commit(r.t.Context(), s.commits[done], make([]byte, done+1)); err != nil {
			return done, err
		}
		// Upkeep outlives its errors.
		if done++; done%2 == 1 {
			_ = r.settle()
		}
		if done == 1 || done == 3 {
			_ = r.save()
		}
	}
	return done, nil
}

func (s script) check(r *rig, when string, acknowledged int) {
	r.t.Helper()
	if n := counted(r.metrics.damage); n > 0 {
		r.t.Fatalf("%s: taken for damage %d times", when, n)
	}
	s.checkCounts(r, when, acknowledged)
}

func (s script) checkCounts(r *rig, when string, acknowledged int) {
	r.t.Helper()
	done := len(r.Checkpoint())
	if done < acknowledged || done > acknowledged+1 {
		r.t.Fatalf("%s: the checkpoint is %d, and %d was acknowledged", when, done, acknowledged)
	}
	if done == 0 {
		if _, err := r.Count(r.t.Context(), Question{Selection: Selection{Name: "users"}}); !errors.Is(err, ask.ErrUnknown) {
			r.t.Fatalf("%s: before any commit: %v", when, err)
		}
		return
	}
	got := fmt.Sprint(r.count(r.over("2026-12-24", "2026-12-24")), r.count(r.over("2026-12-25", "2026-12-25")), r.count(r.over("2026-12-01", "2026-12-31")))
	if got != s.counts[done-1] {
		r.t.Fatalf("%s: after commit %d the counts are %s, want %s", when, done, got, s.counts[done-1])
	}
}

func TestAFaultAtAnyWriteLosesNoCommitAndLeavesNoHalf(t *testing.T) {
	for name, fault := range map[string]func(*vfstest.FS, int){"crash": (*vfstest.FS).CrashAt, "EIO": (*vfstest.FS).FailAt} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(1, 2))
			s := newScript(newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z"))
			for n := 1; ; n++ {
				r, when := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z"), fmt.Sprint("change ", n)
				fault(r.disk, n)
				done, _ := s.run(r)
				s.check(r, when+", still running", done)
				if !r.disk.Tripped() {
					if n < 40 {
						t.Fatalf("the script made only %d changes", n)
					}
					return
				}
				// A killed process leaves what it did not sync. Once a restart has shown that, it must last.
				if r.disk.Heal(); name == "crash" {
					killed := r.disk
					r.reopen(killed.Reboot(rng))
					s.check(r, when+", after a power cut", done)
					r.reopen(killed)
					s.check(r, when+", after a kill", done)
					done = len(r.Checkpoint())
				}
				r.reopen(r.disk.Reboot(rng))
				s.check(r, when+", rebooted", done)
				done, err := s.run(r)
				r.must(err)
				s.check(r, when+", resumed", done)
			}
		})
	}
}

func TestAFullDiskRefusesCommitsUntilThereIsRoom(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	s, refusals := newScript(r), 0
	for room := int64(0); ; room += 200 {
		r.disk.SetFree(room)
		done, err := s.run(r)
		if s.check(r, fmt.Sprint(room, " bytes free"), done); err == nil {
			break
		}
		refusals++
	}
	r.reopen(r.disk.Reboot(nil))
	if s.check(r, "restarted", len(s.commits)); refusals < 3 {
		t.Errorf("only %d commits were refused", refusals)
	}
}

func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	flip := func(r *rig, name string, at func(size int64) int64) {
		data, err := vfs.ReadFile(r.disk, name)
		r.must(err)
		data[at(int64(len(data)))] ^= 1
		r.must(vfs.WriteFile(r.disk, name, data))
	}
	eachRun := func(r *rig, do func(name string)) {
		names, _ := r.disk.List("/sets/runs")
		for _, name := range names {
			do(filepath.Join("/sets/runs", name))
		}
	}
	flipInEachRun := func(r *rig, at func(size int64) int64) {
		for _, sh := range r.state.shelves {
			for _, run := range sh.Runs {
				if run.Data == nil {
					flip(r, r.packs.path(run.file()), func(int64) int64 { return run.Offset + at(run.Size) })
				}
			}
		}
	}
	for want, damage := range map[string]func(*rig){
		"/sets/state is damaged":           func(r *rig) { flip(r, "/sets/state", func(size int64) int64 { return size / 2 }) },
		"/sets/state has format version 3": func(r *rig) { flip(r, "/sets/state", func(int64) int64 { return 4 }) },
		`lacks the file "state"`:           func(r *rig) { r.must(r.disk.Remove("/sets/state")) },
		".run is missing":                  func(r *rig) { eachRun(r, func(name string) { r.must(r.disk.Remove(name)) }) },
		".run is damaged": func(r *rig) {
			flipInEachRun(r, func(size int64) int64 { return size - 14 })
		},
		".run, the partial at byte 5": func(r *rig) {
			flipInEachRun(r, func(int64) int64 { return 30 })
		},
	} {
		r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
		r.commit(r.event(r.now(), nil, span(0, 5000)))
		r.must(r.Close())
		damage(r)
		s, err := open(r.options("/sets"), r.disk, tiny)
		if err == nil {
			_, err = s.Contains(t.Context(), Selection{Name: "users"}, member(1))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
