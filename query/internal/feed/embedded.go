package feed

import (
	"context"
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// Write makes the feed the sink of a reducer in this process. It stores the events of
// the feed's topic that the store has not had before, and takes progress records. After
// an error, it may be given them again.
func (f *Feed) Write(ctx context.Context, records []sink.Record) error {
	var events []wire.Event
	var reducer string
	for _, r := range records {
		switch r.Topic {
		case f.opts.Topic:
			if e, err := wire.ParseEvent(r.Value); err != nil {
				f.skip(1, err)
			} else {
				events = append(events, e)
			}
		case sink.Progress:
			p, err := wire.ParseProgress(r.Value)
			if err != nil {
				return err
			}
			f.hear(p)
			if p.Status != nil {
				reducer = p.Reducer
			}
		}
	}
	if len(events) > 0 {
		if err := f.commit(ctx, func(c *checkpoint) []wire.Event { return f.dropRepeats(c, events) }); err != nil {
			return err
		}
	}
	if reducer == "" {
		return nil
	}
	return f.settleNow(ctx, reducer)
}

func (f *Feed) dropRepeats(c *checkpoint, events []wire.Event) []wire.Event {
	fresh := events[:0]
	for _, e := range events {
		if run, n, _ := wire.SplitEventID(e.ID); c.taken.Add(run, n) { // ParseEvent has checked it
			fresh = append(fresh, e)
		}
	}
	f.metrics.repeats.Add(float64(len(events) - len(fresh)))
	return fresh
}

// settleNow needs no waiting, since a record lists only events that Write has stored.
func (f *Feed) settleNow(ctx context.Context, reducer string) error {
	f.giveUpOthers(reducer)
	f.heardAll(roll{at: time.Now()})
	c, err := f.checkpoint()
	if err != nil {
		return err
	}
	f.settle(ctx, time.Now(), c.taken.Missing)
	return nil
}

// giveUpOthers names a gap for each reducer but this process's own. The store knows of
// those from a backup or from Kafka, and will get nothing more from them.
func (f *Feed) giveUpOthers(own string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, s := range f.hearing.reducers {
		if id == own {
			continue
		}
		g := s.gap(0, "the store was restored or moved, and lacks what reducer "+id+" acknowledged since")
		g.To = clock.Now()
		f.account.addLoss(g)
		delete(f.hearing.reducers, id)
		f.log.Warn("answers will name a gap", "gap", g)
	}
}

// LeaveKafka notes, if the store had been following Kafka, that it will lack what
// it had not yet read there.
func (f *Feed) LeaveKafka(ctx context.Context) error {
	if c, err := f.checkpoint(); err != nil || !c.Following {
		return err
	}
	const why = "the server was started without the Kafka that it had been reading"
	f.log.Warn("events may be missing: " + why)
	f.mu.Lock()
	f.account.Gaps = append(f.account.Gaps, gap{Gap: ask.Gap{From: beforeLateness(f.account.AsOf), To: clock.Now(), Detail: why}})
	f.mu.Unlock()
	return f.commit(ctx, func(c *checkpoint) []wire.Event {
		c.Following = false
		return nil
	})
}

func (f *Feed) skip(records int, first error) {
	f.metrics.skipped.Add(float64(records))
	f.log.Warn("passed over records that are no events", "records", records, "first", first)
}
