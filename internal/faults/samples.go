package faults

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	sampleEvery = 400 * time.Millisecond
	// sampledSpan is how far back a sample of sums goes. It outlasts the hold limit.
	sampledSpan = 2 * time.Minute
)

// sample is an answer that was given while faults were under way: the bytes in each window of a range,
// or the number of members in its days.
type sample struct {
	answer
	name               string
	from, to, answered time.Time
}

// startSampling asks again and again, until the returned function is called.
func (c *cluster) startSampling(ctx context.Context, began time.Time) (stop func() []sample) {
	ctx, cancel := context.WithCancel(ctx)
	var samples []sample
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for sleep(ctx, sampleEvery) == nil {
			taken, _ := c.sample(ctx, time.Now().Add(-sampledSpan), began) // a process that is down promises nothing
			samples = append(samples, taken...)
		}
	})
	return func() []sample {
		cancel()
		sampling.Wait()
		return samples
	}
}

// sample asks for the bytes since one time, and the members since the day before another.
func (c *cluster) sample(ctx context.Context, bytesFrom, membersFrom time.Time) (samples []sample, _ error) {
	const day = 24 * time.Hour
	now := time.Now()
	for _, s := range []sample{
		{name: bytesMetric, from: bytesFrom.Truncate(window), to: now.Truncate(window).Add(window)},
		{name: blocksSet, from: membersFrom.Truncate(day).Add(-day), to: now.Truncate(day).Add(2 * day)},
	} {
		route := "/v1/sum?step=" + window.String() + "&name="
		if s.name == blocksSet {
			route = "/v1/distinct?name="
		}
		if err := c.query.ask(ctx, route+s.name+span(s.from.UnixMilli(), s.to.UnixMilli()), &s.answer); err != nil {
			return samples, err
		}
		s.answered = time.Now()
		samples = append(samples, s)
	}
	return samples, nil
}

// judge adds a check of samples, once every batch that was sent has been acknowledged.
func (r *Report) judge(name string, samples []sample, l *ledger) {
	check, members := Check{Name: name}, slices.Collect(maps.Values(l.members))
	for _, s := range samples {
		r.verdicts[s.Completeness]++
		got := map[int64]int64{}
		for _, row := range s.Rows {
			got[row.Time.UnixMilli()] += row.Value
		}
		if s.name == blocksSet {
			s.compare(&check, s.from, s.to, got[time.Time{}.UnixMilli()], members)
			continue
		}
		for start := s.from; start.Before(s.to); start = start.Add(window) {
			s.compare(&check, start, start.Add(window), got[start.UnixMilli()], l.bytes[start.UnixMilli()])
		}
	}
	r.Checks = append(r.Checks, check)
}

// compare holds one figure between what the answer promises and what had been sent.
func (s sample) compare(check *Check, from, to time.Time, got int64, receipts []receipt) {
	var least, most int64
	for _, r := range receipts {
		if r.acknowledged.Before(s.AsOf) && r.acknowledged.Before(s.answered) {
			least += r.amount
		}
		if r.sent.Before(s.answered) {
			most += r.amount
		}
	}
	excused := s.Completeness == "unknown"
	for _, g := range s.Gaps {
		excused = excused || g.From.Before(to) && g.To.After(from)
	}
	if !excused && least > 0 {
		check.Compared++
	}
	const format = "at %v, %s from %v was %d as of %v, and should have been %d to %d: %v"
	details := []any{s.answered.UTC(), s.name, from.UTC(), got, s.AsOf, least, most, s.Warnings}
	if got > most {
		check.Doubled.add(got-most, format, details...)
	} else if got < least && !excused {
		check.Lost.add(least-got, format, details...)
	}
}
