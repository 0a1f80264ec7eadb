package reducer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/discovery"
)

// relist gives every node one list, in which the draining ones are marked.
func (w *network) relist(live []discovery.Reducer, draining ...string) {
	for i := range live {
		live[i].Draining = slices.Contains(draining, live[i].ID)
	}
	for _, n := range w.nodes {
		n.list = live
	}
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
		w.relist(listOf("a", "b", "c"), "a")
		a.expectWaiting(t, "reducer b to say", "reducer c to hand over", "reducer b to take", "2m0s without a batch")
		if a.Ready() == nil {
			t.Fatal("a draining reducer is ready")
		}
		a.sendFor("b", worth("new", 100)).expect(t, 503, "draining")

		w.relist(listOf("a", "c"), "a")
		time.Sleep(3 * time.Minute)
		must(0, c.step())
		a.expectWaiting(t, "reducer b, which is away", "reducer b to take", "without a batch", "the next flush")

		w.relist(listOf("a", "b", "c"), "a")
		b.down = false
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

func TestTheQuietBeginsOnlyWhenClientsCanKnowOfTheDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b")
		a := w.nodes["a"]
		a.stale = true
		for range 2 {
			a.expectWaiting(t, "ZooKeeper, to learn", "ZooKeeper to list", "without a batch")
			waitOut(10*time.Minute, a)
		}
		a.stale = false
		w.relist(listOf("a", "b"), "a")
		a.expectWaiting(t, "without a batch")
		time.Sleep(2 * time.Minute)
		a.expectWaiting(t)
	})
}

func TestADrainWaitsForAPeerThatDiedInItsOwnDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b", "c")
		a, b := w.nodes["a"], w.nodes["b"]
		a.down = true
		b.sendFor("a", worth("one", 1)).expect(t, 202, "")
		a.down = false
		w.relist(listOf("a", "b", "c"), "a", "b")
		b.expectWaiting(t, "reducer a to take", "without a batch")
		a.expectWaiting(t, "reducer b to hand over", "without a batch")
		w.relist(listOf("a", "c"), "a")
		time.Sleep(3 * time.Minute)
		a.expectWaiting(t, "reducer b, which is away")

		// One that is through is not waited for.
		w.relist(listOf("a", "b", "c"), "a", "b")
		w.settle()
		b.expectWaiting(t)
		must(0, a.step())
		w.relist(listOf("a", "c"), "a")
		time.Sleep(3 * time.Minute)
		a.expectWaiting(t)
		w.expectSum(1)

		// Unless it has come back for good since.
		w.relist(listOf("a", "b", "c"), "a")
		must(0, a.step())
		w.relist(listOf("a", "c"), "a")
		a.expectWaiting(t, "reducer b, which is away")
	})
}

func TestADrainTellsOfTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b")
		a := w.nodes["a"]
		w.relist(listOf("a", "b"), "a")
		a.expectWaiting(t, "without a batch")
		time.Sleep(3 * time.Minute)
		a.arrivingBytes.Add(1) // a batch whose fsync has taken all that time
		a.expectWaiting(t, "the next flush")
		a.arrivingBytes.Add(-1)

		a.sendFor("a", worth("one", 1)).expect(t, 200, "")
		a.disk.SetFree(0)
		_ = a.cut()
		a.expectWaiting(t, "without a batch", "no space left")

		a.disk.SetFree(holdReserve)
		must(0, a.cut())
		a.sendFor("a", worth("two", 1)).expect(t, 200, "")
		a.disk.FailSyncs(syscall.EIO)
		a.sendFor("a", worth("three", 1)).expect(t, 503, "")
		if _, err := a.Drain(t.Context()); err == nil || !strings.Contains(err.Error(), "until a restart") {
			t.Fatal(err)
		}
	})
}
