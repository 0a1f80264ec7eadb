package prom

import "slices"

// The stores have no row for a window in which a counter was idle, so a result has no
// sample there. A chart shows a hole, but a function over time must take it for a
// zero: 10 in one step of four is a mean of 2.5.
//
// Most series are idle most of the time, so the zeros are left out as long as
// possible. A result is marked sparse while every hole in it stands for a zero.
// sum, * 8 and abs keep that true, and a function over time then only counts the
// holes. Before an operator that would make something else of a zero, such as + 1
// or < 5, fillIdle writes the zeros out. It does so only within a subquery, so a
// plain chart has no points but those of its data.

// fillIdle gives each series of a sparse result a sample at every step of a subquery.
func (e *evaluation) fillIdle(r *result, g grid) error {
	series := r.idleSeries(g)
	r.sparse = false
	return e.addZeros(r.steps, series)
}

// limitIdle gives a sparse result zeros only at the steps of which something is known.
func (e *evaluation) limitIdle(r *result, g grid, known []bool) error {
	if !slices.Contains(known, false) {
		return nil
	}
	series := r.idleSeries(g)
	r.sparse = false
	for i := range known {
		if !known[i] {
			continue
		}
		if err := e.addZeros(r.steps[i:i+1], series); err != nil {
			return err
		}
	}
	return nil
}

// idleSeries returns the series that need a zero wherever they have no sample.
func (r result) idleSeries(g grid) []*labels {
	if !r.sparse || !g.subquery {
		return nil
	}
	var series []*labels
	seen := map[*labels]bool{}
	for _, samples := range r.steps {
		for _, s := range samples {
			if !seen[s.labels] {
				seen[s.labels] = true
				series = append(series, s.labels)
			}
		}
	}
	return series
}

// addZeros adds a zero for each of the series to the steps that lack it.
func (e *evaluation) addZeros(steps [][]sample, series []*labels) error {
	if len(series) == 0 {
		return nil
	}
	present := map[*labels]bool{}
	for i, samples := range steps {
		clear(present)
		for _, s := range samples {
			present[s.labels] = true
		}
		for _, l := range series {
			if !present[l] {
				present[l] = true
				steps[i] = append(steps[i], sample{l, 0})
			}
		}
		if err := e.spend(len(steps[i]) - len(samples)); err != nil {
			return err
		}
	}
	return nil
}

// prepareIdle readies r for an operation on each of its values. keepsZero tells whether
// the operation makes a zero of a zero at a step; unless it always does, the zeros are written out.
func (e *evaluation) prepareIdle(r *result, g grid, keepsZero func(step int) bool) error {
	for i := range g.n {
		if r.sparse && !keepsZero(i) {
			return e.fillIdle(r, g)
		}
	}
	return nil
}

// prepareFilter readies r for a comparison that drops samples, after which a hole no
// longer stands for a zero. The zeros are written out if one would pass at any step.
func (e *evaluation) prepareFilter(r *result, g grid, passesZero func(step int) bool) error {
	err := e.prepareIdle(r, g, func(step int) bool { return !passesZero(step) })
	r.sparse = false
	return err
}
