package query

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/election"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

func TestANewPublisherFirstCatchesUpWithTheTimeOfItsElection(t *testing.T) {
	s, err := Open(Options{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	catchUp := func() {
		now := time.Now().UnixMilli()
		value, _ := json.Marshal(wire.Progress{Version: 1, Reducer: "a", Run: "a", Time: now, Status: &wire.Status{Through: now}})
		if err := s.setsFeed.Write(t.Context(), []sink.Record{{Topic: sink.Progress, Value: value}}); err != nil {
			t.Fatal(err)
		}
	}
	catchUp() // as a standby, which may since have fallen behind

	// The last publisher has stopped at a revision from the future, which the new one's store takes as it starts.
	floor := time.Now().Add(time.Hour).UnixMicro()
	last, _ := json.Marshal(map[string]any{"v": 1, "publisher": "other", "term": 1, "revision": floor, "stopped": true})
	unread := [][]byte{last}
	e := election.New(election.Options{
		Read: func(context.Context) ([][]byte, time.Time, error) {
			time.Sleep(time.Millisecond)
			values := unread
			unread = nil
			return values, time.Now(), nil
		},
		Write: func(_ context.Context, records []sink.Record) error {
			unread = append(unread, records[0].Value)
			return nil
		},
		File: s.path(publisherFile), Revision: s.sets.Revision, Logger: s.opts.Logger,
	})
	s.loops.Go(func() { e.Run(s.running) })
	s.loops.Go(func() { s.publishWhenElected(e) })

	s.poll(func() bool { return e.State() == election.Publishing })
	time.Sleep(3 * publisherPoll)
	if s.sets.Revision() >= floor {
		t.Fatal("it publishes from a store that may be behind")
	}
	s.poll(func() bool { catchUp(); return s.sets.Revision() >= floor })
}
