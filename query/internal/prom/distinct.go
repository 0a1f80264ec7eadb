package prom

import (
	"maps"
	"slices"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/sets"
)

func (src source) setQuestion(group grouping, from, to int64) sets.Question {
	return sets.Question{
		Selection: sets.Selection{Name: src.sentAs, Where: src.where, IDs: src.ids, Lenient: true, From: time.UnixMilli(from), To: time.UnixMilli(to)},
		By:        src.tagsOf(group), Without: group.without,
	}
}

func (e *evaluation) count(src source, q sets.Question) (sets.Answer, error) {
	// Only one answer is in use at a time, and what is kept of it is reserved as series and points.
	counting, release := budget.Scope(e.ctx)
	defer release()
	answer, err := e.Sets.Count(counting, q)
	if err == nil {
		e.noteFeeds(src.kind, answer.From.UnixMilli(), answer.To.UnixMilli())
	}
	for _, warning := range answer.Warnings {
		e.warn("%s: %s", src.name, warning)
	}
	return answer, err
}

// readSet is the one place where a hint changes the result: the store unites what a sum would add.
func (e *evaluation) readSet(out *result, src source, r rollup, g grid, h hint) error {
	unites := r.fn == "count_over_time" && src.suffix == ""
	group := allButName
	if h.op == "any" || h.op == "sum" && (r.fn == "" || unites) {
		group = h.group
	}
	if unites {
		out.distinct = true
		return e.readUnions(out, src, group, r.span, g)
	}
	distinct, err := r.ofDistinct(true)
	if err != nil {
		return err
	}
	out.distinct = out.distinct || distinct
	return e.readPeriods(out, src, group, r, g)
}

// readPeriods gives each step the count of the period that holds it. A range has
// that period, and those that start in it.
func (e *evaluation) readPeriods(out *result, src source, group grouping, r rollup, g grid) error {
	reaches := make([]reach, g.n)
	for i := range reaches {
		start, _ := src.period.Bounds(time.UnixMilli(g.at(i)), e.zone)
		reaches[i] = reach{after: min(g.at(i)-r.span, start.UnixMilli()-1), upTo: g.at(i)}
	}
	_, first := src.period.Bounds(time.UnixMilli(reaches[0].after), e.zone)
	q := src.setQuestion(group, first.UnixMilli(), g.end()+1)
	q.Each = src.period
	answer, err := e.count(src, q)
	if err != nil {
		return err
	}
	e.warnOfDays(src, answer.DaysWithoutData)
	if err := e.noteFoldedSet(src, group, answer.From.UnixMilli(), answer.To.UnixMilli()); err != nil {
		return err
	}
	if r.fn == "" {
		r.fn = "last_over_time"
	}
	r.withIdle = r.weighsIdle()
	starts, known := e.periodsWithData(answer, src.period), make([]bool, g.n)
	for i, reach := range reaches {
		from, _ := slices.BinarySearch(starts, reach.after+1)
		to, _ := slices.BinarySearch(starts, reach.upTo+1)
		reaches[i].slots, known[i] = to-from, to > from
	}
	var cells []cell
	for i, row := range answer.Rows {
		if row.Count > 0 {
			cells = append(cells, single(row.Time.UnixMilli(), float64(row.Count)))
		}
		if len(cells) > 0 && (i+1 == len(answer.Rows) || !maps.Equal(row.Tags, answer.Rows[i+1].Tags)) {
			if err := e.fold(*out, r, reaches, src.labelsOf(row.Tags), cells); err != nil {
				return err
			}
			cells = cells[:0]
		}
	}
	return e.limitIdle(out, g, known)
}

// periodsWithData returns the starts of an answer's periods in which the set has any member.
// There, a series without members is a zero. In the others, most likely nobody was counting.
func (e *evaluation) periodsWithData(answer sets.Answer, period sets.Period) (starts []int64) {
	for at := answer.From; at.Before(answer.To) && at.UnixMilli() <= e.now; _, at = sets.Day.Bounds(at, e.zone) {
		if _, missing := slices.BinarySearch(answer.DaysWithoutData, at.In(e.zone).Format(time.DateOnly)); !missing {
			start, _ := period.Bounds(at, e.zone)
			starts = append(starts, start.UnixMilli())
		}
	}
	return slices.Compact(starts)
}

func (e *evaluation) warnOfDays(src source, days []string) {
	if len(days) > 0 {
		e.warn("%s has no data for %s.", src.name, showDays(days))
	}
}

// readUnions gives each step the number of members in its range.
func (e *evaluation) readUnions(out *result, src source, group grouping, span int64, g grid) error {
	if span > hour && span%day != 0 {
		e.warn("Beyond an hour a set is counted by whole days, so the range %s is widened to the days that it touches.", showDuration(span))
	}
	var counted [2]int64
	var samples []sample
	var hasData bool
	missing := map[string]bool{}
	known := make([]bool, g.n)
	for i := range g.n {
		if from, to := e.unionRange(g, i, span); [2]int64{from, to} != counted {
			answer, err := e.countUnion(src, src.setQuestion(group, from, to), span <= hour)
			if err != nil {
				return err
			}
			counted, samples = [2]int64{from, to}, nil
			hasData = len(e.periodsWithData(answer, sets.Day)) > 0
			for _, date := range answer.DaysWithoutData {
				missing[date] = true
			}
			for _, row := range answer.Rows {
				values := src.labelsOf(row.Tags)
				if delete(values, nameLabel); row.Count > 0 {
					samples = append(samples, sample{e.intern(values), float64(row.Count)})
				}
			}
		}
		known[i] = hasData
		out.steps[i] = append(out.steps[i], samples...)
		if err := e.spend(len(samples)); err != nil {
			return err
		}
	}
	e.warnOfDays(src, slices.Sorted(maps.Keys(missing)))
	if first := slices.Index(known, true); first >= 0 {
		from, _ := e.unionRange(g, first, span)
		if err := e.noteFoldedSet(src, group, from, counted[1]); err != nil {
			return err
		}
	}
	return e.limitIdle(out, g, known)
}

func (e *evaluation) unionRange(g grid, i int, span int64) (from, to int64) {
	t := g.at(i)
	if span <= hour {
		to = floor(t, e.window)
		if g.instant || i == g.n-1 && e.endsAtPresent(g) {
			to = e.rangeEnd(t)
		}
		// From midnight sharp, the store would count the whole day.
		return floor(t-max(span, e.window), e.window) + 1, to
	}
	year, month, date := time.UnixMilli(t).In(e.zone).Date()
	start := ask.StartOfDay(year, month, date+1-int(span/day), e.zone)
	if span%day != 0 {
		start, _ = sets.Day.Bounds(time.UnixMilli(t-span), e.zone)
	}
	return start.UnixMilli(), ask.StartOfDay(year, month, date+1, e.zone).UnixMilli()
}

// countUnion answers with nothing rather than with a day's count for a few minutes.
func (e *evaluation) countUnion(src source, q sets.Question, byWindow bool) (sets.Answer, error) {
	if !byWindow || q.From.UnixMilli() >= e.now-hour-e.window {
		answer, err := e.count(src, q)
		// The store falls back to whole days by its own clock.
		if !byWindow || answer.To.Sub(answer.From) < duration(day/2) {
			return answer, err
		}
	}
	e.warn("A set is kept by window for the last hour only; before that, count %s over whole days.", src.name)
	return sets.Answer{}, nil
}
