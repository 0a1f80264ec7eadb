package faults

import (
	"context"
	"maps"
	"time"
)

// The names of the checks.
const (
	ReporterSums   = "Acknowledged sums, against the containers' own"
	ReporterSets   = "Acknowledged sets, against the containers' own"
	TopicSums      = "Sums by series and window, in `hicam.metrics`"
	TopicSets      = "Sets by series and window, in `hicam.sets`"
	TopicDistincts = "Distinct counts by period, in `hicam.distinct`"
	APISums        = "Sums by series and window, from the query API"
	APIDistincts   = "Distinct counts by window and in all, from the query API"
	APIMoments     = "Answers during faults, against what was acknowledged before their `as_of`"
	APILosses      = "The same, outside the gaps that they name, during faults that destroy data"
)

// audit fills in the report, once nothing moves any more.
func (r *Report) audit(ctx context.Context, c *cluster, l *ledger) error {
	r.Points, r.batches, r.reporters, r.Retried, r.metrics = l.points.Load(), len(l.ids), l.reporters.Load(), l.retried.Load(), maps.Clone(c.totals)
	acknowledged := l.acknowledged
	whole := newBook().merge(acknowledged, allTime)
	r.Checks = []Check{compareFigures(ReporterSums, l.counted.sums, whole.sums), compareMembers(ReporterSets, l.counted.sets, whole.sets)}

	want := maps.Clone(acknowledged.sums)
	for at, n := range acknowledged.sums {
		if at.name == bytesMetric {
			want[cell{name: rollupMetric, app: at.app, op: at.op, window: at.window}] += n
		}
	}
	t, err := readTopics(ctx, c.kafkaAddr)
	if err != nil {
		return err
	}
	r.events, r.repeats, r.ruleSets = len(t.contents), t.repeats, len(t.ruleSets)
	r.Checks = append(r.Checks, compareFigures(TopicSums, want, t.sums), compareMembers(TopicSets, acknowledged.sets, t.sets))

	from, to := acknowledged.windows()
	r.windows = int((to-from)/window.Milliseconds()) - 2
	sums, err := c.askSums(ctx, from, to)
	if err != nil {
		return err
	}
	r.Checks = append(r.Checks, compareFigures(APISums, newBook().merge(book{sums: want}, withoutBuckets).sums, sums))
	wantCounts, counts, err := c.askDistinct(ctx, acknowledged, from, to)
	if err != nil {
		return err
	}
	published, err := checkPublished(ctx, c.kafkaAddr, acknowledged)
	r.Checks = append(r.Checks, compareFigures(APIDistincts, wantCounts, counts), published)
	return err
}

func withoutBuckets(c cell) cell {
	if c.name == latencyMetric {
		c.op = ""
	}
	return c
}

// checkPublished gives the totals time to arrive, since nothing says when they have.
func checkPublished(ctx context.Context, broker string, acknowledged book) (check Check, _ error) {
	want := map[cell]int64{}
	for _, period := range []string{"day", "week", "month", "quarter"} {
		ofAll := func(c cell) cell { return cell{name: c.name, op: period, window: periodStart(period, c.window)} }
		maps.Copy(want, acknowledged.distinctCounts(ofAll))
		maps.Copy(want, acknowledged.distinctCounts(func(c cell) cell {
			return cell{name: c.name, app: c.app, op: period, window: periodStart(period, c.window)}
		}))
	}
	for began := time.Now(); ; {
		got, err := readPublished(ctx, broker)
		if err != nil {
			return check, err
		}
		if check = compareFigures(TopicDistincts, want, got); check.Lost.Count == 0 || time.Since(began) > time.Minute {
			return check, nil
		}
		if err := sleep(ctx, flushInterval); err != nil {
			return check, err
		}
	}
}

func periodStart(period string, ms int64) int64 {
	t := time.UnixMilli(ms).UTC()
	year, month, day := t.Date()
	switch period {
	case "week":
		day -= int(t.Weekday()+6) % 7
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMilli()
}
