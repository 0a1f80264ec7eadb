package distinct

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/setfile"
)

// A dayFiles is all that one import gives a day.
type dayFiles struct {
	day   string
	files []string
}

// byDay groups files by the date in their paths, oldest first, unless day is given for all.
func byDay(files []string, day string) ([]dayFiles, error) {
	if day != "" {
		return []dayFiles{{day, files}}, nil
	}
	groups := map[string][]string{}
	for _, file := range files {
		switch dates := datesIn(file); len(dates) {
		case 0:
			return nil, fmt.Errorf("%s has no date such as 2026-12-25 in its path; give --day", setfile.Printable(file))
		case 1:
			groups[dates[0]] = append(groups[dates[0]], file)
		default:
			return nil, fmt.Errorf("%s has the dates %s in its path; give --day, or name it from a folder further down",
				setfile.Printable(file), strings.Join(dates, " and "))
		}
	}
	var days []dayFiles
	for _, day := range slices.Sorted(maps.Keys(groups)) {
		days = append(days, dayFiles{day, groups[day]})
	}
	return days, nil
}

// Only dates with the year first are taken, since 01-02-2026 could be either of two days.
// Each pattern gives a year, and then a month and a day in one of two ways.
var (
	partitionDate = regexp.MustCompile(`=((?:19|20)\d\d)(?:-?(\d\d)-?(\d\d)|/month=(\d\d?)/day=(\d\d?))/`)
	plainDate     = regexp.MustCompile(`((?:19|20)\d\d)(?:[-_./](\d\d)[-_./](\d\d)|(\d\d)(\d\d))`)
)

// datesIn lets a partition, as in day=2026-12-25/, outrank a file that is named after when it was written.
func datesIn(path string) []string {
	dates := matchDates(partitionDate, path)
	if dates == nil {
		dates = matchDates(plainDate, path)
	}
	slices.Sort(dates)
	return slices.Compact(dates)
}

func matchDates(pattern *regexp.Regexp, path string) (dates []string) {
	digit := func(i int) bool { return i >= 0 && i < len(path) && '0' <= path[i] && path[i] <= '9' }
	for _, m := range pattern.FindAllStringSubmatchIndex(path, -1) {
		if digit(m[0]) && (digit(m[0]-1) || digit(m[1])) { // part of a longer number
			continue
		}
		if t, err := time.Parse("2006-1-2", string(pattern.ExpandString(nil, "$1-$2$4-$3$5", path, m))); err == nil {
			dates = append(dates, t.Format(time.DateOnly))
		}
	}
	return dates
}
