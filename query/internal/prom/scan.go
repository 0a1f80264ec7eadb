package prom

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

func (src source) question(group grouping, from, to int64) store.Question {
	return store.Question{
		Name: src.sentAs, Kind: src.kind, Where: src.where, By: src.tagsOf(group), Without: group.without, Lenient: true,
		From: time.UnixMilli(from), To: time.UnixMilli(to),
	}
}

// scan asks the store one question, with the longest step of which every range is made.
func (e *evaluation) scan(out result, s scan, g grid) error {
	reaches := e.reaches(s, g)
	from, to, step := reaches[0].after, reaches[g.n-1].upTo, int64(0)
	open := g.instant && to > g.start
	if open && s.fn == "rate" {
		from = g.start - s.span // the store widens it only to a window that it has
	}
	if s.byWindow {
		step = e.window
	} else if !g.instant {
		for _, r := range reaches {
			step = gcd(gcd(step, r.after-from), r.upTo-from)
		}
	}
	// Steps without data would count against the limit, as on a new server's chart of a month.
	if step > 0 {
		from, to = max(from, from+floor(s.first-from, step)), min(to, from+ceil(s.last-from, step))
	}
	if from >= to {
		return nil
	}
	q := s.question(s.group, from, to)
	q.Step, q.Top = duration(step), s.top
	asking, release := budget.Scope(e.ctx)
	defer release()
	answer, err := e.Store.Ask(asking, q)
	if errors.Is(err, ask.ErrLimit) && step < g.step && !g.instant && !s.byWindow {
		return fmt.Errorf("%w. %s is read in steps of %s because its range is no multiple of the chart's step; in Grafana, use $__interval",
			err, s.name, showDuration(step))
	}
	if err != nil || len(answer.Rows) == 0 {
		return err
	}

	start, stop, width := answer.From.UnixMilli(), answer.To.UnixMilli(), answer.Step.Milliseconds()
	if width == 0 {
		width = stop - start
	}
	e.noteRollUp(s, floor(from, e.window), to, step, answer)
	// Ranges are matched with steps as if all were equally long, but a step of days
	// follows the clocks when they change. The last may also be cut short.
	readTo := max(stop, reaches[g.n-1].upTo)
	really := func(edge int64) int64 {
		if answer.Step == 0 {
			return edge
		}
		return min(answer.StepStart((edge-start)/width).UnixMilli(), readTo)
	}
	for i := range reaches {
		r := &reaches[i]
		if g.instant && s.withIdle {
			// The range may have been cut down to the metric's data, and the rest of it is idle.
			r.after, r.upTo = min(r.after, start), start+ceil(max(r.upTo, stop)-start, width)
		} else if g.instant {
			r.after, r.upTo = start, start+ceil(stop-start, width)
		}
		r.after, r.upTo = start+floor(r.after-start, width), start+floor(r.upTo-start, width)
		if s.fills {
			r.after = min(r.after, r.upTo-width)
		}
		r.slots = int((r.upTo - r.after) / width)
		r.lastSlot = r.upTo
		// By the time that the data stand for, so that a steady flow has a steady rate.
		switch s.fn {
		case "rate":
			r.divisor = float64(really(r.upTo)-really(r.after)) / 1000
			if open {
				r.divisor = float64(g.start-r.after) / 1000
			}
		case "irate":
			r.divisor = float64(really(r.upTo)-really(r.upTo-width)) / 1000
		}
	}
	endOf := func(row store.Row) int64 { return start + (row.Step+1)*width }
	return e.eachSeries(s.source, answer.Rows, endOf, func(values map[string]string, cells []cell) error {
		return e.fold(out, s.rollup, reaches, values, cells)
	})
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// noteRollUp owns up to data that are coarser than the query.
func (e *evaluation) noteRollUp(s scan, from, to, step int64, answer store.Answer) {
	start, stop, width := answer.From.UnixMilli(), answer.To.UnixMilli(), answer.Step.Milliseconds()
	note := e.warn
	e.rolledUp = e.rolledUp || width > step || start < from || stop > to
	switch {
	case width > step:
		if s.fills {
			note = e.inform
		}
		note("Some of %s in this range is rolled up, so all of it is read in steps of %s.", s.name, showDuration(width))
	case start < from || stop > to:
		// An hour more of a month is worth a mention; of five minutes, a warning.
		if (from-start)+(stop-to) <= (to-from)/20 {
			note = e.inform
		}
		note("Some of %s in this range is rolled up, so it is read from %s to %s.", s.name, showTime(start), showTime(stop))
	}
}

// eachSeries turns an answer into series. The cells are valid only during the call.
func (e *evaluation) eachSeries(src source, rows []store.Row, endOf func(store.Row) int64, visit func(map[string]string, []cell) error) error {
	bounds := []float64{math.NaN()} // one series for a group
	if src.hasBounds() {
		bounds = e.boundsOf(src, rows)
	}
	var cells []cell
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && maps.Equal(rows[n].Tags, rows[0].Tags) {
			n++
		}
		group := rows[:n]
		rows = rows[n:]
		cells = cells[:0]
		for _, row := range group {
			value, _ := row.Value.Float64()
			if src.kind == wire.KindGauge {
				cells = append(cells, cell{endOf(row), value, row.Sum, row.Min, row.Max})
			} else {
				cells = append(cells, single(endOf(row), value))
			}
		}
		upTo := cumulate(group)
		for _, bound := range bounds {
			values := src.labelsOf(group[0].Tags)
			if src.hasBounds() {
				values[boundLabel] = showBound(bound)
				for i := range cells {
					cells[i] = single(cells[i].at, upTo(i, bound))
				}
			}
			if err := visit(values, cells); err != nil {
				return err
			}
		}
	}
	return nil
}
