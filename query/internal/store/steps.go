package store

import (
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
)

// steps split a range. Step 0 begins at origin, and the numbers go on in both directions.
type steps struct {
	origin int64
	length int64 // 0 if the range is not split; of calendar steps, 24 hours for each day
	// calendar is set if the steps are whole days there, however long those are.
	calendar *time.Location
	stored   []tierSpan // by start; calendar steps do not cut them
}

// planSteps raises the length that a question asks for to a multiple of every
// span's width, and moves the start of the range back to where a step can begin.
func planSteps(q Question, start int64, spans []tierSpan, loc *time.Location) steps {
	unit, widest, hasDays := int64(1), span{start, start + 1}, false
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
	length := floor(max(q.Step.Milliseconds(), 1)+unit-1, unit)
	if length%dayMS != 0 || !q.Calendar && !hasDays {
		return steps{origin: widest.start + floor(start-widest.start, widest.stop-widest.start), length: length}
	}
	return steps{origin: min(start, dayOf(q.From.UnixMilli(), loc).start), length: length, calendar: loc, stored: spans}
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// begin returns when step n begins.
//
// A stored row may lie across a midnight: a day that was rolled up in another time
// zone, or a window of an hour in a zone that is half an hour off. It cannot be
// split, so the step then begins at the row's nearer end.
func (s steps) begin(n int64) int64 {
	if s.calendar == nil || n == 0 {
		return s.origin + n*s.length
	}
	year, month, date := time.UnixMilli(s.origin + dayMS/2).In(s.calendar).Date()
	noon := time.Date(year, month, date+int(n*s.length/dayMS), 12, 0, 0, 0, s.calendar)
	midnight := dayOf(noon.UnixMilli(), s.calendar).start
	before := sort.Search(len(s.stored), func(i int) bool { return s.stored[i].start >= midnight }) - 1
	if before < 0 || s.stored[before].stop <= midnight {
		return midnight
	}
	across := s.stored[before]
	if across.stop-midnight < midnight-across.start {
		return across.stop
	}
	return across.start
}

// count returns how many steps begin before stop.
func (s steps) count(stop int64) int64 {
	n := (stop - s.origin + s.length - 1) / s.length
	for s.begin(n) < stop {
		n++
	}
	for n > 1 && s.begin(n-1) >= stop {
		n--
	}
	return n
}

func (s steps) check(stop int64, limit int) error {
	if s.length == 0 {
		return nil
	}
	if n := s.count(stop); n > int64(limit) {
		return ask.Errorf(ask.ErrLimit, "the range has %d steps of %v, and query.max_steps is %d; ask for a longer step or a shorter range",
			n, time.Duration(s.length)*time.Millisecond, limit)
	}
	return nil
}

// numberSQL gives the number of the step that has a row's middle. Within a run of
// steps that have the usual length, that is a division. A step of another length,
// as when the clocks change, ends a run.
func (s steps) numberSQL(stop int64) string {
	var runs strings.Builder
	first, start := int64(0), s.origin // of the run
	number := func() string { return fmt.Sprintf("%d + (start + stop - (%d)) // %d", first, 2*start, 2*s.length) }
	if s.calendar != nil {
		for n := range s.count(stop) {
			if end := s.begin(n + 1); end != start+(n+1-first)*s.length {
				fmt.Fprintf(&runs, " WHEN start + stop < %d THEN least(%s, %d)", 2*end, number(), n)
				first, start = n+1, end
			}
		}
	}
	if runs.Len() == 0 {
		return number()
	}
	return fmt.Sprintf("CASE%s ELSE %s END", runs.String(), number())
}

// StepStart returns when step n of the answer begins, which is when step n-1 ends.
// The step need not be within the answer's range.
func (a Answer) StepStart(n int64) time.Time { return utc(a.steps.begin(n)) }
