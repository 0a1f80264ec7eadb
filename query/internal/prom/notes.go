package prom

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

const maxNotes = 20

// notes go with an answer. Grafana shows them in the panel's corner.
type notes struct{ warnings, infos []string }

func (n *notes) warn(format string, args ...any) { addNote(&n.warnings, fmt.Sprintf(format, args...)) }

func (n *notes) inform(format string, args ...any) { addNote(&n.infos, fmt.Sprintf(format, args...)) }

func addNote(list *[]string, note string) {
	if len(*list) >= maxNotes {
		note = "More notes are left out."
	}
	if !slices.Contains(*list, note) {
		*list = append(*list, note)
	}
}

// noteFeeds warns if the store of a kind may lack events of a range.
func (e *evaluation) noteFeeds(kind wire.Kind, from, to int64) {
	name, read := "metrics", e.MetricsFeed
	if kind == wire.KindSet {
		name, read = "sets", e.SetsFeed
	}
	feed := read()
	if feed.CatchingUp || feed.AsOf.IsZero() {
		e.warn("The feed of %s has not caught up since the server started, so data may be missing.", name)
	} else if feed.Stalled {
		e.warn("The feed of %s is stalled: this answer is as of %s, %v ago.",
			name, showTime(feed.AsOf.UnixMilli()), duration(e.now-feed.AsOf.UnixMilli()).Round(time.Second))
	}
	if len(feed.Awaited) > 0 {
		e.warn("This answer may be too low until a reducer catches up: %s.", feed.Waiting())
	}
	for _, gap := range ask.Touching(feed.Gaps, time.UnixMilli(from), time.UnixMilli(to)) {
		e.warn("There is a gap in the feed of %s, up to %s: %s.", name, showTime(gap.To.UnixMilli()), strings.TrimSuffix(gap.Detail, "."))
	}
	for _, doubt := range ask.Touching(feed.Unknown, time.UnixMilli(from), time.UnixMilli(to)) {
		e.warn("Whether this answer is complete is unknown: %s.", doubt.Detail)
	}
}

// checkLabels warns of labels in by, on and the like that nothing so far has had.
func (e *evaluation) checkLabels(names []string) {
	for _, name := range names {
		// If no metric was known, that has been said.
		if len(e.known) > 0 && !e.known[name] {
			e.warn("None of the selected metrics has a label %.80q.", name)
		}
	}
}

func showDays(days []string) string {
	if len(days) > 5 {
		return fmt.Sprintf("%d days from %s to %s", len(days), days[0], days[len(days)-1])
	}
	return strings.Join(days, ", ")
}
