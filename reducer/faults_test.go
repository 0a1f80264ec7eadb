package reducer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/wire"
)

// script is a client and two sinks that outlive the reducer's crashes.
type script struct {
	t       *testing.T
	batches []wire.Batch
	acked   int
	sinks   [2]*memorySink
}

func newScript(t *testing.T) *script {
	s := &script{t: t, sinks: [2]*memorySink{newSink(t), newSink(t)}}
	rng := rand.New(rand.NewPCG(4, 4))
	for i := range 8 {
		b := batchtest.Random(rng, 4)
		b.Counters = append(b.Counters, wire.Counter{Name: "batch", Value: 1 << i})
		s.batches = append(s.batches, b)
	}
	return s
}

func (s *script) open(disk vfs.FS) (*Reducer, error) {
	return open(Options{Dir: "data", Sinks: map[string]Sink{"a": s.sinks[0], "b": s.sinks[1]}, fs: disk})
}

// run sends what is not yet acknowledged, and stops at the first failure.
func (s *script) run(r *Reducer) error {
	for s.acked < len(s.batches) {
		if a := send(r, s.batches[s.acked]); a.status != 200 {
			return errors.New(a.expect(s.t, 503, "").Error)
		}
		if s.acked++; s.acked%3 == 0 {
			if err := flush(r); err != nil {
				return err
			}
		}
	}
	return flush(r)
}

// check finishes the script, resends all of it, and compares the totals.
func (s *script) check(r *Reducer, when string) {
	if err := s.run(r); err != nil {
		s.t.Fatalf("%s: %v", when, err)
	}
	want := newTotals()
	for _, b := range s.batches {
		if want.addBatch(b, naiveDefaults); !send(r, b).Duplicate {
			s.t.Fatalf("%s: batch %s was forgotten", when, b.ID)
		}
	}
	must(0, flush(r))
	if found, gaps := counted(r.metrics.damage), stated(r).gaps(s.sinks[0]); found > 0 || len(gaps) > 0 {
		s.t.Fatalf("%s: taken for damage %d times, with gaps %v", when, found, gaps)
	}
	for _, out := range s.sinks {
		if diff := totalsOf(out.events()).diff(want); diff != "" {
			s.t.Fatalf("%s: %s", when, diff)
		}
	}
}

func TestACrashAtEveryWriteCountsEachBatchOnce(t *testing.T) {
	for n, tripped := 1, true; tripped; n++ {
		// Seed 0 loses all that was not synced; the others lose a random part,
		// and crash once more, during recovery or soon after it.
		for seed := range uint64(4) {
			var rng *rand.Rand
			crashes := []int{n}
			if seed > 0 {
				rng = rand.New(rand.NewPCG(seed, uint64(n)))
				crashes = append(crashes, 1+rng.IntN(50))
			}
			s, disk, when := newScript(t), vfstest.New(), fmt.Sprintf("crashes at %v, seed %d", crashes, seed)
			for i, at := range crashes {
				disk.CrashAt(at)
				r, err := s.open(disk)
				if err == nil {
					err = s.run(r)
				}
				if err != nil && !disk.Tripped() {
					t.Fatalf("%s: %v", when, err)
				}
				if i == 0 {
					tripped = disk.Tripped()
				}
				disk = disk.Reboot(rng)
			}
			r, err := s.open(disk)
			if err != nil {
				t.Fatalf("%s: %v", when, err)
			}
			s.check(r, when)
		}
		if !tripped && n < 100 {
			t.Fatalf("the script has only %d writes", n)
		}
	}
}

