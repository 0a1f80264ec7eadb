package prom

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Times and durations are milliseconds.
const (
	hour = int64(time.Hour / time.Millisecond)
	day  = 24 * hour

	// These bounds keep sums of them from overflowing.
	longest = 100 * 366 * day
	latest  = 2 * longest
)

func duration(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// floor rounds t down to a multiple of unit, before 1970 too.
func floor(t, unit int64) int64 { return t - (t%unit+unit)%unit }

func ceil(t, unit int64) int64 { return floor(t+unit-1, unit) }

func showTime(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }

func showDuration(ms int64) string { return model.Duration(duration(ms)).String() }

// timeParam does not check the range, since "all time" is asked for with absurd years.
func timeParam(req *http.Request, name string, absent int64) (int64, error) {
	text := req.Form.Get(name)
	if text == "" {
		return absent, nil
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(seconds) {
		return int64(math.Round(min(max(seconds, -1e15), 1e15) * 1000)), nil
	}
	// An offset's plus sign that was typed into a URL arrives as a space.
	if t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)); err == nil {
		return t.UnixMilli(), nil
	}
	return 0, invalid("%s: %.60q is neither Unix seconds nor a time such as 2026-12-25T10:00:00Z", name, text)
}

func checkTime(name string, t int64) error {
	if t < -longest || t > latest {
		return invalid("%s: the time is out of range; give Unix seconds, not milliseconds", name)
	}
	return nil
}

func durationParam(req *http.Request, name string) (int64, error) {
	text := req.Form.Get(name)
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		d, _ := model.ParseDuration(text) // zero is refused below
		seconds = time.Duration(d).Seconds()
	}
	if ms := math.Round(seconds * 1000); ms >= 1 && ms <= float64(longest) {
		return int64(ms), nil
	}
	return 0, invalid("%s: %.60q is not a duration from 1ms to 100y, such as 60 or 1m", name, text)
}

// limitParam returns 0 for no limit.
func limitParam(req *http.Request) (int, error) {
	text := req.Form.Get("limit")
	if text == "" {
		return 0, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 0 {
		return 0, invalid("limit: %.60q is not a whole number of 0 or more", text)
	}
	return limit, nil
}

// truncate uses Prometheus's words, which clients look for.
func truncate[T any](e *evaluation, list []T, limit int) []T {
	if limit == 0 || len(list) <= limit {
		return list
	}
	e.warn("results truncated due to limit")
	return list[:limit]
}
