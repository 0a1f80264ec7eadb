package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// vitals are what a server says of itself at one moment.
type vitals struct {
	at                  time.Time
	cpuSeconds          float64
	rss, heap, batchIDs float64
}

func rssOf(v vitals) float64      { return v.rss }
func heapOf(v vitals) float64     { return v.heap }
func batchIDsOf(v vitals) float64 { return v.batchIDs }

func (s *server) vitals(ctx context.Context) (v vitals, _ error) {
	ctx, cancel := context.WithTimeout(ctx, retryLimit)
	defer cancel()
	page, err := get(ctx, s.url+"/metrics")
	if err != nil {
		return v, err
	}
	v.at = time.Now()
	for name, field := range map[string]*float64{
		"process_cpu_seconds_total": &v.cpuSeconds, "process_resident_memory_bytes": &v.rss,
		"go_memstats_heap_alloc_bytes": &v.heap, "hicam_remembered_ids": &v.batchIDs,
	} {
		_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
		value, _, _ := strings.Cut(rest, "\n")
		if *field, err = strconv.ParseFloat(value, 64); err != nil {
			return v, fmt.Errorf("/metrics has no value for %s", name)
		}
	}
	return v, nil
}

// period is the vitals of a stretch of time, from its start to its end.
type period []vitals

// watch takes a server's vitals until end, about once a second. The step is no
// round number, so that they fall on every part of the cycle of flushes.
func (s *server) watch(ctx context.Context, end time.Time) (p period, _ error) {
	const step = 930 * time.Millisecond
	for {
		v, err := s.vitals(ctx)
		if err != nil {
			return nil, err
		}
		if p = append(p, v); len(p) > 1 && !v.at.Before(end) {
			return p, nil
		}
		if err := sleep(ctx, min(step, time.Until(end))); err != nil {
			return nil, err
		}
	}
}

func (p period) mean(of func(vitals) float64) (sum float64) {
	for _, v := range p {
		sum += of(v)
	}
	return sum / float64(len(p))
}

func (p period) peak(of func(vitals) float64) (most float64) {
	for _, v := range p {
		most = max(most, of(v))
	}
	return most
}

// cpuPercent is of one core.
func (p period) cpuPercent() float64 {
	first, last := p[0], p[len(p)-1]
	return 100 * (last.cpuSeconds - first.cpuSeconds) / last.at.Sub(first.at).Seconds()
}

// levelClaim says that a mean has risen by at most so many percent between two periods.
func levelClaim(what string, of func(vitals) float64, earlier, later period, percent float64) claim {
	rise := 100 * (later.mean(of)/earlier.mean(of) - 1)
	return claimf(rise <= percent, "%s rises by at most %g%% (%+.1f%%)", what, percent, rise)
}

func mib(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/(1<<20)) }

// waits are the times that answers took.
type waits []time.Duration

// percentile is by nearest rank, so the 100th is the worst. That of none is 0.
func (w waits) percentile(p int) time.Duration {
	if len(w) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(w))[(len(w)*p+99)/100-1]
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