// A process that is killed, or restarted after an error, leaves unsynced data in
// the page cache, and the power may fail after the next one has relied on it.
func TestAnErrorAtEveryWriteCountsEachBatchOnce(t *testing.T) {
	for n, tripped := 1, true; tripped; n++ {
		for _, killed := range []bool{false, true} {
			s, disk, when := newScript(t), vfstest.New(), fmt.Sprintf("error at %d, killed %v", n, killed)
			if disk.FailAt(n); killed {
				disk.CrashAt(n)
			}
			r, err := s.open(disk)
			if err == nil {
				_ = s.run(r)
			}
			tripped = disk.Tripped()
			disk.Heal()
			if killed || err != nil || r.Err() != nil {
				r = must(s.open(disk))
			}
			must(0, flush(r))
			if s.acked < len(s.batches) {
				send(r, s.batches[s.acked]).expect(t, 200, "")
				s.acked++
			}
			s.check(must(s.open(disk.Reboot(nil))), when)
		}
	}
}

func TestADiskThatFillsAtAnyByteNeedsNoRestart(t *testing.T) {
	for free := int64(0); free < 6000; free += 37 {
		s, disk := newScript(t), vfstest.New()
		r := must(s.open(roomy{disk}))
		disk.SetFree(free)
		if err := s.run(r); free < 1000 && (err == nil || !strings.Contains(err.Error(), syscall.ENOSPC.Error())) {
			t.Fatalf("with %d bytes free: %v", free, err)
		}
		disk.SetFree(1 << 30)
		must(0, flush(r))
		s.check(r, fmt.Sprint(free, " bytes free"))
	}
}

// roomy is a disk that another program fills just after each look at it.
type roomy struct{ vfs.FS }

func (roomy) Free(string) (int64, error) { return 1 << 40, nil }

func one(id int) wire.Batch {
	b := counters(fmt.Sprintf("n path=/%x 1", uint64(id)*0x9E3779B97F4A7C15))
	b.ID = fmt.Sprint(id)
	return b
}

func sum(out *memorySink) (total int64) {
	for _, e := range out.events() {
		total += e.Value
	}
	return total
}

func TestWhileASinkIsDownBatchesAreRefusedAndNoneIsDropped(t *testing.T) {
	for message, limit := range map[string]func(*Options, *vfstest.FS){
		"outbox is full": func(o *Options, _ *vfstest.FS) { o.OutboxBytes = 4000 },
		"disk is full":   func(_ *Options, disk *vfstest.FS) { disk.SetFree(diskReserve + 30_000) },
	} {
		synctest.Test(t, func(t *testing.T) {
			disk, down, up := vfstest.New(), newSink(t), newSink(t)
			down.setBefore(func(n int) (int, error) { return n / 2, errors.New("no broker") })
			opts := options(disk, down, "")
			opts.Sinks["up"] = up
			limit(&opts, disk)
			r := must(Open(opts))
			acked := 0
			for ; send(r, one(acked)).status == 200; acked++ {
				time.Sleep(2 * time.Second)
			}
			time.Sleep(10 * time.Second)
			if err := r.Ready(); err != nil && !strings.Contains(err.Error(), message) || acked < 10 || sum(up) != int64(acked) {
				t.Fatalf("%v, after %d batches, of which the other sink has %d", err, acked, sum(up))
			}
			down.setBefore(nil)
			time.Sleep(maxBackoff + time.Second)
			send(r, one(acked)).expect(t, 200, "")
			if must(0, r.Close(t.Context())); sum(down) != int64(acked+1) {
				t.Fatalf("delivered %d of %d", sum(down), acked+1)
			}
			if left := must(disk.List("data/outbox")); len(left)+len(must(disk.List("data/journal"))) > 0 {
				t.Fatalf("left on disk: %v", left)
			}
		})
	}
}

func TestCloseSaysWhatStaysAndThatSinkCannotBeForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, out := vfstest.New(), newSink(t)
		out.setBefore(func(int) (int, error) { return 0, errors.New("no broker") })
		r := must(Open(options(disk, out, "")))
		send(r, one(1)).expect(t, 200, "")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := r.Close(ctx); err == nil || !strings.Contains(err.Error(), "stay in the outbox") {
			t.Fatal(err)
		}
		send(r, one(2)).expect(t, 503, "shutting down")

		other := Options{Dir: "data", Sinks: map[string]Sink{"other": newSink(t)}, fs: disk}
		if _, err := Open(other); err == nil || !strings.Contains(err.Error(), "still wait for the test sink") {
			t.Fatal(err)
		}
		out.setBefore(nil)
		both, added := options(disk, out, ""), newSink(t)
		both.Sinks["added"] = added
		again := must(Open(both))
		if must(0, again.Close(t.Context())); sum(out) != 1 || sum(added) != 1 || again.ID() != r.ID() {
			t.Fatal(out.lines, added.lines, again.ID(), r.ID())
		}
		must(0, must(Open(other)).Close(t.Context()))
	})
}

