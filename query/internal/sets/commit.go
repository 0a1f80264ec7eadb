package sets

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"slices"
	"time"

	"github.com/hicam/hicam/wire"
)

// The state is saved before a restart would have much of the log to replay.
const (
	maxUnsavedWork  = 2 * time.Second
	maxUnsavedBytes = 64 << 20
)

// A record is one entry of the log, in gob.
type record struct {
	At         time.Time // on the running clock
	Zone       string
	Arrivals   []arrival
	Checkpoint []byte
	Revision   int64
}

// Commit stores set events and the caller's checkpoint durably, or nothing. When
// it returns, every count has them. An event that can never be stored is counted,
// logged and passed over.
func (s *Store) Commit(ctx context.Context, events []wire.Event, checkpoint []byte) error {
	c := s.calendarFor(events)
	arrivals, refused := c.admit(events)
	s.writing.Lock()
	defer s.writing.Unlock()
	if len(events) == 0 && bytes.Equal(checkpoint, s.state.Checkpoint) {
		return nil
	}
	// This has work only if it failed after the last commit.
	if err := s.spill(ctx); err != nil {
		return err
	}
	d, err := s.enter(ctx, record{c.clock.Running, c.zone.String(), arrivals, slices.Clone(checkpoint), s.state.Revision})
	if err != nil {
		return err
	}
	if d.replaced > 0 {
		refused[dropReplaced] = refusal{d.replaced, errors.New("an import with --replace has the last word on their series and day")}
	}
	for reason, r := range refused {
		s.metrics.dropped.WithLabelValues(reason).Add(float64(r.events))
		s.opts.Logger.Warn("passed over set events", "reason", reason, "events", r.events, "first", r.first)
	}
	s.metrics.events.Add(float64(len(arrivals) - d.replaced))

	s.tidy(ctx, d)
	if s.unsavedWork > maxUnsavedWork || s.state.LogEnd-s.saved.LogEnd > maxUnsavedBytes {
		s.report(ctx, s.save())
	}
	return nil
}

// enter applies a record, makes it durable, and only then shows it.
func (s *Store) enter(ctx context.Context, r record) (*draft, error) {
	d, err := s.apply(ctx, r)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	if err := gob.NewEncoder(&b).Encode(r); err != nil {
		return nil, err
	}
	if d.LogEnd, err = s.log.Append(b.Bytes()); err != nil {
		return nil, err
	}
	if err := s.log.Sync(d.LogEnd); err != nil {
		return nil, err
	}
	s.highWater.Set(d.LogEnd)
	s.install(d)
	return d, nil
}

func (s *Store) replay(data []byte, end int64) error {
	var r record
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&r); err != nil {
		return err
	}
	for i := range r.Arrivals {
		if err := r.Arrivals[i].decode(); err != nil {
			return err
		}
	}
	d, err := s.apply(context.Background(), r)
	if err != nil {
		return err
	}
	d.LogEnd = end
	s.install(d)
	s.tidy(context.Background(), d)
	return nil
}

// apply returns the state after a record, and changes nothing.
func (s *Store) apply(ctx context.Context, r record) (*draft, error) {
	defer s.countWork(time.Now())
	d := s.state.draft()
	d.Checkpoint, d.Revision = r.Checkpoint, r.Revision
	if err := s.keepLongTags(d, r.Arrivals); err != nil {
		return nil, err
	}
	// Imports come first, so that what they void is not piled up below.
	for i := range r.Arrivals {
		if a := &r.Arrivals[i]; a.Import != nil {
			if err := s.addPart(d, d.edit(a.Set), a, r.At); err != nil {
				return nil, err
			}
		}
	}
	live := map[place]heap{}
	pile := func(at place, a *arrival) {
		if live[at] == nil {
			live[at] = heap{}
		}
		live[at][a.key] = append(live[at][a.key], a.members)
	}
	for i := range r.Arrivals {
		a := &r.Arrivals[i]
		if a.Import != nil || a.members.Count() == 0 {
			continue
		}
		t := d.edit(a.Set)
		if a.Window.Kind == window {
			pile(place{a.Set, a.Window}, a)
		}
		t.noteTags(a.Series) // even if it is void, as if it had come before the replacement
		if t.day(a.Day).voids(a.Series, 0) {
			d.replaced++
			continue
		}
		pile(place{a.Set, shelfID{Kind: Day, Day: a.Day}}, a)
	}
	for at, h := range live {
		var err error
		if t := d.edit(at.set); at.shelf.Kind == window {
			err = s.shelve(d, t, at.shelf, h.batch().withWhole())
		} else {
			err = s.addDay(d, t, at.shelf.Day, r.Zone, h.batch())
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		delete(live, at)
		s.spillDraft(ctx, d)
	}
	return d, nil
}

func (s *Store) countWork(since time.Time) { s.unsavedWork += time.Since(since) }
