package main

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/reporting"
	"github.com/hicam/hicam/wire"
)

// reportAfter returns the moment of the worker's next report. The last is at its exit, off the grid.
func (w *worker) reportAfter(t time.Time) time.Time {
	offset := reporting.AppOffset(w.tags["app"], defaultInterval) + w.jitter
	return earlier(reporting.NextOnGrid(t, defaultInterval, offset), w.exit)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// report does the work between two reports, and returns a batch for each window that it touched.
func (w *worker) report(from, to time.Time) (batches []*wire.Batch) {
	for from.Before(to) {
		end := earlier(reporting.NextOnGrid(from, defaultWindow, 0), to)
		p := pendingPoints{}
		for w.next.Before(end) {
			w.work(p)
		}
		if len(p) > 0 {
			batches = append(batches, p.seal(from.Add(end.Sub(from)/2), w.tags))
		}
		from = end
	}
	return batches
}

// pointKey tells a container's series apart: by op and path, or by call and scheme.
type pointKey struct{ name, what, where string }

func pointKeyOf(name string, tags map[string]string) pointKey {
	if call, ok := tags["call"]; ok {
		return pointKey{name, call, tags["scheme"]}
	}
	return pointKey{name, tags["op"], tags["path"]}
}

// compare gives a reporter's order, in which shorter texts come first.
func (k pointKey) compare(o pointKey) int {
	texts := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	return cmp.Or(texts(k.name, o.name), texts(k.what, o.what), texts(k.where, o.where))
}

// pendingPoints is a recorder without a clock.
type pendingPoints map[pointKey]*pendingPoint

type pendingPoint struct {
	tags  map[string]string
	sum   int64
	times []time.Duration
}

func (p pendingPoints) point(name string, tags map[string]string) *pendingPoint {
	key := pointKeyOf(name, tags)
	found := p[key]
	if found == nil {
		found = &pendingPoint{tags: tags}
		p[key] = found
	}
	return found
}

func (p pendingPoints) Add(name string, tags map[string]string, delta int64) {
	p.point(name, tags).sum += delta
}

func (p pendingPoints) ReportTimer(name string, tags map[string]string, d time.Duration) {
	point := p.point(name, tags)
	point.times = append(point.times, d)
}

func (p pendingPoints) seal(at time.Time, tags map[string]string) *wire.Batch {
	b := &wire.Batch{ID: rand.Text(), Time: at, Tags: tags}
	for _, key := range slices.SortedFunc(maps.Keys(p), pointKey.compare) {
		if point := p[key]; point.times == nil {
			b.Counters = append(b.Counters, wire.Counter{Name: key.name, Tags: point.tags, Value: point.sum})
		} else {
			b.Histograms = append(b.Histograms, wire.Histogram{Name: key.name, Tags: point.tags, Buckets: timerBuckets(point.times)})
		}
	}
	return b
}

func timerBuckets(times []time.Duration) []wire.Bucket {
	slices.Sort(times)
	buckets := make([]wire.Bucket, 0, len(times))
	for _, d := range times {
		if gt, le := reporting.TimerBucket(d); len(buckets) == 0 || buckets[len(buckets)-1].LE != le {
			buckets = append(buckets, wire.Bucket{GT: new(gt), LE: le})
		}
		buckets[len(buckets)-1].Count++
	}
	return buckets
}