func TestAFailedFsyncStopsAdmission(t *testing.T) {
	disk, out := vfstest.New(), newSink(t)
	r := must(open(options(disk, out, "")))
	send(r, one(1)).expect(t, 200, "")
	disk.FailSyncs(syscall.EIO)
	send(r, one(2)).expect(t, 503, "input/output error")
	disk.FailSyncs(nil)
	send(r, one(2)).expect(t, 503, "until a restart")
	if r.Err() == nil || r.Ready() == nil {
		t.Fatal("the probes pass")
	}
	if must(0, flush(must(open(options(disk, out, ""))))); sum(out) != 1 {
		t.Fatal(out.lines)
	}
}

func TestTheSameBatchesAtOnceThroughCutsAndARestartCountOnce(t *testing.T) {
	const batches = 150
	out := newSink(t)
	opts := Options{Dir: t.TempDir(), Sinks: map[string]Sink{"test": out}, FlushInterval: time.Millisecond}
	var first atomic.Int64
	for range 2 {
		r := must(Open(opts))
		var senders sync.WaitGroup
		for range 6 {
			senders.Go(func() {
				for id := range batches {
					if a := send(r, one(id)); a.status != 200 {
						t.Error(a)
					} else if !a.Duplicate {
						first.Add(1)
					}
				}
			})
		}
		senders.Wait()
		must(0, r.Close(t.Context()))
	}
	if first.Load() != batches || sum(out) != batches {
		t.Fatalf("%d were new, and %d counted", first.Load(), sum(out))
	}
}

func TestIDsAreRememberedForTheirTimeAndThenFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := stepped(t, "")
		const perHour = 60
		for id := range 9 * perHour {
			send(r, one(id)).expect(t, 200, "")
			must(0, flush(r))
			if id%100 == 99 {
				r = must(open(r.opts))
			}
			if old := id - 6*perHour; old >= 0 && !send(r, one(old)).Duplicate {
				t.Fatalf("batch %d was forgotten within 6 hours", old)
			}
			if r.pastIDs.count() > 6*perHour+perHour/2+1 || len(r.pastIDs) > 60 {
				t.Fatalf("%d ids in %d runs", r.pastIDs.count(), len(r.pastIDs))
			}
			time.Sleep(time.Hour / perHour)
		}
		time.Sleep(6 * time.Hour)
		if must(0, flush(r)); r.pastIDs.count() > 0 || len(must(r.opts.fs.List("data/ids"))) > 0 {
			t.Fatalf("%d ids are left", r.pastIDs.count())
		}
	})
}

func TestTheMemoryBudgetCutsEarlyAndThenRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := newSink(t)
		opts := options(vfstest.New(), out, "")
		opts.MemoryBytes = 32_000
		r := must(Open(opts))
		acked := 0
		for ; send(r, one(acked)).status == 200; acked++ {
			synctest.Wait() // no time passes, so the timer never cuts
		}
		send(r, one(acked)).expect(t, 503, "remembered batch ids fill their half")
		if acked < 1000 || acked > 1100 || sum(out) != int64(acked) {
			t.Fatalf("%d of %d are flushed", sum(out), acked)
		}
		must(0, r.Close(t.Context()))

		opts.fs = vfstest.New()
		r = must(open(opts)) // one whose cuts do not keep up
		for acked = 0; send(r, one(acked)).status == 200; {
			acked++
		}
		send(r, one(acked)).expect(t, 429, "memory budget")
		must(0, flush(r))
		send(r, one(acked)).expect(t, 200, "")
	})
}
