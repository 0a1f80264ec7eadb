package sets

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const publishBatch = 1000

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
	var events []wire.Event
	for i, at := range due {
		counts, err := p.counts(st.Sets[at.set].Shelves[at.shelf])
		if err != nil {
			return err
		}
		first, end := at.shelf.Kind.around(at.shelf.Day)
		from, to := first.start(c.zone), end.start(c.zone)
		for key, n := range counts {
			// The series without tags could not be told from the whole.
			if sent, ok := p.sent[at][key]; key != "" && (!ok || sent != n) {
				events = append(events, wire.Event{
					Kind: wire.KindDistinct, Name: at.set.Name, IDs: at.set.IDs.String(), Tags: key.tags(), Period: string(at.shelf.Kind),
					WindowStart: from.UnixMilli(), WindowMS: to.Sub(from).Milliseconds(), Value: int64(n), Revision: revision,
				})
			}
		}
		if end > c.today {
			p.sent[at] = counts
		} else {
			delete(p.sent, at)
		}
		if len(events) >= publishBatch || i == len(due)-1 {
			for chunk := range slices.Chunk(events, publishBatch) {
				if err := p.out.send(ctx, chunk); err != nil {
					return err
				}
				p.metrics.published.Add(float64(len(chunk)))
			}
			events = events[:0]
		}
	}
	// This is not logged. If it is lost, the counts are merely written again.
	p.writing.Lock()
	defer p.writing.Unlock()
	d := p.state.draft()
	d.Published = st.Clock
	p.install(d)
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

// counts returns those of a period that is not loose.
func (s *Store) counts(sh *shelf) (map[series]uint64, error) {
	l := s.packs.lease()
	defer l.end()
	counts := map[series]uint64{whole: sh.count()}
	return counts, l.each(sh.Runs, func(p *piece) { counts[p.series] += p.members })
}
