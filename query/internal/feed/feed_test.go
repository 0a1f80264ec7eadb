package feed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// sumStore adds up values, and fails the commits that fail says.
type sumStore struct {
	sync.Mutex
	sum        int64
	checkpoint []byte
	fail       func() bool
}

func (s *sumStore) Commit(_ context.Context, events []wire.Event, checkpoint []byte) error {
	s.Lock()
	defer s.Unlock()
	if s.fail != nil && s.fail() {
		return errors.New("the disk is full")
	}
	for _, e := range events {
		s.sum += e.Value
	}
	s.checkpoint = checkpoint
	return nil
}

func (s *sumStore) Checkpoint() []byte { s.Lock(); defer s.Unlock(); return s.checkpoint }
func (s *sumStore) Sum() int64         { s.Lock(); defer s.Unlock(); return s.sum }

func open(t *testing.T, s Store) *Feed {
	t.Helper()
	f, err := New(Options{Topic: sink.Metrics, Store: s, Window: time.Minute, FlushInterval: 5 * time.Second, HoldLimit: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func line(n int) string {
	return fmt.Sprintf(`{"v":1,"id":"r%d-%d","kind":"counter","name":"n","window_start":0,"window_ms":1,"tags":{},"value":%d}`, n%3, n/3, n)
}

func TestWriteCountsOnceThroughRepeatsFailuresAndRestarts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := &sumStore{fail: func() bool { return random.IntN(3) == 0 }}
	f, stored, want := open(t, s), map[int]bool{}, int64(0)
	for range 300 {
		first := random.IntN(5000)
		records := []sink.Record{{Topic: sink.Sets, Value: []byte(line(1e6))}, {Topic: sink.Metrics, Value: []byte("junk")}}
		for n := first; n < first+50; n++ {
			records = append(records, sink.Record{Topic: sink.Metrics, Value: []byte(line(n))})
		}
		if f.Write(t.Context(), records) == nil {
			for n := first; n < first+50; n++ {
				if !stored[n] {
					stored[n], want = true, want+int64(n)
				}
			}
		}
		if s.sum != want {
			t.Fatalf("the store has %d, want %d", s.sum, want)
		}
		if random.IntN(10) == 0 {
			f = open(t, s)
		}
	}
}

func TestFollowCountsOnceThroughFailuresAndRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, path := rand.New(rand.NewPCG(3, 4)), filepath.Join(t.TempDir(), "events")
		s := &sumStore{fail: func() bool { return random.IntN(2) == 0 }}
		var text string
		run := func(d time.Duration) {
			f := open(t, s)
			c, _ := f.checkpoint()
			r, err := sink.OpenReader(t.Context(), sink.ReaderConfig{File: path, Follow: true, Position: c.Position})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = r.Close() }()
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			f.Follow(ctx, r)
		}
		for n := 1; n <= 100; n++ {
			text += line(n) + "\n" + line(1+random.IntN(n)) + "\n"
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			run(time.Duration(random.IntN(400)) * time.Millisecond)
		}
		if run(time.Minute); s.Sum() != 5050 {
			t.Fatalf("the store has %d, want 5050", s.Sum())
		}
	})
}

// script gives its batches, and waits as Kafka's reader does in an outage.
type script chan sink.Batch

func (script) Position() []byte                      { return nil }
func (script) Missing(string, uint64, uint64) uint64 { return 0 }

func (s script) Read(ctx context.Context) (sink.Batch, error) {
	select {
	case b := <-s:
		return b, nil
	case <-ctx.Done():
		return sink.Batch{}, ctx.Err()
	}
}

func TestTheStateNeverPromisesMoreThanTheStoreHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := false
		s, kafka := &sumStore{fail: func() bool { return full }}, make(script)
		f := open(t, s)
		go f.Follow(t.Context(), kafka)
		send := func(b sink.Batch) { f.heardAll(roll{at: time.Now()}); kafka <- b; synctest.Wait() }
		one := []sink.Event{{Event: wire.Event{ID: "r-0", Value: 1}}}
		if state := f.State(); !state.AsOf.IsZero() || state.Stalled {
			t.Fatalf("at the start: %+v", state)
		}

		start := time.Now()
		send(sink.Batch{Events: one, CompleteAt: start})
		time.Sleep(time.Millisecond)
		send(sink.Batch{Events: one, CompleteAt: time.Now()})
		if state := f.State(); s.Sum() != 1 || !state.AsOf.Equal(start) || !state.FillingFrom.Equal(start.Add(-time.Minute)) {
			t.Fatalf("while an event waits: %d, %+v", s.Sum(), state)
		}
		time.Sleep(time.Minute)
		if state := f.State(); s.Sum() != 2 || !state.Stalled {
			t.Fatalf("in an outage: %d, %+v", s.Sum(), state)
		}

		s.Lock()
		full = true
		s.Unlock()
		lost := start.Add(30 * time.Second)
		send(sink.Batch{Events: one, CompleteAt: time.Now(), Problems: []error{&sink.GapError{Before: lost}, &sink.GapError{Before: start}}})
		if state := f.State(); !state.Stalled {
			t.Fatalf("with a full disk: %+v", state)
		}
		s.Lock()
		full = false
		s.Unlock()
		time.Sleep(time.Second)
		state := open(t, s).State()
		if s.Sum() != 3 || state.Stalled || len(state.Gaps) != 1 || !state.Gaps[0].From.IsZero() || !state.Gaps[0].To.Equal(lost) {
			t.Fatalf("after a restart: %d, %+v", s.Sum(), state)
		}

		for range 2 {
			if err := f.LeaveKafka(t.Context()); err != nil || len(f.account.Gaps) != 2 {
				t.Fatalf("without Kafka: %v, %+v", err, f.State())
			}
		}
	})
}

func TestACheckpointOfAnotherVersionIsRefused(t *testing.T) {
	_, err := New(Options{Store: &sumStore{checkpoint: []byte(`{"v":3,"gaps":7}`)}, Logger: slog.Default()})
	if err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Fatal(err)
	}
}

func TestAGapOfVersion1CoversTheWindowsThatItDid(t *testing.T) {
	gaps := open(t, &sumStore{checkpoint: []byte(`{"v":1,"taken":"AA==","gaps":[{"from":"2026-12-25T10:00:00Z","to":"2026-12-25T11:00:00Z","detail":"expired"}]}`)}).State().Gaps
	if len(gaps) != 1 || gaps[0].From.Hour() != 9 || gaps[0].To.Hour() != 11 || gaps[0].Detail != "expired" {
		t.Fatalf("%+v", gaps)
	}
}
