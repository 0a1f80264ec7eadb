package feed

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// WriteFunc returns nil once the records are durable.
type WriteFunc = func(context.Context, []sink.Record) error

// ListImports returns a function that writes the query role's own events, and follows
// imported sets with a progress record, so that their loss is noticed like any other.
// The events of one call must be the next of one run.
func ListImports(writeEvents, writeProgress WriteFunc) WriteFunc {
	var mu sync.Mutex
	var run string
	var span wire.Span
	return func(ctx context.Context, records []sink.Record) error {
		if len(records) == 0 || records[0].Topic != sink.Sets {
			return writeEvents(ctx, records)
		}
		mu.Lock()
		defer mu.Unlock()
		if err := writeEvents(ctx, records); err != nil {
			return err
		}
		for _, r := range records {
			e, err := wire.ParseEvent(r.Value)
			if err != nil {
				return err
			}
			id, n, _ := wire.SplitEventID(e.ID) // ParseEvent has checked it
			if id != run {
				run, span = id, wire.Span{From: e.WindowStart}
			}
			span = wire.Span{End: n + 1, From: min(span.From, e.WindowStart), To: max(span.To, e.WindowStart+e.WindowMS)}
		}
		p := wire.Progress{
			Version: wire.ProgressVersion, Reducer: wire.ImportSender, Run: run, Time: clock.Now().UnixMilli(),
			Delivered: map[string]wire.Delivered{string(sink.Sets): {Run: run, Spans: []wire.Span{span}}},
		}
		value, err := json.Marshal(p)
		if err == nil {
			err = writeProgress(ctx, []sink.Record{{Topic: sink.Progress, Key: p.Key(), Value: value}})
		}
		if errors.Is(err, sink.ErrDenied) {
			return nil // as for a reducer, the right to write that topic is optional
		}
		return err
	}
}
