package reducer

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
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

func (n *node) expectWaiting(t *testing.T, want ...string) {
	t.Helper()
	got := must(n.Drain(context.Background()))
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.Contains(got[i], want[i]) {
			t.Fatalf("waiting for %q, want %q", got, want)
		}
	}
}

func TestADrainWaitsForEverythingThatCouldBeLostOrDoubled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b", "c")
		a, b, c := w.nodes["a"], w.nodes["b"], w.nodes["c"]
		a.down, b.down = true, true
		a.sendFor("b", worth("held by it", 1)).expect(t, 202, "")
		c.sendFor("a", worth("held for it", 2)).expect(t, 202, "")
		a.down = false
		a.expectWaiting(t, "reducer b to say", "reducer c to hand over", "reducer b to take", "2m0s without a batch")
		if a.Ready() == nil {
			t.Fatal("a draining reducer is ready")
		}
		a.sendFor("b", worth("new", 100)).expect(t, 503, "draining")

		a.list = listOf("a", "c")
		time.Sleep(3 * time.Minute)
		must(0, c.step())
		a.expectWaiting(t, "reducer b, which is away", "reducer b to take", "without a batch", "the next flush")

		a.list, b.down = listOf("a", "b", "c"), false
		must(0, a.step())
		must(0, a.cut())
		time.Sleep(3 * time.Minute)
		for i := range 8 { // a load balancer's batches pass through, and do not keep it
			a.sendFor("", worth([]string{"", fmt.Sprint(i)}[i%2], 4)).expect(t, 200, "")
		}
		a.expectWaiting(t, "the test sink")
		must(0, flush(a.Reducer))
		a.stale = true
		a.expectWaiting(t, "ZooKeeper")
		a.stale = false
		a.expectWaiting(t)

		delete(w.nodes, "a")
		w.settle()
		w.expectSum(1 + 2 + 8*4)
	})
}

func TestADrainNeedsSomeoneToTakeOver(t *testing.T) {
	alone, _ := stepped(t, "")
	last := newNetwork(t, "a").nodes["a"].Reducer
	for r, want := range map[*Reducer]string{alone: "without ZooKeeper", last: "no other reducer"} {
		if _, err := r.Drain(context.Background()); err == nil || !strings.Contains(err.Error(), want) || r.Ready() != nil {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
