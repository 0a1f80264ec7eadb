package api

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
)

// complete adds what the feed knows to c, which has its range. The feed must be
// read before the store is asked: read after, it could vouch for events that the
// answer lacks.
func (r *request) complete(c *answer.Completeness, feed ask.Feed, daysWithoutData []string, empty bool) {
	c.From, c.To, c.Stalled = r.local(c.From), r.local(c.To), feed.Stalled
	c.DaysWithoutData, c.Gaps = append([]string{}, daysWithoutData...), []answer.Gap{}
	c.Warnings = append([]string{}, c.Warnings...)
	warn := func(format string, args ...any) { c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...)) }

	if feed.CatchingUp || feed.AsOf.IsZero() {
		warn("The feed has not caught up since the server started, so recent events may be missing.")
	}
	if !feed.AsOf.IsZero() {
		age := max(0, r.now.Sub(feed.AsOf))
		c.AsOf, c.AgeSeconds = new(r.local(feed.AsOf).Truncate(time.Millisecond)), new(age.Round(time.Millisecond).Seconds())
		if feed.Stalled {
			warn("The feed is stalled. These figures are as of %s, %v ago.", stamp(*c.AsOf), age.Round(time.Second))
		}
	}
	if len(feed.Awaited) > 0 {
		warn("These figures may be too low until a reducer catches up: %s.", feed.Waiting())
	}
	if feed.FillingFrom.IsZero() {
		c.FillingFrom = new(c.From)
	} else if c.To.After(feed.FillingFrom) {
		c.FillingFrom = new(r.local(feed.FillingFrom))
	}
	for _, g := range ask.Touching(feed.Gaps, c.From, c.To) {
		gap, when := answer.Gap{To: r.local(g.To), Detail: g.Detail}, "before"
		if !g.From.IsZero() {
			gap.From = r.local(g.From)
			when = "between " + stamp(gap.From) + " and"
		}
		c.Gaps = append(c.Gaps, gap)
		warn("There is a gap in the data dated %s %s, so these figures may be wrong: %s", when, stamp(gap.To), g.Detail)
	}
	c.Verdict = answer.Complete
	if unknown := ask.Touching(feed.Unknown, c.From, c.To); len(unknown) > 0 {
		c.Verdict = answer.Unknown
		warn("Whether these figures are complete is unknown: %s.", unknown[len(unknown)-1].Detail)
	}
	if feed.CatchingUp || feed.AsOf.IsZero() || feed.Stalled || len(c.Gaps) > 0 {
		c.Verdict = answer.Incomplete
	}
	if empty {
		c.Warnings = append(c.Warnings, r.suspicions...)
	}
}

// maxWarningHeaders keeps the headers within what proxies take.
const maxWarningHeaders = 8

func setHeaders(h http.Header, prefix string, c answer.Completeness) {
	for name, t := range map[string]*time.Time{"From": &c.From, "To": &c.To, "As-Of": c.AsOf, "Filling-From": c.FillingFrom} {
		if t != nil {
			h.Set(prefix+name, t.Format(time.RFC3339Nano))
		}
	}
	h.Set(prefix+"Completeness", c.Verdict)
	h.Set(prefix+"Stalled", strconv.FormatBool(c.Stalled))
	h.Set(prefix+"Gaps", strconv.Itoa(len(c.Gaps)))
	if c.StepMS != 0 {
		h.Set(prefix+"Step-Ms", strconv.FormatInt(c.StepMS, 10))
	}
	if days := c.MissingDays(); days != "" {
		h.Set(prefix+"Days-Without-Data", days)
	}
	setFoldedHeaders(h, prefix, c)
	for _, warning := range c.Warnings[:min(len(c.Warnings), maxWarningHeaders)] {
		h.Add(prefix+"Warning", strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII || !unicode.IsPrint(r) {
				return '?'
			}
			return r
		}, fmt.Sprintf("%.400s", warning)))
	}
}
