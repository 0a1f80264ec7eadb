package reducer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// progressTopic keeps the last record of each run, as compaction does.
type progressTopic struct {
	mu      sync.Mutex
	err     error
	runs    map[string]wire.Progress
	status  wire.Status
	largest int
}

func (p *progressTopic) Write(_ context.Context, records []sink.Record) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil {
		return p.err
	}
	if p.runs == nil {
		p.runs = map[string]wire.Progress{}
	}
	for _, r := range records {
		record := must(wire.ParseProgress(r.Value))
		p.runs[string(r.Key)], p.largest = record, max(p.largest, len(r.Value))
		if record.Status != nil {
			p.status = *record.Status
		}
	}
	return nil
}

// stated returns what a stepped reducer would now tell the readers of its first sink.
func stated(r *Reducer) *progressTopic {
	topic := new(progressTopic)
	must(0, (&progressWriter{Reducer: r, cursor: r.cursors[0], out: topic}).write(context.Background(), false))
	return topic
}

// spanOf returns the span that lists an event.
func (p *progressTopic) spanOf(e wire.Event) (wire.Span, bool) {
	run, n, _ := wire.SplitEventID(e.ID)
	for _, record := range p.runs {
		for _, d := range record.Delivered {
			if i := slices.IndexFunc(d.Spans, func(s wire.Span) bool { return n < s.End }); d.Run == run && i >= 0 {
				return d.Spans[i], true
			}
		}
	}
	return wire.Span{}, false
}

// lists fails unless the records list exactly these events, each in its window.
func (p *progressTopic) lists(events []wire.Event) error {
	var count uint64
	for _, record := range p.runs {
		for _, d := range record.Delivered {
			count += d.Count()
		}
	}
	if count != uint64(len(events)) {
		return fmt.Errorf("%d events are stated, and %d delivered", count, len(events))
	}
	for _, e := range events {
		if span, ok := p.spanOf(e); !ok || e.WindowStart < span.From || e.WindowStart+e.WindowMS > span.To {
			return fmt.Errorf("event %s of window %d is stated as %+v", e.ID, e.WindowStart, span)
		}
	}
	return nil
}

func TestProgressListsExactlyTheDeliveredEventsThroughCrashes(t *testing.T) {
	for n, tripped := 1, true; tripped; n++ {
		s, disk, rng := newScript(t), vfstest.New(), rand.New(rand.NewPCG(7, uint64(n)))
		for i, at := range []int{n, 1 + rng.IntN(80)} {
			disk.CrashAt(at)
			if r, err := s.open(disk); err == nil {
				_ = s.run(r)
			}
			if i == 0 {
				tripped = disk.Tripped()
			}
			disk = disk.Reboot(rng)
		}
		r := must(s.open(disk))
		must(0, s.run(r))
		if err := stated(must(s.open(disk.Reboot(nil)))).lists(s.sinks[0].events()); err != nil {
			t.Fatalf("after a crash at write %d: %v", n, err)
		}
	}
}

func TestThroughStaysBeforeABatchUntilItIsDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := stepped(t, "")
		acknowledged := time.Now().UnixMilli()
		send(r, one(1)).expect(t, 200, "")
		for _, step := range []struct {
			name string
			do   func()
		}{
			{"in the tables", func() {}},
			{"replayed", func() { r = must(open(r.opts)) }},
			{"frozen", func() { r.freeze() }},
			{"in the outbox", func() { must(0, r.cut()) }},
			{"in an earlier run's outbox", func() { r = must(open(r.opts)) }},
		} {
			step.do()
			time.Sleep(time.Minute)
			if p := stated(r); p.status.Through != acknowledged || p.status.OldestWindow != one(1).Time.UnixMilli() || p.lists(nil) != nil {
				t.Fatalf("%s: %+v", step.name, p)
			}
		}

		for _, name := range must(r.opts.fs.List("data/runs")) { // as a release without histories leaves it
			must(0, r.opts.fs.Remove("data/runs/"+name))
		}
		r = must(open(r.opts))
		if s := stated(r).status; s.Through != 0 {
			t.Fatalf("with events that no history describes: %+v", s)
		}
		must(0, flush(r))
		if s := stated(r).status; s.Through != time.Now().UnixMilli() || s.OldestWindow != 0 {
			t.Fatalf("delivered: %+v", s)
		}
	})
}

func TestProgressNamesWhatIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b")
		a, b := w.nodes["a"], w.nodes["b"]
		b.down = true
		since := time.Now().UnixMilli()
		for id := range 2 {
			a.sendFor("b", worth(fmt.Sprint(id), 1)).expect(t, 202, "")
			time.Sleep(time.Minute)
		}
		for range 2 {
			if s := stated(a.Reducer).status; !slices.Equal(s.HeldFor, []string{"b"}) || s.HeldSince != since {
				t.Fatalf("%+v", s)
			}
			a.reboot(nil)
		}
		time.Sleep(time.Minute)
		b.down = false
		must(0, a.step())
		if s := stated(a.Reducer).status; s.HeldFor != nil || s.HandedOver != time.Now().UnixMilli() {
			t.Fatalf("handed over: %+v", s)
		}
	})
}

func TestTheOldestHeldWindowIsKnownAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newNetwork(t, "a", "b")
		a := w.nodes["a"]
		w.nodes["b"].down = true
		late := worth("late", 1)
		late.Time = time.Now().Add(-72 * time.Hour)
		a.sendFor("b", worth("punctual", 1)).expect(t, 202, "")
		a.sendFor("b", late).expect(t, 202, "")
		if s := stated(must(open(a.opts))).status; s.OldestWindow != late.Time.UnixMilli() {
			t.Fatalf("after kill -9: %+v", s)
		}
		a.reboot(nil)
		if s := stated(a.Reducer).status; s.OldestWindow == 0 || s.OldestWindow > late.Time.UnixMilli() {
			t.Fatalf("after a power loss: %+v", s)
		}
	})
}

func TestALongRunKeepsItsRecordSmallAndItsRecentWindowsSharp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, out := stepped(t, "")
		for id := range 600 {
			send(r, one(id)).expect(t, 200, "")
			must(0, flush(r))
			time.Sleep(time.Minute)
		}
		p, events := stated(r), out.events()
		if err := p.lists(events); err != nil || p.largest > 4<<10 {
			t.Fatalf("%d bytes: %v", p.largest, err)
		}
		for _, e := range events {
			span, _ := p.spanOf(e)
			if age := time.Now().UnixMilli() - e.WindowStart; span.To-span.From > max(e.WindowMS, age/3) {
				t.Fatalf("a window that is %d ms old is in a span of %d ms", age, span.To-span.From)
			}
		}
	})
}

func TestOnlyAReducerThatOwesNothingSaysThatItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, topic := newSink(t), new(progressTopic)
		opts := options(vfstest.New(), out, "")
		opts.Progress = map[string]Sink{"test": topic}
		run := func(id int) {
			r := must(Open(opts))
			send(r, one(id)).expect(t, 200, "")
			time.Sleep(time.Minute)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_ = r.Close(ctx)
		}

		out.setBefore(func(int) (int, error) { return 0, errors.New("no broker") })
		if run(1); topic.status.Stopped {
			t.Fatal("it stopped with an event in its outbox")
		}
		out.setBefore(nil)
		if run(2); !topic.status.Stopped || topic.lists(out.events()) != nil {
			t.Fatalf("%+v", topic)
		}
		topic.err = sink.ErrDenied
		if run(3); sum(out) != 3 {
			t.Fatalf("without the right to write progress, %d of 3 were delivered", sum(out))
		}
	})
}

func TestALossIsStatedOnceAndAfterRestarts(t *testing.T) {
	r, _ := stepped(t, "")
	loss := wire.Loss{From: 1, To: 2, Detail: "a record is damaged"}
	for range 3 {
		must(0, r.reportLoss(loss))
		r = must(open(r.opts))
	}
	send(r, one(1)).expect(t, 200, "")
	must(0, r.cut())
	must(0, r.reportOutboxLoss(0, r.committed.outbox, "its ids tell"))
	var losses []wire.Loss
	for _, record := range stated(r).runs {
		losses = append(losses, record.Losses...)
	}
	if !slices.Equal(losses, []wire.Loss{loss}) {
		t.Fatal(losses)
	}
}
