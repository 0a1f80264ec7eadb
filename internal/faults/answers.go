package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// answer is what the audit reads of any reply of the query API.
type answer struct {
	Completeness string
	AsOf         time.Time `json:"as_of"`
	Gaps         []gap
	Warnings     []string
	Rows         []row
}

type gap struct {
	From, To time.Time
	Detail   string
}

// isLoss is false for the gap of batches in doubt, which may well have counted once.
func (g gap) isLoss() bool {
	return slices.ContainsFunc(strings.Split(g.Detail, "; "), func(cause string) bool {
		return !strings.HasSuffix(cause, "held for too long may have counted twice") && cause != "and more"
	})
}

type row struct {
	Tags         tags
	Time         time.Time
	Value, Count int64
}

// awaitCaughtUp waits until the query process says that its answers have all that was acknowledged
// by now. The audit then asks once, so that this claim is checked too.
func (c *cluster) awaitCaughtUp(ctx context.Context) error {
	now := time.Now()
	return c.query.explain(await(ctx, "the query process to catch up", func() error {
		var status struct {
			Feeds []struct {
				Name       string
				AsOf       time.Time `json:"as_of"`
				CatchingUp bool      `json:"catching_up"`
				Stalled    bool
			}
		}
		if err := c.query.ask(ctx, "/v1/status", &status); err != nil {
			return err
		}
		for _, feed := range status.Feeds {
			if feed.AsOf.Before(now) || feed.CatchingUp || feed.Stalled {
				return fmt.Errorf("its %s are as of %v", feed.Name, feed.AsOf)
			}
		}
		return nil
	}))
}

// collect adds the rows of an answer to figures, in cells like the given one.
func (c *cluster) collect(ctx context.Context, figures map[cell]int64, like cell, question string) error {
	var a answer
	if err := c.query.ask(ctx, question, &a); errors.Is(err, errNotFound) {
		return nil // it has no such metric; if it should, the comparison shows it
	} else if err != nil {
		return c.query.explain(err)
	}
	onlyInDoubt := len(a.Gaps) > 0 && !slices.ContainsFunc(a.Gaps, gap.isLoss) // the comparison shows how they counted
	if a.Completeness != "complete" && !onlyInDoubt {
		return fmt.Errorf("%s: the answer is %s: %v", question, a.Completeness, a.Warnings)
	}
	for _, row := range a.Rows {
		at := cell{like.name, row.Tags.App, row.Tags.Dataset, row.Tags.Op, like.window}
		if !row.Time.IsZero() {
			at.window = row.Time.UnixMilli()
		}
		figures[at] += row.Value + row.Count // a route has one or the other
	}
	return nil
}

func span(fromMS, toMS int64) string {
	format := func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }
	return "&from=" + format(fromMS) + "&to=" + format(toMS)
}

// askSums returns every series in every window of a range. Of a histogram, the API gives the count.
func (c *cluster) askSums(ctx context.Context, from, to int64) (map[cell]int64, error) {
	sums, step := map[cell]int64{}, "&step="+window.String()
	const atOnce = 100 // windows
	for start := from; start < to; start += atOnce * window.Milliseconds() {
		question := "/v1/sum?by=app,dataset,op&name=" + bytesMetric + step + span(start, start+atOnce*window.Milliseconds())
		if err := c.collect(ctx, sums, cell{name: bytesMetric}, question); err != nil {
			return nil, err
		}
	}
	for ruleSet := range c.ruleSets {
		if err := c.collect(ctx, sums, cell{name: rollupMetric}, "/v1/sum?by=app,op&name="+rollupName(ruleSet)+step+span(from, to)); err != nil {
			return nil, err
		}
	}
	return sums, c.collect(ctx, sums, cell{name: latencyMetric}, "/v1/quantiles?by=app&name="+latencyMetric+step+span(from, to))
}

// askDistinct returns counts by the API, and by the ledger: of each app and of all, in the run's
// days and in each window that the API still tells apart.
func (c *cluster) askDistinct(ctx context.Context, acknowledged book, from, to int64) (want, got map[cell]int64, _ error) {
	const day = int64(24 * time.Hour / time.Millisecond)
	want, got = acknowledged.distinctCounts(asItIs), map[cell]int64{}
	oldest := time.Now().Add(-45 * time.Minute).UnixMilli()
	maps.DeleteFunc(want, func(c cell, _ int64) bool { return c.window < oldest || c.window%day == 0 })
	maps.Copy(want, acknowledged.distinctCounts(allTime))
	maps.Copy(want, acknowledged.distinctCounts(func(c cell) cell { return cell{name: c.name} }))

	for _, name := range []string{usersSet, blocksSet} {
		question, days := "/v1/distinct?name="+name, span(from-from%day, to-to%day+day)
		err := errors.Join(c.collect(ctx, got, cell{name: name}, question+days), c.collect(ctx, got, cell{name: name}, question+"&by=app"+days))
		for start := from; start < to && err == nil; start += window.Milliseconds() {
			if start >= oldest && start%day != 0 {
				err = c.collect(ctx, got, cell{name: name, window: start}, question+"&by=app"+span(start, start+window.Milliseconds()))
			}
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return want, got, nil
}

// windows returns the range that the ledger covers, and a window more at each end.
func (b book) windows() (from, to int64) {
	starts := map[int64]bool{}
	for c := range b.sums {
		starts[c.window] = true
	}
	sorted := slices.Sorted(maps.Keys(starts))
	return sorted[0] - window.Milliseconds(), sorted[len(sorted)-1] + 2*window.Milliseconds()
}
