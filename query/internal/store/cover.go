package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
)

// The table of spans says which windows, hours and days each metric has rows for.
type tierSpan struct {
	tier tier
	span
}

// isDay tells a day, of however many hours, from a span that could not be rolled up.
func (s tierSpan) isDay() bool { return s.tier == days && s.stop-s.start >= 22*hourMS }

func readSpans(ctx context.Context, q querier, where string) (spans []tierSpan, err error) {
	var s tierSpan
	err = eachRow(ctx, q, "SELECT DISTINCT tier, start, stop FROM spans WHERE "+where+" ORDER BY start, stop, tier",
		[]any{&s.tier, &s.start, &s.stop}, func() { spans = append(spans, s) })
	return spans, err
}

// A cover is a range that cuts no stored row in two, and its steps.
type cover struct {
	span
	tiers []tier // those with rows in the range
	step  int64  // or 0
	// calendar is set if the steps are whole days there, however long those are.
	calendar *time.Location
}

func findCover(ctx context.Context, tx *sql.Tx, metric int64, q Question, loc *time.Location) (cover, error) {
	c := cover{span: between(q.From, q.To)}
	if c.start == c.stop {
		return c, nil
	}
	for {
		spans, err := readSpans(ctx, tx, fmt.Sprintf("metric = %d AND %s", metric, c.overlapSQL()))
		if err != nil {
			return c, err
		}
		before := c.span
		for _, s := range spans {
			c.span = span{min(c.start, s.start), max(c.stop, s.stop)}
			if !slices.Contains(c.tiers, s.tier) {
				c.tiers = append(c.tiers, s.tier)
			}
		}
		if q.Step > 0 {
			c.setStep(max(q.Step.Milliseconds(), 1), spans, loc)
		}
		// A wider range may touch further rows, if those of different widths overlap.
		if c.span == before {
			return c, nil
		}
	}
}

// setStep raises a step to a multiple of every span's width, and moves the start
// back until the first of the widest is in line with the steps.
func (c *cover) setStep(step int64, spans []tierSpan, loc *time.Location) {
	unit, widest, hasDays := int64(1), span{c.start, c.start + 1}, false
	for _, s := range spans {
		width := s.stop - s.start
		if s.isDay() {
			width, hasDays = dayMS, true
		}
		if width > widest.stop-widest.start {
			widest = span{s.start, s.start + width}
		}
		if multiple := unit / gcd(unit, width) * width; multiple <= dayMS {
			unit = multiple
		} else {
			unit = max(unit, width)
		}
	}
	c.step, c.calendar = floor(step+unit-1, unit), nil
	if hasDays && c.step%dayMS == 0 && dayOf(widest.start, loc).start == widest.start {
		c.start, c.calendar = dayOf(c.start, loc).start, loc
	} else {
		c.start = widest.start + floor(c.start-widest.start, widest.stop-widest.start)
	}
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (c cover) checkSteps(limit int) error {
	if c.step == 0 {
		return nil
	}
	if steps := (c.stop - c.start + c.step - 1) / c.step; steps > int64(limit) {
		return ask.Errorf(ask.ErrLimit, "the range has %d steps of %v, and query.max_steps is %d; ask for a longer step or a shorter range",
			steps, time.Duration(c.step)*time.Millisecond, limit)
	}
	return nil
}

// stepStart returns when the step of a number begins.
func (c cover) stepStart(n int64) int64 {
	if c.calendar != nil {
		return dayOf(c.start+n*c.step+dayMS/2, c.calendar).start
	}
	return c.start + n*c.step
}

// stepSQL gives the number of a row's step. A row that lies across two steps, as
// after a change of time zone, goes to the one that has its middle.
func (c cover) stepSQL() string {
	if c.step == 0 {
		return "0"
	}
	var shift strings.Builder // by which the clocks have changed since the start
	if c.calendar != nil {
		for t := time.UnixMilli(c.start - 1).In(c.calendar); t.UnixMilli() < c.stop; {
			_, next := t.ZoneBounds()
			if !next.After(t) {
				break
			}
			_, before := t.Zone()
			if _, after := next.Zone(); after != before {
				fmt.Fprintf(&shift, " + if(start >= %d, %d, 0)", next.UnixMilli(), (after-before)*1000)
			}
			t = next
		}
	}
	return fmt.Sprintf("(start + stop + 2 * (%d%s)) // %d", -c.start, shift.String(), 2*c.step)
}

// maxDaysListed keeps a range that starts in the year 1 from listing 700,000 days.
const maxDaysListed = 3660

// DaysWithoutData returns the dates, in the configured zone, of the days that touch
// a range, have begun, and have no data of any kind under a name. It looks at the
// last ten years of the range at most.
func (s *Store) DaysWithoutData(ctx context.Context, name string, from, to time.Time) ([]string, error) {
	c := s.Config()
	loc, asked := c.Location(), between(from, to)
	asked.stop = min(asked.stop, s.Now().UnixMilli()+1)
	asked.start = max(asked.start, asked.stop-maxDaysListed*dayMS)
	missing := []string{}
	if asked.start >= asked.stop {
		return missing, nil
	}
	asked = span{dayOf(asked.start, loc).start, dayOf(asked.stop-1, loc).stop}
	ids := "0"
	for _, id := range s.catalogue.ids(name) {
		ids += fmt.Sprint(", ", id)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.Query.Timeout))
	defer cancel()
	var spans []tierSpan
	if err := s.db.lease(ctx, func(ctx context.Context, db *sql.DB) (err error) {
		spans, err = readSpans(ctx, db, fmt.Sprintf("metric IN (%s) AND %s", ids, asked.overlapSQL()))
		return err
	}); err != nil {
		return nil, fmt.Errorf("cannot tell which days have no data: %w", err)
	}
	reached := asked.start
	for day := dayOf(asked.start, loc); day.start < asked.stop; day = dayOf(day.stop, loc) {
		for ; len(spans) > 0 && spans[0].start < day.stop; spans = spans[1:] {
			reached = max(reached, spans[0].stop)
		}
		if reached <= day.start {
			missing = append(missing, dateOf(day.start, loc))
		}
	}
	return missing, nil
}
