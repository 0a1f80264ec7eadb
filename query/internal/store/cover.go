package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"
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
	steps steps
}

func findCover(ctx context.Context, tx *sql.Tx, metric int64, q Question, loc *time.Location) (cover, error) {
	c := cover{span: between(q.From, q.To)}
	c.steps.origin = c.start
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
		c.steps.origin = c.start
		if q.Step > 0 {
			c.steps = planSteps(q, c.start, spans, loc)
			c.start = c.steps.origin
		}
		// A wider range may touch further rows, if those of different widths overlap.
		if c.span == before {
			return c, nil
		}
	}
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
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.Query.Timeout))
	defer cancel()
	metrics, err := s.metricIDs(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which days have no data: %w", err)
	}
	ids := "0"
	for _, id := range metrics {
		ids += fmt.Sprint(", ", id)
	}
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
