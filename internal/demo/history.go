package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/wire"
)

// historyDays is enough for a whole quarter.
const historyDays = 95

// The further back, the more time one batch stands for. Each step divides the
// next, and is no coarser than a chart that reaches so far.
var resolutions = []struct{ back, step time.Duration }{
	{16 * time.Minute, window},
	{65 * time.Minute, time.Minute},
	{7 * time.Hour, 5 * time.Minute},
	{25 * time.Hour, 15 * time.Minute},
	{8 * day, time.Hour},
	{35 * day, 6 * time.Hour},
	{historyDays * day, day},
}

// backfill posts the past, newest first. A reporter cannot, as it knows only the present.
func (s *simulation) backfill(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4) // these share an fsync
	for from, to := range s.stretches() {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error { return s.post(ctx, s.pastBatch(from, to)) })
	}
	return group.Wait()
}

// stretches yields the past without gap or overlap. None spans midnight.
func (s *simulation) stretches() iter.Seq2[time.Time, time.Time] {
	return func(yield func(from, to time.Time) bool) {
		to := s.start
		for _, r := range resolutions {
			for s.start.Sub(to) < r.back {
				from := to.Add(-1).Truncate(r.step)
				if !yield(from, to) {
					return
				}
				to = from
			}
		}
	}
}

func (s *simulation) pastBatch(from, to time.Time) *wire.Batch {
	at := from.Add(to.Sub(from) / 2)
	batch := &wire.Batch{ID: "history-" + from.Format(time.RFC3339), Time: at, Tags: map[string]string{"simulated": "true"}}
	for i := range jobs {
		j := &jobs[i]
		before, _ := j.busy(from.Sub(s.start))
		if after, run := j.busy(to.Sub(s.start)); after > before {
			// One container stands for all, which keeps the history small.
			j.work(pastContainer{batch, s.containerTags(j, run, rand.N(j.containers))}, at, (after - before).Seconds())
		}
	}
	// A day's users ride with its last stretch before the hour that "online" looks at.
	switch hourAgo := s.start.Add(-time.Hour); {
	case to.After(hourAgo):
		if from.Second() == 0 {
			addUsers(batch, s.visitors(at, min(time.Minute, s.start.Sub(from))))
		}
	case to.Equal(to.Truncate(day)) || to.Equal(hourAgo.Truncate(time.Minute)):
		addUsers(batch, s.regulars(to.Add(-1)))
	}
	return batch
}

func addUsers(batch *wire.Batch, users iter.Seq[user]) {
	members := map[userSlice][]string{}
	for u := range users {
		members[u.slice()] = append(members[u.slice()], u.id())
	}
	for slice, ids := range members {
		batch.Sets = append(batch.Sets, wire.Set{Name: activeUsers, Tags: slice.tags(), Members: ids})
	}
}

func (s *simulation) post(ctx context.Context, batch *wire.Batch) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+wire.BatchesPath, bytes.NewReader(batch.AppendProto(nil)))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", wire.ContentTypeProto)
	res, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }() // only read
	reply, err := io.ReadAll(res.Body)
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("the server refused the simulated history: %s: %s", res.Status, bytes.TrimSpace(reply))
	}
	return err
}

// pastContainer records into a batch that it shares with others.
type pastContainer struct {
	batch *wire.Batch
	tags  map[string]string
}

func (c pastContainer) with(tags map[string]string) map[string]string {
	all := maps.Clone(c.tags)
	maps.Copy(all, tags)
	return all
}

func (c pastContainer) Add(name string, tags map[string]string, delta int64) {
	if delta != 0 {
		c.batch.Counters = append(c.batch.Counters, wire.Counter{Name: name, Tags: c.with(tags), Value: delta})
	}
}

func (c pastContainer) ReportGauge(name string, tags map[string]string, value float64) {
	c.batch.Gauges = append(c.batch.Gauges, wire.Gauge{Name: name, Tags: c.with(tags), Value: value})
}

// timeCalls draws one time from each of a few bands of the distribution, and
// counts it for the whole band, in the buckets that a reporter would use.
func (c pastContainer) timeCalls(name string, tags map[string]string, median time.Duration, n int64) {
	h := wire.Histogram{Name: name, Tags: c.with(tags)}
	below, counted, shift := 0.0, int64(0), rand.Float64()
	for _, upTo := range []float64{0.4, 0.8, 0.97, 1} {
		deviations := math.Sqrt2 * math.Erfinv(2*(below+(upTo-below)*(0.05+0.9*rand.Float64()))-1)
		i := math.Ceil(16 * math.Log2(median.Seconds()*math.Exp(latencySpread*deviations)))
		if count := min(n, int64(upTo*float64(n)+shift)) - counted; count > 0 {
			h.Buckets = append(h.Buckets, wire.Bucket{GT: new(math.Exp2((i - 1) / 16)), LE: math.Exp2(i / 16), Count: count})
			counted += count
		}
		below = upTo
	}
	c.batch.Histograms = append(c.batch.Histograms, h)
}
