package reducer

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/wire"
)

// gated holds the journal's fsyncs until open is closed.
type gated struct {
	vfs.FS
	reached, open chan struct{}
}

type gatedFile struct {
	vfs.File
	gate *gated
}

func (g *gated) CreateJournal(name string) (vfs.File, error) {
	f, err := g.FS.CreateJournal(name)
	if strings.Contains(name, "journal") {
		f = gatedFile{f, g}
	}
	return f, err
}

func (f gatedFile) Sync() error {
	if f.gate.open != nil {
		f.gate.reached <- struct{}{}
		<-f.gate.open
	}
	return f.File.Sync()
}

func TestACutWaitsForBatchesBetweenTheJournalAndTheTables(t *testing.T) {
	disk, out := vfstest.New(), newSink(t)
	opts, gate := options(disk, out, ""), &gated{FS: disk, reached: make(chan struct{}, 9)}
	opts.fs = gate
	r := must(open(opts))
	send(r, one(1)).expect(t, 200, "")

	gate.open = make(chan struct{})
	var both sync.WaitGroup
	both.Go(func() { send(r, one(2)) })
	<-gate.reached
	frozen := make(chan struct{})
	both.Go(func() { r.freeze(); close(frozen) })
	for waiting := false; !waiting; runtime.Gosched() { // readers are shut out once a writer waits
		select {
		case <-frozen:
			waiting = true
		default:
			if waiting = !r.barrier.TryRLock(); !waiting {
				r.barrier.RUnlock()
			}
		}
	}
	close(gate.open)
	both.Wait()
	if len(r.frozen.ids) != 2 || r.frozen.journalEnd != r.journal.End() {
		t.Fatalf("the cut has %d batches, up to %d of %d", len(r.frozen.ids), r.frozen.journalEnd, r.journal.End())
	}
}

func TestBatchesReducedOutOfTheJournalsOrderAreNotReplayed(t *testing.T) {
	r, out := stepped(t, "")
	var b [2]batch
	var end [2]int64
	for i := range b {
		body := []byte(`{"counters":[{"name":"n","value":1}]}`)
		must(0, b[i].decode(body, nil))
		end[i] = must(r.journal.Append(b[i].appendEnvelope(nil), body))
	}
	must(0, r.journal.Sync(end[1]))
	r.count(&b[1], end[1])
	r.count(&b[0], end[0])
	must(0, flush(r))
	if must(0, flush(must(open(r.opts)))); sum(out) != 2 {
		t.Fatal(out.lines)
	}
}

// wide has events that are far longer than the batch, and hardly compress.
func wide(points int) wire.Batch {
	rng, b := rand.New(rand.NewPCG(5, 5)), wire.Batch{Tags: map[string]string{}}
	for i := range 15 {
		value := make([]byte, wire.MaxTagValueBytes)
		for j := range value {
			value[j] = 'a' + byte(rng.IntN(26))
		}
		b.Tags[fmt.Sprint(i)] = string(value)
	}
	for i := range points {
		b.Counters = append(b.Counters, wire.Counter{Name: fmt.Sprint(i), Value: 1})
	}
	return b
}

func TestACutThatFailsHalfWayLeavesNothingBehind(t *testing.T) {
	disk, out := vfstest.New(), newSink(t)
	r := must(open(options(disk, out, "")))
	send(r, wide(60)).expect(t, 200, "")
	disk.SetFree(400_000)
	if err := flush(r); err == nil || !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		t.Fatal(err)
	}
	send(r, one(1)).expect(t, 503, "could not be stored")
	disk.SetFree(1 << 30)
	written := 0
	out.setBefore(func(n int) (int, error) { written += n; return n, nil })
	if must(0, flush(r)); sum(out) != 60 || written != 60 {
		t.Fatalf("%d in %d records", sum(out), written)
	}
}

func TestNoBatchIsTakenThatTheDiskCouldNotFlush(t *testing.T) {
	disk, out := vfstest.New(), newSink(t)
	r := must(open(options(disk, out, "")))
	disk.SetFree(6 << 20)
	send(r, wide(2000)).expect(t, 503, "disk is full")
	acked := int64(0)
	for b := wide(20); ; acked += 20 {
		b.Tags["app"] = fmt.Sprint(acked)
		if send(r, b).status != 200 {
			break
		}
	}
	if must(0, flush(r)); acked < 20 || acked*15*wire.MaxTagValueBytes > 6<<20 || sum(out) != acked {
		t.Fatalf("%d of %d", sum(out), acked)
	}
}
