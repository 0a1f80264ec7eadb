package ask

import (
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// ParseTime reads RFC 3339, a date, "now", or an offset from now such as -1h or
// +7d. A date stands for its midnight in zone.
func ParseTime(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	// A plus sign that was typed into a URL arrives as a space.
	signed := strings.Replace(text, " ", "+", 1)
	for sign, way := range map[string]time.Duration{"-": -1, "+": 1} {
		if length, ok := strings.CutPrefix(strings.TrimPrefix(signed, "now"), sign); ok {
			if d, err := model.ParseDuration(length); err == nil {
				return now.Add(way * time.Duration(d)), nil
			}
		}
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return StartOfDay(day.Year(), day.Month(), day.Day(), zone), nil
	}
	if t, err := time.Parse(time.RFC3339, signed); err == nil {
		return t, nil
	}
	return time.Time{}, Errorf(ErrInvalid, "%.60q is not a time such as 2026-12-25T10:00:00Z, 2026-12-25 or -1h", text)
}

// StartOfDay returns a day's first moment. The numbers may be out of range, as
// for time.Date.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	// Where clocks skip midnight, time.Date may give an hour of the day before.
	if t.Hour() > 12 {
		_, t = t.ZoneBounds()
	}
	return t
}
