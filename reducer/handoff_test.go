package reducer

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/wire"
)

func TestABatchGoesToItsHomeWhoeverReceivesIt(t *testing.T) {
	w := newNetwork(t, "a", "b", "c")
	for i := range 12 {
		b, key := worth(fmt.Sprint("id", i), 1), fmt.Sprint("id", i)
		if i%2 == 0 {
			key = fmt.Sprint("app", i)
			b.Tags = map[string]string{"app": key}
		}
		home, _ := discovery.Home(listOf("a", "b", "c"), key)
		for j, at := range []string{"a", "b", "c"} {
			a := w.nodes[at].sendFor("", b).expect(t, 200, "")
			if a.header.Get(wire.HomeHeader) != home.ID || a.Duplicate != (j > 0) || a.Accepted != 1 {
				t.Fatalf("batch %d at %s: %+v, want home %s", i, at, a, home.ID)
			}
		}
	}
	w.nodes["a"].sendFor("b", worth("one", 1)).expect(t, 200, "")
	w.nodes["c"].sendFor("b", worth("one", 2)).expect(t, 409, "another body")
	w.nodes["a"].sendFor("../b", worth("two", 1)).expect(t, 400, "not a reducer's id")
	w.nodes["b"].down = true
	post(w.nodes["a"].Reducer, `{"counters": 1}`, wire.HomeHeader, "b").expect(t, 400, "counters")
	w.settle()
	w.expectSum(13)
}

func TestABatchWithoutAnIDIsCountedOnceWhenItsForwardLosesTheReply(t *testing.T) {
	w := newNetwork(t, "a", "b")
	w.lose = func() (bool, bool) { return false, true }
	w.nodes["a"].sendFor("b", worth("", 5)).expect(t, 202, "")
	w.nodes["b"].reboot(nil) // the minted id comes back from the journal
	w.lose = nil
	w.settle()
	w.expectSum(5)
}

func TestAHeldBatchKeepsItsTimeAndItsSetsTypes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b")
		w.nodes["a"].SetRules(must(ParseRules("test", []byte("sets: {users: integer}"))))
		w.nodes["b"].down = true
		sentAt := time.Now()
		post(w.nodes["a"].Reducer, gzipped([]byte(`{"sets": [{"name": "users", "members": [7]}]}`)),
			wire.HomeHeader, "b", "Content-Encoding", "gzip").expect(t, 202, "")
		time.Sleep(30 * time.Minute)
		w.nodes["b"].down = false
		w.settle()
		if e := w.out.events(); len(e) != 1 || e[0].WindowStart != sentAt.UnixMilli() || e[0].IDs != "integer" || w.inDoubt() != 0 {
			t.Fatalf("%+v", e)
		}
	})
}

func TestABatchNeverCirclesBetweenReducersWhoseListsDiffer(t *testing.T) {
	w := newNetwork(t, "a", "b", "c")
	a, b := w.nodes["a"], w.nodes["b"]
	// Each takes the other for the only reducer, and for the place where c lives.
	a.list, b.list = listOf("b"), listOf("a")
	a.sendFor("", worth("one", 1)).expect(t, 200, "")
	a.list, b.list = []discovery.Reducer{{ID: "c", Address: "b"}}, []discovery.Reducer{{ID: "c", Address: "a"}}
	a.sendFor("c", worth("two", 2)).expect(t, 202, "")
	if w.handoffs != 2 || len(b.held.queues) > 0 {
		t.Fatalf("%d hand-offs for two batches", w.handoffs)
	}
	a.list = listOf("c")
	w.settle()
	w.expectSum(3)
}

func TestHoldingHasLimits(t *testing.T) {
	w := newNetwork(t, "a")
	a := w.nodes["a"]
	for i := range maxHeldHomes {
		a.sendFor(fmt.Sprint("home", i), worth("id", 1)).expect(t, 202, "")
	}
	a.sendFor("more", worth("id", 1)).expect(t, 503, "128 others")
	a.sendFor("home0", worth("id", 1)).expect(t, 202, "")
	a.Reducer.opts.HeldBytes = a.held.total()
	a.sendFor("home0", worth("id", 1)).expect(t, 503, "--max-held")
	a.sendFor("a", worth("own", 1)).expect(t, 200, "")

	a.reboot(nil)
	a.disk.SetFree(diskReserve)
	a.sendFor("home0", worth("id", 1)).expect(t, 503, "too full")

	a.opts.Cluster = nil
	if _, err := open(a.opts); err == nil || !strings.Contains(err.Error(), "--zookeeper") {
		t.Fatalf("opened alone, with batches held: %v", err)
	}
}

