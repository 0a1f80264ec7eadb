package distinct

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheDateInAPath(t *testing.T) {
	for path, want := range map[string]string{
		"users-2026-12-24.csv.gz":                       "2026-12-24",
		"logs/2026/12/24/part-0":                        "2026-12-24",
		"java-art:2026_12_24.bin":                       "2026-12-24",
		"dau20261224T0300.txt":                          "2026-12-24",
		"2026-12-24/2026-12-24.txt":                     "2026-12-24",
		"dt=20261224/20261225_010203_00001_abcde":       "2026-12-24",
		"export-2027-01-05/year=2026/month=2/day=3/a.x": "2026-02-03",
		"2026-12-01_to_2026-12-24.txt":                  "the dates 2026-12-01 and 2026-12-24",
		"day=2026-12-01/loaded=2026-12-24/a":            "the dates 2026-12-01 and 2026-12-24",
		"01-02-2026.txt":                                "no date",
		"2026-02-30.txt":                                "no date",
		"part-1202612249.txt":                           "no date",
		"-":                                             "no date",
	} {
		days, err := byDay([]string{path}, "")
		if err == nil && days[0].day != want || err != nil && !strings.Contains(err.Error(), " has "+want) {
			t.Errorf("%s: got %v, %v; want %s", path, days, err, want)
		}
	}
}

func TestFilesOfADayGoTogether(t *testing.T) {
	days, err := byDay([]string{"a/2026-12-02", "a/2026-12-01", "b/20261202"}, "")
	if got := fmt.Sprint(days); err != nil || got != "[{2026-12-01 [a/2026-12-01]} {2026-12-02 [a/2026-12-02 b/20261202]}]" {
		t.Error(got, err)
	}
}
