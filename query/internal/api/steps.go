package api

import (
	"time"

	"github.com/hicam/hicam/query/internal/ask"
)

const day = 24 * time.Hour

// stepEnds returns what tells the end of a step from its start. Over data that is
// stored by the day, steps follow the calendar, and so the clocks when they change.
func (r *request) stepEnds(m measure) (func(start time.Time) time.Time, error) {
	fixed := func(start time.Time) time.Time { return start.Add(m.Step) }
	after := func(start time.Time, length time.Duration) time.Time {
		year, month, date := r.local(start).Date()
		return ask.StartOfDay(year, month, date+int(length/day), r.config.Location())
	}
	_, change := r.local(m.From).ZoneBounds()
	if !m.timed || m.Step%day != 0 || !after(m.From, 0).Equal(m.From) || change.IsZero() || !change.Before(m.To) {
		return fixed, nil
	}
	// The store raises a step to a multiple of its coarsest data, which tells whether those are days.
	q := m.question
	q.By, q.Step = nil, m.Step+time.Millisecond
	a, err := r.Store.Ask(r.ctx, q)
	if err != nil || a.Step != m.Step+day {
		return fixed, err
	}
	return func(start time.Time) time.Time { return after(start, m.Step) }, nil
}
