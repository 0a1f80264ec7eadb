package sets

import (
	"cmp"
	"slices"
	"time"

	"github.com/hicam/hicam/wire"
)

// newest returns the start of the newest day or window, and false if there is none.
func (st *state) newest(zone *time.Location) (newest time.Time, found bool) {
	for _, t := range st.Sets {
		for id := range t.Shelves {
			var start time.Time
			switch id.Kind {
			case window:
				start = time.UnixMilli(id.StartMS)
			case Day, imported:
				start = id.Day.start(zone)
			}
			if start.After(newest) {
				newest, found = start, true
			}
		}
	}
	return newest, found
}

// startClock shows the clock what is stored, before anything expires.
func (s *Store) startClock() {
	if newest, found := s.state.newest(s.opts.Config().Location()); found {
		s.opts.Clock.Witness(newest)
	}
	s.opened = s.opts.Clock.Read()
}

// calendarFor returns the calendar by which to admit events. If it would leave an
// empty store with none of them, the clock is told so first.
func (s *Store) calendarFor(events []wire.Event) calendar {
	c := s.calendar()
	if st, _ := s.current(); len(st.Sets) > 0 || len(events) == 0 {
		return c
	}
	newest := time.UnixMilli(slices.MaxFunc(events, func(a, b wire.Event) int { return cmp.Compare(a.WindowStart, b.WindowStart) }).WindowStart)
	if dayOf(newest, c.zone) >= c.oldest {
		return c
	}
	s.opts.Clock.Suspect(newest)
	return s.calendar()
}

// revisionTime is the wall clock's time, less what it has jumped forward since the
// store was opened: a revision from the future would outrank those of the store that
// is one day restored in this one's place. The steady time alone will not do, because
// that of a restored store starts at its backup.
func (s *Store) revisionTime(c calendar) time.Time {
	unjumped := s.opened.Wall.Add(c.clock.Running.Sub(s.opened.Running))
	if c.clock.Steady.After(unjumped) {
		return c.clock.Steady
	}
	return unjumped
}
