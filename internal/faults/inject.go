package faults

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const maxOverlap = 4

// injector carries out the plan. Faults begin in its order, each once no running one has a claim on
// the same thing.
type injector struct {
	*cluster
	platform *platform
	log      *slog.Logger

	mu      sync.Mutex
	running []*fault
	report  *Report
}

// fault is a step under way.
type fault struct {
	step
	claims []string
	// crowded says that another fault has been in the reporters' way at the same time.
	crowded bool
}

// run injects at least so many faults, and goes on until so many points are acknowledged.
func (in *injector) run(ctx context.Context, kinds []kind, least int, points int64) error {
	var faults sync.WaitGroup
	defer faults.Wait()
	count := 0
	for s := range plan(in.Seed, kinds, in.seated()) {
		if count >= least && in.platform.ledger.points.Load() >= points {
			break
		}
		if count++; count == 1 {
			if err := in.awaitTraffic(ctx); err != nil {
				return err
			}
		}
		f := &fault{step: s, claims: s.claims(s)}
		err := sleep(ctx, s.gap)
		if err == nil {
			err = until(ctx, "earlier faults to end", func() bool { return in.begin(f) })
		}
		if err == nil && time.Since(in.platform.ledger.lastEntry()) > patience {
			err = fmt.Errorf("no batch was acknowledged for %v", patience)
		}
		if err != nil {
			in.abort(err)
			return err
		}
		in.log.Info(fmt.Sprintf("fault %d: %v", count, s), "points", in.platform.ledger.points.Load())
		faults.Go(func() {
			defer in.end(f)
			if err := s.inject(in, ctx, f); err != nil {
				in.abort(fmt.Errorf("%v: %w", s, err))
			}
		})
	}
	faults.Wait()
	return in.awaitTraffic(ctx)
}

// awaitTraffic lets the reducers flush without faults, so that the first and last rules have an output.
func (in *injector) awaitTraffic(ctx context.Context) error {
	enough := in.platform.ledger.points.Load() + int64(in.Rate)*int64(2*flushInterval/time.Second)
	if err := until(ctx, "batches to be acknowledged", func() bool { return in.platform.ledger.points.Load() >= enough }); err != nil {
		return err
	}
	return ctx.Err()
}

func (in *injector) begin(f *fault) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	clashes := func(other *fault) bool {
		return slices.ContainsFunc(f.claims, func(claim string) bool { return slices.Contains(other.claims, claim) })
	}
	if len(in.running) >= maxOverlap || slices.ContainsFunc(in.running, clashes) {
		return false
	}
	for _, other := range in.running {
		f.crowded, other.crowded = f.crowded || other.hinders, other.crowded || f.hinders
	}
	if len(in.running) > 0 {
		in.report.overlapping++
	}
	in.running = append(in.running, f)
	in.report.Faults[f.name]++
	return true
}

func (in *injector) end(f *fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.running = slices.DeleteFunc(in.running, func(other *fault) bool { return other == f })
}

func (in *injector) noteFailover(f *fault, took [waysToDiscover]time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.report.failovers = append(in.report.failovers, failover{took: took, silent: f.silent, alone: !f.crowded})
	in.log.Info("failed over", "seat", f.seat, "took", slices.Max(took[:]).Round(time.Millisecond), "alone", !f.crowded)
}
