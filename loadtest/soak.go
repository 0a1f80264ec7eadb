package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// A soak has six periods. The first three are for caches to fill.
const soakPeriods, settledPeriod = 6, 3

type soakCmd struct {
	Duration time.Duration `default:"30m" help:"How long to send. Batch ids are remembered for a tenth of it."`
	Rate     int           `default:"300" help:"Batches a second. Every second one starts an app."`
	Rise     float64       `default:"5" help:"By how many percent memory may rise from the fourth period to the sixth."`
	trialFlags
}

func (c *soakCmd) Validate() error {
	if c.Rate < 1 || c.Duration < time.Second {
		return errors.New("--rate must be at least 1, and --duration at least 1s")
	}
	return nil
}

type soakResult struct {
	length   time.Duration // of a period
	periods  []period
	batches  int
	settings string
}

func (c *soakCmd) Run(ctx context.Context) error {
	r, err := c.measure(ctx)
	if err != nil {
		return err
	}
	return conclude(r.report(), r.claims(c.Rise))
}

func (c *soakCmd) measure(ctx context.Context) (r soakResult, _ error) {
	r.length, r.batches = c.Duration/soakPeriods, int(c.Duration.Seconds()*float64(c.Rate))
	// Caches grow until they fill their budget. They fill the least one within about 200,000 batches.
	args := []string{"--remember-ids=" + (c.Duration / 10).String(), "--query-memory=384MiB"}
	err := c.withServer(ctx, nil, args, func(s *server) error {
		r.settings = s.settings
		load, start := newChurn(), time.Now()
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() error { return load.send(groupCtx, s, r.batches, c.Rate) })
		group.Go(func() error { return s.keepAsking(groupCtx, start.Add(c.Duration)) })
		group.Go(func() error {
			for n := 1; n <= soakPeriods; n++ {
				p, err := s.watch(groupCtx, start.Add(time.Duration(n)*r.length))
				if err != nil {
					return err
				}
				r.periods = append(r.periods, p)
				log.Printf("period %d of %d: RSS %s, heap %s, CPU %.0f%%", n, soakPeriods, mib(p.mean(rssOf)), mib(p.mean(heapOf)), p.cpuPercent())
			}
			return nil
		})
		if err := group.Wait(); err != nil {
			return err
		}
		// Else the last periods would have had less to bear than the table says.
		if late := time.Since(start) - c.Duration; late > max(r.length/10, askEvery) {
			return fmt.Errorf("the last batch was taken %v late; lower --rate", late.Round(time.Second))
		}
		return load.check(ctx, s, start)
	})
	return r, err
}

const askEvery = 15 * time.Second

// keepAsking does what an open dashboard does, so that questions have their share of the memory.
func (s *server) keepAsking(ctx context.Context, end time.Time) error {
	for time.Until(end) > askEvery {
		if err := sleep(ctx, askEvery); err != nil {
			return err
		}
		for _, by := range []string{"app", "dataset"} {
			if _, err := get(ctx, s.url+"/v1/sum?name=fs.bytes&from=-1m&top=10&by="+by); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r soakResult) claims(rise float64) []claim {
	earlier, later := r.periods[settledPeriod], r.periods[soakPeriods-1]
	const when = "from the fourth period to the sixth, the mean "
	return []claim{
		levelClaim(when+"RSS", rssOf, earlier, later, rise),
		levelClaim(when+"Go heap", heapOf, earlier, later, rise),
		levelClaim(when+"number of remembered ids", batchIDsOf, earlier, later, rise),
	}
}

func (r soakResult) report() string {
	var b strings.Builder
	b.WriteString("| Until | Apps so far | Paths so far | Mean RSS | Peak RSS | Mean Go heap | Remembered ids | CPU, of one core |\n|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	for i, p := range r.periods {
		batches := r.batches * (i + 1) / soakPeriods
		fmt.Fprintf(&b, "| %v | %s | %s | %s | %s | %s | %s | %.0f%% |\n", time.Duration(i+1)*r.length, comma(batches/churnContainers), comma(batches*churnPaths),
			mib(p.mean(rssOf)), mib(p.peak(rssOf)), mib(p.mean(heapOf)), comma(int(p.mean(batchIDsOf))), p.cpuPercent())
	}
	fmt.Fprintf(&b, "\n- One process is reducer and query role (%s). Every %v it is asked for the top apps and datasets.\n", r.settings, askEvery)
	fmt.Fprintf(&b, "- Each of the %s batches has a new id, host and container, bytes and calls on %d new paths, a gauge and a histogram.\n", comma(r.batches), churnPaths)
	fmt.Fprintf(&b, "- The query API's totals equalled what was acknowledged: every user's, and every path's for one app in %s.\n", comma(churnSample))
	return b.String()
}
