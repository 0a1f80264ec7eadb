package ask

import (
	"errors"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestParseTime(t *testing.T) {
	santiago, _ := time.LoadLocation("America/Santiago")
	now := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"now": "2026-12-25T10:00:00Z", "-1h30m": "2026-12-25T08:30:00Z", "now-7d": "2026-12-18T10:00:00Z",
		"2026-12-25": "2026-12-25T03:00:00Z", "2026-12-25T10:00:00 01:00": "2026-12-25T09:00:00Z",
		"+1h": "2026-12-25T11:00:00Z", "now 1d": "2026-12-26T10:00:00Z",
		"2024-09-08": "2024-09-08T04:00:00Z", // a day without a midnight
	} {
		if got, err := ParseTime(text, now, santiago); err != nil || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%s: got %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
	for _, text := range []string{"", "1h", "01/02/2026", "1798192800", "2026-12-25T10:00:00"} {
		if _, err := ParseTime(text, now, santiago); !errors.Is(err, ErrInvalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestARegexpMatchesTheWholeValue(t *testing.T) {
	matches, err := Matcher{"k", Regexp, "a|b.*"}.Compile()
	if err != nil || !matches("a") || matches("ab") || !matches("b\nc") {
		t.Error(err)
	}
	if _, err := (Matcher{"k", NotRegexp, "a)|(b"}).Compile(); !errors.Is(err, ErrInvalid) {
		t.Error(err)
	}
}