func TestAHeldBatchThatConflictsIsKeptAndBlocksNothing(t *testing.T) {
	w := newNetwork(t, "a", "b")
	a, b := w.nodes["a"], w.nodes["b"]
	b.sendFor("b", worth("one", 1)).expect(t, 200, "")
	b.down = true
	other := worth("one", 2)
	a.sendFor("b", other).expect(t, 202, "")
	a.sendFor("b", worth("two", 4)).expect(t, 202, "")
	b.down = false
	w.settle()
	w.expectSum(5)
	files := must(a.disk.List("data/conflicts"))
	if len(files) != 1 || !bytes.Equal(must(vfs.ReadFile(a.disk, "data/conflicts/"+files[0])), other.AppendProto(nil)) {
		t.Fatal(files)
	}
}

func TestADamagedHandoffIsRefused(t *testing.T) {
	n := newNetwork(t, "a").nodes["a"]
	set := wire.Batch{Sets: []wire.Set{{Name: "s", Members: []string{"1"}}}}
	record := set.AppendProto((&envelope{proto: true, home: "a", id: []byte("id"), setTypes: []bitmapagg.IDType{bitmapagg.Hash64}}).appendEnvelope(nil))
	status := func(record []byte) int {
		w := httptest.NewRecorder()
		n.serveHandoff(w, httptest.NewRequest(http.MethodPost, handoffPath, bytes.NewReader(record)))
		return w.Code
	}
	if got := status(record); got != 200 {
		t.Fatal(got)
	}
	for i := range record {
		for _, damaged := range [][]byte{record[:i], slices.Concat(record[:i], []byte{0xff}, record[i+1:])} {
			if got := status(damaged); got >= 500 {
				t.Errorf("byte %d: %d", i, got)
			}
		}
	}
	if got := status(append([]byte{envelopeVersion + 1}, record[1:]...)); got != 400 {
		t.Fatal(got)
	}
	must(0, flush(n.Reducer))
}

func TestACrashAtEveryWriteOfAHolderCountsEachBatchOnce(t *testing.T) {
	for at, tripped := 1, true; tripped; at++ {
		for seed := range uint64(3) {
			w := newNetwork(t, "a", "b")
			a, b, acked := w.nodes["a"], w.nodes["b"], 0
			// Two absences, so that a queue is made, removed and made again.
			run := func() {
				for acked < 4 {
					b.down = true
					if a.sendFor("b", worth(fmt.Sprint(acked), 1<<acked)).status >= 300 {
						return
					}
					if acked++; acked%2 == 0 {
						b.down = false
						_ = a.step()
					}
				}
			}
			a.disk.CrashAt(at)
			run()
			tripped = a.disk.Tripped()
			var rng *rand.Rand
			if seed > 0 {
				rng = rand.New(rand.NewPCG(seed, uint64(at)))
			}
			a.reboot(rng)
			run()
			b.down = false
			w.settle()
			w.expectSum(15)
		}
		if !tripped && at < 30 {
			t.Fatalf("the script has only %d writes", at)
		}
	}
}

func TestAClusterMatchesTheNaiveModelThroughRandomFaults(t *testing.T) {
	ids := []string{"a", "b", "c"}
	for seed := range uint64(12) {
		rng, losses := rand.New(rand.NewPCG(seed, 5)), rand.New(rand.NewPCG(seed, 6))
		w, want, statuses := newNetwork(t, ids...), newTotals(), map[int]int{}
		w.lose = func() (bool, bool) { return losses.IntN(5) == 0, losses.IntN(4) == 0 }
		pick := func() *node { return w.nodes[ids[rng.IntN(len(ids))]] }
		for range 30 {
			b, home := batchtest.Random(rng, 3), pick().ID()
			want.addBatch(b, naiveDefaults)
			for acked := false; !acked; {
				switch n := pick(); rng.IntN(8) {
				case 0:
					n.down = !n.down
				case 1:
					n.reboot(rng)
				case 2:
					n.list = listOf(slices.DeleteFunc(slices.Clone(ids), func(string) bool { return rng.IntN(4) == 0 })...)
				case 3:
					_ = n.step()
				case 4:
					must(0, flush(n.Reducer))
				default:
					status := n.sendFor(home, b).status
					statuses[status]++
					acked = status < 300 && rng.IntN(3) > 0
				}
			}
		}
		for n := range maps.Values(w.nodes) {
			n.down, n.list = false, listOf(ids...)
		}
		w.lose = nil
		w.settle()
		if diff := totalsOf(w.out.events()).diff(want); diff != "" || statuses[200] == 0 || statuses[202] == 0 || w.inDoubt() > 0 {
			t.Fatalf("seed %d, statuses %v, %d in doubt: %s", seed, statuses, w.inDoubt(), diff)
		}
	}
}
