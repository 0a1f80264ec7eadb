package reducer

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/wire"
)

const oneDay = 24 * time.Hour

// onClocks runs a test at noon on 1 March 2030, with reducers whose time is saved.
func onClocks(t *testing.T, ids []string, test func(*testing.T, *network)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)))
		w := newNetwork(t, ids...)
		for _, n := range w.nodes {
			must(0, n.clock.Save())
		}
		test(t, w)
	})
}

// restartShifted restarts a reducer with a wall clock that is off by *shift from then on.
func (n *node) restartShifted(shift *time.Duration) {
	n.opts.wall = func() time.Time { return time.Now().Add(*shift) }
	n.reboot(nil)
}

// runFor lets time pass as it does for a reducer that runs.
func (n *node) runFor(d time.Duration) {
	for ; d > 0; d -= 10 * time.Minute {
		time.Sleep(min(d, 10*time.Minute))
		must(0, flush(n.Reducer))
		must(0, n.clock.Save())
	}
}

func dated(id string, at time.Time) wire.Batch {
	b := worth(id, 1)
	b.Time = at
	return b
}

func TestNoJumpOfTheClockMakesARetryCountTwice(t *testing.T) {
	for _, jump := range []time.Duration{oneDay, 1000 * oneDay, -oneDay, -1000 * oneDay} {
		for _, how := range []string{"while running", "at a start", "at a start with no saved time"} {
			t.Run(fmt.Sprint(jump, " ", how), func(t *testing.T) {
				onClocks(t, []string{"a"}, func(t *testing.T, w *network) {
					a, shift := w.nodes["a"], new(time.Duration)
					a.restartShifted(shift)
					sendAll := func(ids ...string) {
						for _, id := range ids {
							a.sendFor("a", worth(id, 1)).expect(t, 200, "")
						}
						a.runFor(time.Minute)
					}
					sendAll("before")

					*shift = jump
					if strings.HasSuffix(how, "no saved time") {
						must(0, a.disk.Remove("data/clock"))
						must(0, a.disk.SyncDir("data"))
					}
					if how != "while running" {
						a.reboot(nil)
					}
					a.runFor(2 * time.Hour)
					sendAll("before", "during")

					*shift = 0
					a.runFor(time.Hour)
					a.reboot(nil)
					sendAll("before", "during")
					w.expectSum(2)

					// Nor does a jump keep ids for longer.
					a.runFor(6 * time.Hour)
					if n := a.pastIDs.count(); n != 0 {
						t.Errorf("%d ids are still remembered", n)
					}
				})
			})
		}
	}
}

func TestADowntimeForgetsNoID(t *testing.T) {
	onClocks(t, []string{"a"}, func(t *testing.T, w *network) {
		a := w.nodes["a"]
		a.sendFor("a", worth("one", 1)).expect(t, 200, "")
		a.runFor(time.Minute)
		time.Sleep(3 * oneDay)
		a.reboot(nil)
		a.runFor(time.Minute)
		a.sendFor("a", worth("one", 1)).expect(t, 200, "")
		w.settle()
		w.expectSum(1)
	})
}

func TestAJumpNeitherGivesHeldBatchesAwayNorPutsThemInDoubt(t *testing.T) {
	for _, jump := range []time.Duration{oneDay, -oneDay} {
		onClocks(t, []string{"a", "b"}, func(t *testing.T, w *network) {
			a, b, shift := w.nodes["a"], w.nodes["b"], new(time.Duration)
			a.restartShifted(shift)
			b.sendFor("b", worth("counted", 1)).expect(t, 200, "")
			b.runFor(time.Minute)
			b.down = true
			a.sendFor("b", worth("counted", 1)).expect(t, 202, "")
			a.sendFor("b", worth("new", 2)).expect(t, 202, "")

			*shift = jump
			waitOut(10*time.Minute, a)
			b.restartShifted(shift)
			b.down = false
			w.settle()
			if w.expectSum(3); w.inDoubt() != 0 {
				t.Errorf("after a jump of %v, %d are in doubt", jump, w.inDoubt())
			}
		})
	}
}

func TestAClockThatIsSetBackDoesNotHideADoubt(t *testing.T) {
	onClocks(t, []string{"a", "b"}, func(t *testing.T, w *network) {
		a, b, shift := w.nodes["a"], w.nodes["b"], new(time.Duration)
		b.restartShifted(shift)
		b.runFor(oneDay)
		b.down = true
		a.sendFor("b", worth("one", 1)).expect(t, 202, "")
		b.runFor(7 * time.Hour)
		*shift, b.down = -oneDay, false
		w.settle()
		if w.inDoubt() != 1 {
			t.Errorf("%d are in doubt", w.inDoubt())
		}
	})
}

func TestAClockThatIsSetBackRedatesNoBatch(t *testing.T) {
	onClocks(t, []string{"a"}, func(t *testing.T, w *network) {
		a := w.nodes["a"]
		a.restartShifted(new(-1000 * oneDay))
		reply := a.sendFor("a", dated("one", time.Now())).expect(t, 200, "")
		w.settle()
		if e := w.out.events()[0]; e.WindowStart != time.Now().UnixMilli() || reply.Warning != "" {
			t.Errorf("the batch counts at %v, with the warning %q", time.UnixMilli(e.WindowStart), reply.Warning)
		}
	})
}
