package feed

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// record says that a reducer has delivered a number of the events of run r0.
func record(reducer string, events uint64, losses ...wire.Loss) sink.Record {
	now := time.Now().UnixMilli()
	p := wire.Progress{Version: 1, Reducer: reducer, Run: reducer, Time: now, Losses: losses, Status: &wire.Status{Through: now}}
	if events > 0 {
		p.Delivered = map[string]wire.Delivered{"metrics": {Run: "r0", Spans: []wire.Span{{End: events, From: 1000, To: 2000}}}}
	}
	value, _ := json.Marshal(p)
	return sink.Record{Topic: sink.Progress, Value: value}
}

func write(t *testing.T, f *Feed, records ...sink.Record) {
	t.Helper()
	if err := f.Write(t.Context(), records); err != nil {
		t.Fatal(err)
	}
}

func wantGap(t *testing.T, f *Feed, detail string) {
	t.Helper()
	if gaps := f.State().Gaps; len(gaps) != 1 || !strings.Contains(gaps[0].Detail, detail) {
		t.Fatalf("want one gap with %q: %+v", detail, gaps)
	}
}

func TestAStoreThatHasLostCommitsNamesAGap(t *testing.T) {
	s := &sumStore{}
	f := open(t, s)
	write(t, f, sink.Record{Topic: sink.Metrics, Value: []byte(line(0))})
	write(t, f, record("a", 1))
	earlier := s.checkpoint
	write(t, f, sink.Record{Topic: sink.Metrics, Value: []byte(line(3))})
	write(t, f, record("a", 2))
	wantComplete(t, f.State())

	s.checkpoint = earlier
	f = open(t, s)
	if !f.State().CatchingUp {
		t.Fatal("it has caught up before any record")
	}
	write(t, f, record("a", 2))
	wantGap(t, open(t, s), "1 of the events from reducer a")
}

func TestARestoredStoreNamesWhatCameAfterItsBackup(t *testing.T) {
	s := &sumStore{}
	write(t, open(t, s), record("original", 0))
	f := open(t, s)
	write(t, f, record("new", 0))
	wantGap(t, open(t, s), "restored or moved, and lacks what reducer original")
	if state := f.State(); state.Stalled {
		t.Fatalf("it waits for a reducer that cannot reach it: %+v", state)
	}
}

func TestAReducersLossIsOneGapHoweverOftenStated(t *testing.T) {
	s := &sumStore{}
	for to := range int64(3) {
		write(t, open(t, s), record("a", 0, wire.Loss{From: 10, To: 20 + to, Detail: "a record is damaged"}))
	}
	f := open(t, s)
	wantGap(t, f, "reducer a: a record is damaged")
	if g := f.State().Gaps[0]; g.From.UnixMilli() != 10 || g.To.UnixMilli() != 22 || len(f.account.Gaps) != 1 {
		t.Fatalf("%+v", f.account.Gaps)
	}
}

func TestImportsAreListedUnlessThatIsDenied(t *testing.T) {
	var listed wire.Progress
	var failure error
	list := ListImports(func(context.Context, []sink.Record) error { return nil }, func(_ context.Context, records []sink.Record) error {
		listed, _ = wire.ParseProgress(records[0].Value)
		return failure
	})
	send := func(n int) error { return list(t.Context(), []sink.Record{{Topic: sink.Sets, Value: []byte(line(n))}}) }
	if err := errors.Join(send(0), send(3)); err != nil || listed.Run != "r0" || listed.Delivered["sets"].Count() != 2 {
		t.Fatalf("%+v, %v", listed, err)
	}
	failure = sink.ErrDenied
	if err := send(6); err != nil {
		t.Fatal(err)
	}
	failure = errors.New("Kafka is away")
	if err := send(9); !errors.Is(err, failure) {
		t.Fatalf("an import that is not listed was acknowledged: %v", err)
	}
}
