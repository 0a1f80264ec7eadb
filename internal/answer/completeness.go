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
	Verdict         string     `json:"completeness"`
	AsOf            *time.Time `json:"as_of"`
	AgeSeconds      *float64   `json:"age_seconds"`
	Stalled         bool       `json:"stalled"`
	FillingFrom     *time.Time `json:"filling_from"`
	DaysWithoutData []string   `json:"days_without_data"`
	Gaps            []Gap      `json:"gaps"`
	Warnings        []string   `json:"warnings"`
	Folded          []Folded   `json:"folded,omitempty"`
}

// The values of [Completeness.Verdict].
const (
	// Complete means that the answer has every batch that was acknowledged before AsOf.
	Complete = "complete"
	// Incomplete means that it has a gap, or that the feed is stalled or catching up.
	Incomplete = "incomplete"
	// Unknown means that no progress record accounts for some of its range.
	Unknown = "unknown"
)

// Gap is a stretch of windows that lack data.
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
