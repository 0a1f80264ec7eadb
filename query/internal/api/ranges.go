package api

import (
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/sets"
)

// moment reads a time, and reports whether one was given.
func (r *request) moment(name string) (time.Time, bool) {
	text := r.text(name)
	if text == "" {
		return r.now, false
	}
	t, err := ask.ParseTime(text, r.now, r.config.Location())
	if err != nil {
		r.fail("%s: %v", name, err)
	} else if t.Year() < 1900 || t.Year() > 9998 { // so that a widened range can still be written
		r.fail("%s: the year is not from 1900 to 9998", name)
	}
	return r.local(t), true
}

// span reads from and to, each with the prefix. Without from, start tells it from to.
func (r *request) span(prefix string, start func(to time.Time) time.Time) (from, to time.Time) {
	from, hasFrom := r.moment(prefix + "from")
	to, hasTo := r.moment(prefix + "to")
	if !hasTo {
		to = to.Add(time.Millisecond) // now is in the range, even as a window's first moment
	}
	if !hasFrom {
		from = start(to)
	}
	if from.Equal(to) {
		r.fail("%sto is exclusive, so the range is empty; for one day, give the next day as to", prefix)
	} else if from.After(to) {
		r.fail("the range ends at %s, before it starts at %s", stamp(to), stamp(from))
	}
	return from, to
}

// last starts a range this long before its end.
func last(length time.Duration) func(time.Time) time.Time {
	return func(to time.Time) time.Time { return to.Add(-length).Truncate(time.Second) }
}

// whole starts a range with the period in which it ends.
func (r *request) whole(p sets.Period) func(time.Time) time.Time {
	return func(to time.Time) time.Time {
		from, _ := p.Bounds(to.Add(-1), r.config.Location())
		return from
	}
}

func (r *request) period(name string) sets.Period {
	return sets.Period(r.choice(name, "", string(sets.Day), string(sets.Week), string(sets.Month), string(sets.Quarter)))
}

// days reads the range of a set.
func (r *request) days(prefix string) (from, to time.Time) {
	period := r.period(prefix + "period")
	if period == "" {
		return r.span(prefix, r.whole(sets.Day))
	}
	if r.text(prefix+"to") != "" {
		r.fail("%speriod takes the place of %[1]sto; for a row each period, use each", prefix)
	}
	within, _ := r.moment(prefix + "from")
	return period.Bounds(within, r.config.Location())
}

// month reads the range of a bill.
func (r *request) month() (from, to time.Time) {
	text, zone := r.text("month"), r.config.Location()
	if r.text("from") != "" || r.text("to") != "" {
		if text != "" {
			r.fail("month takes the place of from and to; give one or the other")
		}
		return r.span("", r.whole(sets.Month))
	}
	year, month, _ := r.now.Date()
	if t, err := time.Parse("2006-1", text); err == nil && t.Year() >= 1900 && t.Year() <= 9998 {
		year, month, _ = t.Date()
	} else if text == "last" {
		month--
	} else if text != "" {
		r.fail("month: %.60q is not a month such as 2026-12, or last", text)
	}
	return ask.StartOfDay(year, month, 1, zone), ask.StartOfDay(year, month+1, 1, zone)
}

func stamp(t time.Time) string { return t.Format(time.RFC3339) }
