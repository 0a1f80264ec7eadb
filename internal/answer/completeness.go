// Package answer holds the parts of the native API's answers that both the server
// and the subcommands handle. query/internal/api/openapi.yaml describes each field.
package answer

import (
	"strings"
	"time"
)

// Completeness says what an answer covers, and what it may lack.
type Completeness struct {
	From            time.Time  `json:"from"`
	To              time.Time  `json:"to"`
	StepMS          int64      `json:"step_ms,omitzero"`
	AsOf            *time.Time `json:"as_of"`
	AgeSeconds      *float64   `json:"age_seconds"`
	Stalled         bool       `json:"stalled"`
	FillingFrom     *time.Time `json:"filling_from"`
	DaysWithoutData []string   `json:"days_without_data"`
	Gaps            []Gap      `json:"gaps"`
	Warnings        []string   `json:"warnings"`
}

// Gap is a stretch of events that were lost before they were read.
type Gap struct {
	From   time.Time `json:"from,omitzero"`
	To     time.Time `json:"to"`
	Detail string    `json:"detail"`
}

// maxRuns keeps MissingDays short enough for a header.
const maxRuns = 100

// MissingDays lists the days without data, with a run of them as first/last.
func (c Completeness) MissingDays() string {
	var runs []string
	for days := c.DaysWithoutData; len(days) > 0; {
		if len(runs) == maxRuns {
			runs = append(runs, "...")
			break
		}
		first, _ := time.Parse(time.DateOnly, days[0]) // else it is a run of one
		run, n := days[0], 1
		for ; n < len(days) && days[n] == first.AddDate(0, 0, n).Format(time.DateOnly); n++ {
			run = days[0] + "/" + days[n]
		}
		runs, days = append(runs, run), days[n:]
	}
	return strings.Join(runs, ", ")
}
