package reducer

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/internal/vfs"
)

// waitOut steps nodes for a time, in which their hand-overs may fail.
func waitOut(d time.Duration, nodes ...*node) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(30 * time.Second) {
		for _, n := range nodes {
			_ = n.step()
		}
	}
}

func TestPastTheHoldLimitBatchesGetOneNewHomeAndAreInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b", "c")
		a, b := w.nodes["a"], w.nodes["b"]
		for i := range 10 { // a client that lost a's replies also left its batches with b
			a.sendFor("gone", worth(fmt.Sprint(i), 1<<i)).expect(t, 202, "")
			b.sendFor("gone", worth(fmt.Sprint(i), 1<<i)).expect(t, 202, "")
		}
		waitOut(59*time.Minute, a, b)
		if w.inDoubt() != 0 || len(a.held.queues) != 1 {
			t.Fatal("batches got new homes before the hold limit")
		}
		waitOut(2*time.Minute, a, b)
		w.settle()
		w.expectSum(1<<10 - 1)
		if w.inDoubt() != 10 {
			t.Fatalf("%d in doubt", w.inDoubt())
		}
		for id, n := range w.nodes {
			runs, window := n.history.snapshot(), w.out.events()[0].WindowStart
			losses := runs[len(runs)-1].Losses
			if counted(n.metrics.inDoubt) > 0 && (len(losses) != 1 || losses[0].From != window || losses[0].To != window+60_000) {
				t.Errorf("reducer %s does not name the window %d: %+v", id, window, losses)
			}
		}
	})
}

func TestTheHoldLimitCountsOnlyAbsenceThatWasSeen(t *testing.T) {
	for name, trouble := range map[string]func(a, b *node){
		"the holder has no current list": func(a, b *node) { b.down, a.stale = true, true; waitOut(2*time.Hour, a) },
		"the holder was stopped":         func(a, b *node) { b.down = true; _ = a.step(); time.Sleep(2 * time.Hour) },
		"the holder was restarted":       func(a, b *node) { b.down = true; time.Sleep(2 * time.Hour); a.reboot(nil) },
		"the home answers, and refuses":  func(a, b *node) { b.down, b.closing = false, true; waitOut(2*time.Hour, a) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newNetwork(t, "a", "b")
				a, b := w.nodes["a"], w.nodes["b"]
				w.lose = func() (bool, bool) { return false, true }
				a.sendFor("b", worth("one", 1)).expect(t, 202, "") // and b has counted it
				w.lose = nil
				trouble(a, b)
				a.stale = false
				waitOut(time.Minute, a)
				b.down, b.closing = false, false
				w.settle()
				w.expectSum(1)
			})
		})
	}
}

func TestABatchOlderThanTheMemoryOfIDsIsInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b")
		w.nodes["b"].down = true
		w.nodes["a"].sendFor("b", worth("one", 1)).expect(t, 202, "")
		time.Sleep(7 * time.Hour)
		w.nodes["b"].down = false
		w.settle()
		if w.expectSum(1); w.inDoubt() != 1 {
			t.Fatalf("%d in doubt", w.inDoubt())
		}
	})
}

func TestALateRetryThatIsHeldUntilItsIDIsForgottenIsInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b")
		a, b := w.nodes["a"], w.nodes["b"]
		b.sendFor("b", worth("one", 1)).expect(t, 200, "") // which the client does not hear
		must(0, flush(b.Reducer))
		b.down = true
		time.Sleep(50 * time.Minute)
		a.sendFor("b", worth("one", 1)).expect(t, 202, "")
		b.runFor(5*time.Hour + 30*time.Minute) // out of a's reach
		b.reboot(nil)
		b.down = false
		w.settle()
		if w.expectSum(2); w.inDoubt() != 1 {
			t.Fatalf("counted twice, with %d in doubt", w.inDoubt())
		}
	})
}

func TestHoldingLeavesTheDiskForOwnBatchesAndForNewHomes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a")
		a := w.nodes["a"]
		a.disk.SetFree(holdReserve + diskReserve + 20<<10)
		var held int64
		for ; a.sendFor("gone", worth(fmt.Sprint(held), 1)).status == 202; held++ {
			if held > 1000 {
				t.Fatal("holding takes the reserve")
			}
		}
		a.sendFor("gone", worth("more", 1)).expect(t, 503, "too full")
		a.sendFor("a", worth("own", 1)).expect(t, 200, "")
		waitOut(61*time.Minute, a)
		w.settle()
		if w.expectSum(held + 1); held == 0 {
			t.Fatal("nothing was held")
		}
	})
}

func TestConflictsDoNotFillTheDisk(t *testing.T) {
	w := newNetwork(t, "a", "b")
	a, b := w.nodes["a"], w.nodes["b"]
	b.sendFor("b", worth("one", 1)).expect(t, 200, "")
	b.down = true
	a.sendFor("b", worth("one", 2)).expect(t, 202, "")
	b.down = false
	a.reboot(nil)
	a.disk.SetFree(2 * diskReserve)
	if err := a.step(); err == nil || !strings.Contains(err.Error(), "too full to keep a batch in data/conflicts") {
		t.Fatal(err)
	}
	a.disk.SetFree(holdReserve)
	if w.settle(); len(must(a.disk.List("data/conflicts"))) != 1 {
		t.Fatal("the body is not kept")
	}
}

func TestOnlyOneSenderWaitsForAHomeThatHangsInMidHandOver(t *testing.T) {
	w := newNetwork(t, "a", "b")
	a := w.nodes["a"]
	w.nodes["b"].down = true
	a.sendFor("b", worth("first", 1)).expect(t, 202, "")
	a.held.queues["b"].moving = true // as while a pass is under way
	for i := range 5 {
		a.sendFor("b", worth(fmt.Sprint(i), 1)).expect(t, 202, "")
	}
	if w.handoffs != 2 {
		t.Fatalf("%d forwards, want 2", w.handoffs)
	}
}

func TestAQueueIsNotReadWhileItsHomeIsUnlisted(t *testing.T) {
	a := newNetwork(t, "a").nodes["a"]
	const size = 4 << 20
	post(a.Reducer, "{}"+strings.Repeat(" ", size), "Hicam-Home", "gone").expect(t, 202, "")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := a.step()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used >= size {
		t.Fatalf("%v, with %d bytes allocated", err, used)
	}
}

func TestAStrangersFileInAQueueStopsNothing(t *testing.T) {
	w := newNetwork(t, "a", "b")
	a, b := w.nodes["a"], w.nodes["b"]
	a.opts.fs, a.opts.Dir = vfs.Disk, t.TempDir()
	a.Reducer = must(open(a.opts))
	defer func() { must(0, a.closeFiles()) }()
	for i := range 2 {
		b.down = true
		a.sendFor("b", worth(fmt.Sprint(i), 1)).expect(t, 202, "")
		must(0, os.WriteFile(filepath.Join(a.opts.Dir, "held", "b", ".DS_Store"), nil, 0o600))
		b.down = false
		w.settle()
	}
	w.expectSum(2)
}
