package feed

import (
	"context"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// Take stores the records of the feed's topic that the store has not had before.
// After an error, it may be given them again.
func (f *Feed) Take(ctx context.Context, records []sink.Record) error {
	var events []wire.Event
	for _, r := range records {
		if r.Topic != f.opts.Topic {
			continue
		}
		if e, err := wire.ParseEvent(r.Value); err != nil {
			f.skip(1, err)
		} else {
			events = append(events, e)
		}
	}
	if len(events) == 0 {
		return nil
	}
	return f.commit(ctx, func(c *checkpoint) []wire.Event {
		fresh := events[:0]
		for _, e := range events {
			if run, n, _ := wire.SplitEventID(e.ID); c.taken.Add(run, n) { // ParseEvent has checked it
				fresh = append(fresh, e)
			}
		}
		f.metrics.repeats.Add(float64(len(events) - len(fresh)))
		return fresh
	})
}

// LeaveKafka notes, if the store had been following Kafka, that it will lack what
// it had not yet read there.
func (f *Feed) LeaveKafka(ctx context.Context) error {
	if c, err := f.checkpoint(); err != nil || !c.Following {
		return err
	}
	const why = "the server was started without the Kafka that it had been reading"
	f.log.Warn("events may be missing: " + why)
	return f.commit(ctx, func(c *checkpoint) []wire.Event {
		c.Following = false
		c.addGap(time.Now(), why)
		return nil
	})
}

func (f *Feed) skip(records int, first error) {
	f.metrics.skipped.Add(float64(records))
	f.log.Warn("passed over records that are no events", "records", records, "first", first)
}
