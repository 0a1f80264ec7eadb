package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

type crowdCmd struct {
	Reporters int           `default:"10000" help:"Reporters, each with its own connection."`
	Interval  time.Duration `default:"10s" help:"Time between a reporter's reports."`
	Duration  time.Duration `default:"60s" help:"How long to measure, once all have started."`
	Points    int           `default:"20" help:"Points in a report. On a small machine, many more take the reducer's CPU for the reporters."`
	P99       time.Duration `name:"p99" default:"250ms" help:"The longest time to acknowledgement that passes, at the 99th percentile."`
	trialFlags
}

func (c *crowdCmd) Validate() error {
	if c.Reporters < 1 || c.Interval < 10*time.Millisecond || c.Duration < c.Interval {
		return errors.New("--reporters must be at least 1, --interval at least 10ms, and --duration at least --interval")
	}
	if c.Points < turnsPerReport || c.Points > pointsPerRequest {
		return fmt.Errorf("--points must be from %d to %d", turnsPerReport, pointsPerRequest)
	}
	// Go has raised the soft limit to the hard one. The server keeps 512 files for itself.
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err == nil && uint64(c.Reporters)+600 > files.Cur {
		return fmt.Errorf("%d reporters need a limit of %d open files, and it is %d; raise ulimit -Hn", c.Reporters, c.Reporters+600, files.Cur)
	}
	return nil
}

type crowdResult struct {
	*crowdCmd
	apps        []int // their sizes
	acks        waits // of the batches first sent in the period
	failures    int   // of attempts, from start to end
	period      period
	ownCPU      time.Duration // the reporters', in the period
	connections int
	settings    string
}

func (c *crowdCmd) Run(ctx context.Context) error {
	// Collecting the garbage of 10,000 reporters holds them all up for a second, which
	// does not happen to processes of their own. So it waits for half the free memory.
	free, err := procBytes("/proc/meminfo", "MemAvailable")
	if err != nil {
		return err
	}
	debug.SetMemoryLimit(free / 2)
	debug.SetGCPercent(-1)
	r, err := c.measure(ctx)
	if err != nil {
		return err
	}
	return conclude(r.report(), r.claims())
}

func (c *crowdCmd) measure(ctx context.Context) (crowdResult, error) {
	r := crowdResult{crowdCmd: c, apps: appSizes(c.Reporters)}
	err := c.withServer(ctx, nil, loneReducer, func(s *server) error {
		r.settings = s.settings
		people := newCrowd(r.apps, s.url, c.Interval, c.Points)
		log.Printf("starting %s reporters in %s apps", comma(c.Reporters), comma(len(r.apps)))
		err := people.arrive(ctx)
		runtime.GC()
		from := time.Now().Add(c.Interval)
		to := from.Add(c.Duration)
		if err == nil {
			log.Printf("measuring for %v, after an interval to settle", c.Duration)
			err = r.observe(ctx, s, people, from, to)
		}
		if err = errors.Join(err, people.leave()); err != nil {
			return err
		}
		r.acks, r.failures = people.acknowledgements(from, to)
		return s.settle(ctx, people.ledger)
	})
	return r, err
}

// observe keeps the crowd at work, and takes the server's figures between two times.
func (r *crowdResult) observe(ctx context.Context, s *server, people *crowd, from, to time.Time) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return people.work(ctx, to) })
	group.Go(func() (err error) {
		if err := sleep(ctx, time.Until(from)); err != nil {
			return err
		}
		if _, err := s.vitals(ctx); err != nil {
			return err
		}
		// Counted twice, since a reporter whose attempt timed out has none for a moment.
		const others = 2 // the listener, and the connection that vitals asks over
		atStart, before := s.sockets(), ownCPU()
		r.period, err = s.watch(ctx, to)
		r.ownCPU = ownCPU() - before
		r.connections = max(atStart, s.sockets()) - others
		return err
	})
	return group.Wait()
}

func ownCPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // only bad arguments make it fail
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func (p *process) sockets() (n int) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.cmd.Process.Pid))
	for _, file := range files {
		if link, _ := os.Readlink(file); strings.HasPrefix(link, "socket:") {
			n++
		}
	}
	return n
}

func (r crowdResult) claims() []claim {
	due, p99 := r.Reporters*int(r.Duration/r.Interval), r.acks.percentile(99)
	return []claim{
		claimf(r.connections >= r.Reporters, "all %s reporters are connected at once (%s connections)", comma(r.Reporters), comma(r.connections)),
		// A quick answer means little if the generator has fallen behind.
		claimf(len(r.acks) >= due*95/100, "they send at least 95%% of the %s reports that are due (%s batches)", comma(due), comma(len(r.acks))),
		claimf(r.failures == 0, "no attempt fails or is refused (%s)", comma(r.failures)),
		claimf(p99 <= r.P99, "99%% of batches are acknowledged within %v (%s)", r.P99, millis(p99)),
	}
}

func (r crowdResult) report() string {
	var b strings.Builder
	b.WriteString("| Reporters | Connections | Batches a second | p50 | p99 | Worst | Reducer's CPU, of one core | Mean RSS | Peak RSS |\n|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	fmt.Fprintf(&b, "| %s | %s | %.0f | %s | %s | %s | %.0f%% | %s | %s |\n\n", comma(r.Reporters), comma(r.connections), float64(len(r.acks))/r.Duration.Seconds(),
		millis(r.acks.percentile(50)), millis(r.acks.percentile(99)), millis(r.acks.percentile(100)),
		r.period.cpuPercent(), mib(r.period.mean(rssOf)), mib(r.period.peak(rssOf)))
	sizes := slices.Sorted(slices.Values(r.apps))
	fmt.Fprintf(&b, "- The reporters form %s apps, with a median of %d containers and at most %s. An app's containers report together, every %v, about %d points each.\n",
		comma(len(sizes)), sizes[len(sizes)/2], comma(sizes[len(sizes)-1]), r.Interval, r.Points)
	fmt.Fprintf(&b, "- A time runs from a batch's first attempt until its reporter has the acknowledgement, which follows the fsync. They were taken for %v.\n", r.Duration)
	fmt.Fprintf(&b, "- The reporters share one process, which took %.0f%% of a core and puts off collecting its garbage; its own delays are in the times.\n", 100*r.ownCPU.Seconds()/r.Duration.Seconds())
	fmt.Fprintf(&b, "- The reducer (%s) runs its default rules. Every series' total in its events equalled what was recorded and acknowledged.\n", r.settings)
	return b.String()
}
