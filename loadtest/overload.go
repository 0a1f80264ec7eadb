package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// What counts as bearing an overload.
const (
	leastShareTaken = 0.7 // of capacity
	promptAnswer    = time.Second
	overloadRise    = 10 // percent
)

type overloadCmd struct {
	Factor   float64       `default:"2" help:"How many times its capacity the reducer is offered."`
	Duration time.Duration `default:"90s" help:"How long the overload lasts. Capacity is measured first, for a third as long."`
	Format   string        `default:"json" enum:"json,protobuf" help:"Format of the batches, which are compressed with zstd: ${enum}."`
	Series   int           `default:"100000" help:"Output series, in multiples of 1000."`
	trialFlags
}

func (c *overloadCmd) Validate() error {
	if c.Factor <= 0 || c.Duration < time.Second || c.Series < 1 || c.Series%pointsPerRequest != 0 {
		return fmt.Errorf("--factor must be positive, --duration at least 1s, and --series a positive multiple of %d", pointsPerRequest)
	}
	return nil
}

// A stage is a stretch of the trial, with the requests that were due in it.
type stage struct {
	name   string
	length time.Duration
	period period
	answers
}

func (s *stage) perSecond(n int) float64 { return float64(n) / s.length.Seconds() }

type overloadResult struct {
	*overloadCmd
	capacity *stage
	stages   [3]*stage
	elapsed  time.Duration // from the overload's first request to its last answer
	settings string
}

func (c *overloadCmd) Run(ctx context.Context) error {
	r, err := c.measure(ctx)
	if err != nil {
		return err
	}
	return conclude(r.report(), r.claims())
}

func (c *overloadCmd) measure(ctx context.Context) (overloadResult, error) {
	r := overloadResult{overloadCmd: c}
	length := c.Duration / time.Duration(len(r.stages))
	r.capacity = &stage{name: fmt.Sprint(capacityConnections, " in flight"), length: length}
	for i := range r.stages {
		r.stages[i] = &stage{name: fmt.Sprintf("%g×, until %v", c.Factor, time.Duration(i+1)*length), length: length}
	}
	// With one core for the reducer, the generator can outrun it on a small machine.
	err := c.withServer(ctx, []string{"GOMAXPROCS=1"}, loneReducer, func(s *server) error {
		r.settings = s.settings
		f, err := newFlood(s.url, c.Series, c.Format)
		if err != nil {
			return err
		}
		defer f.client.CloseIdleConnections()
		if err := s.during(ctx, func(ctx context.Context) { f.saturate(ctx, r.capacity) }, r.capacity); err != nil {
			return err
		}
		if len(r.capacity.taken) == 0 || r.capacity.failure != nil {
			return fmt.Errorf("measure capacity: %w", cmp.Or(r.capacity.failure, errors.New("no batch was taken")))
		}
		rate := c.Factor * r.capacity.perSecond(len(r.capacity.taken))
		log.Printf("offering %.0f batches a second", rate)
		start := time.Now()
		if err := s.during(ctx, func(ctx context.Context) { f.offer(ctx, rate, r.stages[:]) }, r.stages[:]...); err != nil {
			return err
		}
		r.elapsed = time.Since(start)
		if err := s.settle(ctx, f.ledger); err != nil {
			fmt.Print(r.table()) // a request that had no answer may be the cause
			return errors.Join(err, r.overloaded().failure)
		}
		return nil
	})
	return r, err
}

// during takes the vitals of each stage in turn, while send runs.
func (s *server) during(ctx context.Context, send func(context.Context), stages ...*stage) error {
	end := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { send(ctx); return ctx.Err() })
	group.Go(func() (err error) {
		for _, stage := range stages {
			end = end.Add(stage.length)
			if stage.period, err = s.watch(ctx, end); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// overloaded joins the stages of the overload.
func (r overloadResult) overloaded() *stage {
	all := &stage{length: r.elapsed}
	for _, s := range r.stages {
		all.taken, all.refused = append(all.taken, s.taken...), append(all.refused, s.refused...)
		all.failed, all.failure = all.failed+s.failed, cmp.Or(all.failure, s.failure)
	}
	return all
}

func (r overloadResult) claims() []claim {
	all := r.overloaded()
	share := all.perSecond(len(all.taken)) / r.capacity.perSecond(len(r.capacity.taken))
	slowest := max(all.taken.percentile(99), all.refused.percentile(99))
	others := "0 others"
	if all.failed > 0 {
		others = fmt.Sprintf("%s others; the first: %v", comma(all.failed), all.failure)
	}
	return []claim{
		claimf(len(all.refused) > 0 && all.failed == 0, "the excess gets 429 or 503 with Retry-After, and the rest 200 (%s refusals, %s)", comma(len(all.refused)), others),
		claimf(slowest <= promptAnswer, "99%% of either answer come within %v (%s)", promptAnswer, millis(slowest)),
		claimf(share >= leastShareTaken, "the reducer goes on taking at least %.0f%% of its capacity (%.0f%%)", 100*leastShareTaken, 100*share),
		levelClaim("from the first third of the overload to the last, the mean RSS", rssOf, r.stages[0].period, r.stages[2].period, overloadRise),
	}
}

func (r overloadResult) table() string {
	var b strings.Builder
	b.WriteString("| Load | Offered a second | Taken | Refused | Failed | p99 of 200 | p99 of a refusal | CPU, of one core | Mean RSS | Peak RSS |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, s := range append([]*stage{r.capacity}, r.stages[:]...) {
		refusal := ""
		if len(s.refused) > 0 {
			refusal = millis(s.refused.percentile(99))
		}
		fmt.Fprintf(&b, "| %s | %.0f | %.0f | %.0f | %.0f | %s | %s | %.0f%% | %s | %s |\n", s.name,
			s.perSecond(len(s.taken)+len(s.refused)+s.failed), s.perSecond(len(s.taken)), s.perSecond(len(s.refused)), s.perSecond(s.failed),
			millis(s.taken.percentile(99)), refusal, s.period.cpuPercent(), mib(s.period.mean(rssOf)), mib(s.period.peak(rssOf)))
	}
	return b.String()
}

func (r overloadResult) report() string {
	return r.table() + fmt.Sprintf(`
- The first row is the capacity: each connection sends its next batch when it has an answer. In the others, batches leave on time whatever the answers, none is sent again, and a batch belongs to the row, and waits from the moment, in which it was due.
- A batch has its own id and %s points of %s series, as %s with zstd.
- The reducer (%s) runs its default rules. Every series' total in its events equalled what was acknowledged, so no refused batch was counted.
`, comma(pointsPerRequest), comma(r.Series), r.Format, r.settings)
}
