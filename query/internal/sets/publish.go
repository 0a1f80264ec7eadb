package sets

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// Events are written this many at a time, or as soon as their tags have this size.
const (
	publishBatch      = 1000
	publishBatchBytes = 4 << 20
)

// Publish writes the ready counts that have changed as distinct events, at that
// interval and until ctx ends. One process may do so for a set of topics, and only
// once its feed has caught up: what it writes outranks all that was written before.
func (s *Store) Publish(ctx context.Context, write Write, every time.Duration) {
	p, failing := s.newPublisher(write), false
	tick := time.NewTicker(every)
	defer tick.Stop()
	for {
		err := p.round(ctx)
		if err != nil && ctx.Err() == nil {
			if s.metrics.publishFailures.Inc(); !failing {
				s.opts.Logger.Warn("cannot publish distinct counts; trying until it works", "error", err)
			}
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

type publisher struct {
	*Store
	out outlet
	// sent holds the counts of current periods as last written, so that only changes are.
	sent map[place]map[series]uint64
}

func (s *Store) newPublisher(write Write) *publisher {
	p := &publisher{Store: s, sent: map[place]map[series]uint64{}}
	p.out = outlet{write: write, topic: sink.Distinct, key: func(e *wire.Event) []byte {
		start := time.UnixMilli(e.WindowStart).In(s.opts.Config().Location()).Format(time.DateOnly)
		key, _ := json.Marshal([]any{e.Name, e.IDs, e.Tags, e.Period, start}) // only strings
		return key
	}}
	return p
}

func (p *publisher) round(ctx context.Context) (err error) {
	st, unpin := p.pin()
	defer unpin()
	c := p.calendar()
	due := c.unpublished(st)
	if len(due) == 0 {
		return nil
	}
	revision, err := p.nextRevision(ctx, c)
	if err != nil {
		return err
	}
	defer func() {
		for at := range p.sent {
			if _, end := at.shelf.Kind.around(at.shelf.Day); err != nil || end <= c.today {
				delete(p.sent, at)
			}
		}
	}()
	var pending publishQueue
	for _, at := range due {
		if err := p.publishPeriod(ctx, &pending, st.Sets[at.set], at, c, revision); err != nil {
			return err
		}
	}
	if err := p.flush(ctx, &pending); err != nil {
		return err
	}
	// This is not logged. If it is lost, the counts are merely written again.
	p.writing.Lock()
	defer p.writing.Unlock()
	d := p.state.draft()
	d.Published = st.Clock
	p.install(d)
	return nil
}

// A publishQueue is the events that have yet to be written.
type publishQueue struct {
	events   []wire.Event
	tagBytes int
}

func (p *publisher) publishPeriod(ctx context.Context, pending *publishQueue, t *set, at place, c calendar, revision int64) error {
	l := p.packs.lease(t)
	defer l.end()
	sh := t.Shelves[at.shelf]
	counts := map[series]uint64{whole: sh.count()}
	if err := l.each(sh.Runs, func(found *piece) { counts[found.series] += found.members }); err != nil {
		return err
	}
	first, end := at.shelf.Kind.around(at.shelf.Day)
	from, to := first.start(c.zone), end.start(c.zone)
	for key, n := range counts {
		// The series without tags could not be told from the whole.
		if sent, ok := p.sent[at][key]; key == "" || ok && sent == n {
			continue
		}
		tags, err := l.tags(key)
		if err != nil {
			return err
		}
		pending.events = append(pending.events, wire.Event{
			Kind: wire.KindDistinct, Name: at.set.Name, IDs: at.set.IDs.String(), Tags: tags.tags(), Period: string(at.shelf.Kind),
			WindowStart: from.UnixMilli(), WindowMS: to.Sub(from).Milliseconds(), Value: int64(n), Revision: revision,
		})
		pending.tagBytes += len(tags)
		if len(pending.events) == publishBatch || pending.tagBytes >= publishBatchBytes {
			if err := p.flush(ctx, pending); err != nil {
				return err
			}
		}
	}
	if end > c.today {
		p.sent[at] = counts
	} else {
		delete(p.sent, at)
	}
	return nil
}

func (p *publisher) flush(ctx context.Context, pending *publishQueue) error {
	if len(pending.events) == 0 {
		return nil
	}
	if err := p.out.send(ctx, pending.events); err != nil {
		return err
	}
	p.metrics.published.Add(float64(len(pending.events)))
	*pending = publishQueue{}
	return nil
}

// unpublished returns the periods whose counts are ready and have changed. A period
// that has ended and is losing days to retention keeps the count that it had.
func (c calendar) unpublished(st *state) (due []place) {
	for setID, t := range st.Sets {
		for id, sh := range t.Shelves {
			if sh.Changed <= st.Published || sh.Loose || id.Kind == window || id.Kind == imported {
				continue
			}
			if _, end := id.Kind.around(id.Day); !sh.Trimmed || end > c.today {
				due = append(due, place{setID, id})
			}
		}
	}
	return due
}

// nextRevision goes by the clock, which is all that a restored or rebuilt store
// shares with the one before it, and by the log, in case the clock is set back.
func (s *Store) nextRevision(ctx context.Context, c calendar) (int64, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	revision := max(s.revisionTime(c).UnixMicro(), s.state.Revision+1)
	_, err := s.enter(ctx, record{Checkpoint: s.state.Checkpoint, Revision: revision})
	return revision, err
}
