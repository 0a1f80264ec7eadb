package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/services"
)

const flushInterval = 10 * time.Second

type ingestCmd struct {
	Hicam        string   `type:"existingfile" placeholder:"PATH" help:"The hicam binary. Default: built from this checkout."`
	Vmagent      string   `type:"existingfile" placeholder:"PATH" help:"The vmagent binary to compare with."`
	Series       []int    `default:"100000,1000000" help:"Numbers of output series, in multiples of 1000."`
	Formats      []string `default:"protobuf,protobuf-zstd,json" enum:"protobuf,protobuf-zstd,json,none" help:"How batches go to HiCam: protobuf, protobuf-zstd (as the Go reporter sends them), json, or none to run vmagent alone."`
	Points       int      `default:"50000000" help:"Points in each run, in multiples of 1000."`
	Rate         int      `help:"Points a second, for every server alike. Default: as fast as each takes them."`
	Runs         int      `default:"1" help:"Rounds, in each of which every server runs once. Each row shows the run with the median CPU time."`
	Connections  int      `default:"16" help:"Requests in flight."`
	DefaultRules bool     `help:"Run HiCam with its default rules, which also sum by host, instead of vmagent's one rule."`
	Zones        bool     `help:"Configure zones for HiCam, so that it derives each point's link too."`
	Profile      string   `type:"path" placeholder:"DIR" help:"Write HiCam's CPU profiles here, several for each run; give them to go tool pprof together."`
	Dir          string   `type:"existingdir" placeholder:"DIR" help:"Where the servers keep their data. Default: the temporary directory."`
	HicamArg     []string `sep:"none" placeholder:"FLAG" help:"A further flag for hicam serve."`
	HicamEnv     []string `sep:"none" placeholder:"KEY=VALUE" help:"A variable for HiCam."`
	VmagentArg   []string `sep:"none" placeholder:"FLAG" help:"A further flag for vmagent."`
	VmagentEnv   []string `sep:"none" default:"GOGC=200" help:"A variable for vmagent."`
}

// result is one server's run at one size.
type result struct {
	server, format string
	series, points int
	events         int // in its output
	elapsed        time.Duration
	usage
}

func (c *ingestCmd) Validate() error {
	for _, n := range append([]int{c.Points}, c.Series...) {
		if n <= 0 || n%pointsPerRequest != 0 {
			return fmt.Errorf("--series and --points must be positive multiples of %d, unlike %d", pointsPerRequest, n)
		}
		if n > c.Points {
			return fmt.Errorf("--points=%d is too few to touch %d series", c.Points, n)
		}
	}
	if c.Rate < 0 || c.Connections < 1 || c.Runs < 1 {
		return errors.New("--rate cannot be negative, and --connections and --runs must be at least 1")
	}
	c.Series = slices.Compact(slices.Sorted(slices.Values(c.Series)))
	c.Formats = slices.DeleteFunc(c.Formats, func(f string) bool { return f == "none" })
	if len(c.Series) == 0 || len(c.Formats) == 0 && c.Vmagent == "" {
		return errors.New("there is nothing to run")
	}
	return nil
}

func (c *ingestCmd) Run(ctx context.Context) error {
	dir, err := os.MkdirTemp(c.Dir, "hicam-loadtest-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var broker *services.Service
	if len(c.Formats) > 0 {
		if c.Hicam, err = buildHicam(ctx, c.Hicam, dir); err != nil {
			return err
		}
		log.Print("starting Kafka")
		if broker, err = services.StartKafka(ctx, filepath.Join(dir, "kafka")); err != nil {
			return err
		}
		defer broker.Stop()
	}

	var results []result
	measure := func(name string, run func(name, dir string) (result, error)) error {
		log.Printf("running %s", name)
		runDir, err := os.MkdirTemp(dir, name)
		if err != nil {
			return err
		}
		r, err := run(name, runDir)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		log.Printf("%s: every total is exact; sent in %.1f s, with %.2f s of CPU", name, r.elapsed.Seconds(), r.cpu.Seconds())
		results = append(results, r)
		return os.RemoveAll(runDir)
	}
	for _, series := range c.Series {
		w := newWorkload(series, c.Points)
		// The servers take turns, so that a slow spell of the machine falls on all alike.
		for round := 1; round <= c.Runs; round++ {
			for _, format := range c.Formats {
				err = errors.Join(err, measure(fmt.Sprintf("hicam-%s-%d-%d", format, series, round), func(name, dir string) (result, error) {
					return c.runHicam(ctx, w, format, broker.Addr, name, dir)
				}))
			}
			if c.Vmagent != "" {
				err = errors.Join(err, measure(fmt.Sprintf("vmagent-%d-%d", series, round), func(_, dir string) (result, error) {
					return c.runVmagent(ctx, w, dir)
				}))
			}
		}
	}
	// A run that failed has no row, and does not cost the others theirs.
	if len(results) > 0 {
		fmt.Print(table(medians(results)), "\n", c.conditions())
	}
	return err
}
