package store

import (
	"fmt"
	"time"
)

const (
	hourMS = int64(time.Hour / time.Millisecond)
	dayMS  = 24 * hourMS
)

// A span runs from start up to stop, in Unix milliseconds.
type span struct{ start, stop int64 }

func (s span) holds(other span) bool { return s.start <= other.start && other.stop <= s.stop }

// overlapSQL selects the rows, spans or words that share any time with s.
func (s span) overlapSQL() string { return fmt.Sprintf("start < %d AND stop > %d", s.stop, s.start) }

// startSQL selects the rows that start within s.
func (s span) startSQL() string { return fmt.Sprintf("start >= %d AND start < %d", s.start, s.stop) }

func floor(n, unit int64) int64 { return n - (n%unit+unit)%unit }

// hourOf returns the hour on the clocks of loc that holds a moment. It is shorter
// where they change by less than an hour.
func hourOf(moment int64, loc *time.Location) span {
	t := time.UnixMilli(moment).In(loc)
	_, seconds := t.Zone()
	offset := int64(seconds) * 1000
	hour := span{start: floor(moment+offset, hourMS) - offset}
	hour.stop = hour.start + hourMS
	since, until := t.ZoneBounds()
	if !since.IsZero() {
		hour.start = max(hour.start, since.UnixMilli())
	}
	if until.After(t) {
		hour.stop = min(hour.stop, until.UnixMilli())
	}
	return hour
}

// dayOf returns the day in loc that holds a moment. It goes by hours, since in
// some zones a midnight is skipped or comes twice.
func dayOf(moment int64, loc *time.Location) span {
	date := time.UnixMilli(moment).In(loc).Day()
	sameDate := func(other int64) bool { return time.UnixMilli(other).In(loc).Day() == date }
	day := hourOf(moment, loc)
	for sameDate(day.start - 1) {
		day.start = hourOf(day.start-1, loc).start
	}
	for sameDate(day.stop) {
		day.stop = hourOf(day.stop, loc).stop
	}
	return day
}

func dateOf(moment int64, loc *time.Location) string {
	return time.UnixMilli(moment).In(loc).Format(time.DateOnly)
}

// allTime holds every window that is stored: the years 1 to 9999, less a day at
// each end, so that every zone has a date for it.
var allTime = span{
	time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC).UnixMilli(),
	time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMilli(),
}

// between rounds a range outwards to milliseconds.
func between(from, to time.Time) span {
	return span{from.UnixMilli(), to.Add(time.Millisecond - 1).UnixMilli()}
}
