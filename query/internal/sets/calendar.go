package sets

import (
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
)

// A day is a date, counted from 1970-01-01. It belongs to no time zone.
type day int64

const secondsInDay = 24 * 60 * 60

// longPeriods are those of several days, each after those that it is gathered from.
var longPeriods = []Period{Week, Month, Quarter}

func date(year int, month time.Month, dayOfMonth int) day {
	return day(time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Unix() / secondsInDay)
}

func dayOf(t time.Time, zone *time.Location) day { return date(t.In(zone).Date()) }

func parseDay(text string) (day, bool) {
	t, err := time.Parse(time.DateOnly, text)
	return dayOf(t, time.UTC), err == nil
}

func (d day) utc() time.Time { return time.Unix(int64(d)*secondsInDay, 0).UTC() }

func (d day) String() string { return d.utc().Format(time.DateOnly) }

func (d day) start(zone *time.Location) time.Time {
	year, month, dayOfMonth := d.utc().Date()
	return ask.StartOfDay(year, month, dayOfMonth, zone)
}

// around returns the first day of the period that holds d, and the first of the next.
func (p Period) around(d day) (first, end day) {
	year, month, _ := d.utc().Date()
	switch p {
	case Week:
		first = d - day(d.utc().Weekday()+6)%7
		return first, first + 7
	case Month:
		return date(year, month, 1), date(year, month+1, 1)
	case Quarter:
		month -= (month - 1) % 3
		return date(year, month, 1), date(year, month+3, 1)
	}
	return d, d + 1
}

// Bounds returns the start and the end of the period that holds t.
func (p Period) Bounds(t time.Time, zone *time.Location) (from, to time.Time) {
	first, end := p.around(dayOf(t, zone))
	return first.start(zone), end.start(zone)
}

// A calendar is the clock and the configuration, read once for one piece of work.
type calendar struct {
	*config.Config
	clock         clock.Reading
	now           time.Time // on the wall clock
	zone          *time.Location
	today, oldest day // the oldest is the first within retention
}

func (s *Store) calendar() calendar {
	c := calendar{Config: s.opts.Config(), clock: s.opts.Clock.Read()}
	c.now, c.zone = c.clock.Wall, c.Location()
	c.today, c.oldest = dayOf(c.now, c.zone), dayOf(c.clock.Steady.Add(-time.Duration(c.Retention.Sets)), c.zone)
	return c
}
