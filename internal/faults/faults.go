// Package faults proves that a cluster counts once. It runs three reducers, a query process, three
// Kafka brokers, ZooKeeper and reporters that come and go, breaks them by a seeded schedule, and
// compares what comes out with a ledger of what the reporters were told had been taken.
//
// The first act has the faults that must lose nothing, and ends with an audit of every figure. The
// second has those that destroy data. All through both, answers are sampled: each must have all that
// was acknowledged before its as_of, or name a gap there.
//
// Every connection but the audit's passes a proxy of this package. It needs Linux, where all of
// 127.0.0.0/8 is loopback.
package faults

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/services"
)

// These are far shorter than the defaults, so that minutes hold hundreds of windows and flushes.
const (
	window        = 2 * time.Second
	flushInterval = time.Second
	drainQuiet    = 5 * time.Second
	holdLimit     = time.Minute // longer than any fault keeps a home away
)

// patience bounds each wait for something that must happen. Only a failing run reaches it.
const patience = 3 * time.Minute

// Trial is the command's flags.
type Trial struct {
	Seed           uint64        `default:"1" help:"Decides the faults, their order, victims and lengths."`
	Faults         int           `default:"200" help:"Inject at least this many. They begin with one of each kind."`
	Points         int64         `default:"100000000" help:"Go on with faults until this many points are acknowledged."`
	Rate           int           `default:"150000" help:"Points a second."`
	Only           []string      `placeholder:"KIND" help:"Inject only these kinds of fault, named as in the report."`
	SessionTimeout time.Duration `default:"10s" help:"Of the servers' ZooKeeper sessions."`
	ForgetIDs      bool          `name:"forget-ids" help:"Switch off the reducers' memory of batch ids, to see the ledger fail."`
	Hicam          string        `type:"existingfile" placeholder:"PATH" help:"The hicam binary, built with -tags clockshift. Default: built from this checkout."`
	Dir            string        `type:"existingdir" placeholder:"DIR" help:"Where data and logs go; they are kept if the run fails. Default: the temporary directory."`
}

// Validate refuses flags that could give no run.
func (t *Trial) Validate() error {
	if t.Faults < 1 || t.Points < 0 || t.Rate < minRate || t.SessionTimeout < time.Second {
		return fmt.Errorf("--faults must be at least 1, --points 0, --rate %d and --session-timeout 1s", minRate)
	}
	for _, name := range t.Only {
		if !slices.Contains(Kinds(), name) {
			return fmt.Errorf("--only: there is no fault %q; choose from %s", name, strings.Join(Kinds(), ", "))
		}
	}
	if slices.Contains(t.Only, addReducer) != slices.Contains(t.Only, drainReducer) {
		return fmt.Errorf("--only: %s and %s take turns, so give both or neither", addReducer, drainReducer)
	}
	return nil
}

// Run prints a report, and fails unless it is clean.
func (t *Trial) Run(ctx context.Context) error {
	dir, err := os.MkdirTemp(t.Dir, "hicam-faults-")
	if err != nil {
		return err
	}
	report, err := t.Conduct(ctx, dir, slog.Default())
	if err == nil {
		fmt.Print(report)
		err = report.Err()
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nthe logs and data are kept in %s", err, dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// Conduct runs the trial in dir. Its error says why there is no report; see [Report.Err] for what
// the report holds against the cluster. No process is left when it returns.
func (t *Trial) Conduct(ctx context.Context, dir string, log *slog.Logger) (_ *Report, err error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		abort(nil)
	}()
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	c := &cluster{Trial: *t, dir: dir, abort: abort}
	if c.Hicam == "" {
		log.Info("building hicam")
		c.Hicam = filepath.Join(dir, "hicam")
		build := exec.CommandContext(ctx, "go", "build", "-tags", "clockshift", "-o", c.Hicam, "./cmd/hicam")
		build.Dir = services.Checkout()
		if out, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("build hicam: %w\n%s", err, out)
		}
	}
	log.Info("starting the cluster")
	defer c.close()
	if err := c.start(ctx); err != nil {
		return nil, err
	}

	p, err := newPlatform(c)
	if err != nil {
		return nil, err
	}
	defer p.abandon()
	report := &Report{trial: *t, Faults: map[string]int{}, verdicts: map[string]int{}}
	in := &injector{cluster: c, platform: p, log: log, report: report}
	if lossless := chosen(kinds, t.Only); len(lossless) > 0 {
		samples, err := in.act(ctx, lossless, t.Faults, t.Points)
		if err != nil {
			return nil, err
		}
		log.Info("auditing")
		if err := report.audit(ctx, c, p.ledger); err != nil {
			return nil, err
		}
		report.judge(APIMoments, samples, p.ledger)
	}
	if lossy := chosen(lossyKinds, t.Only); len(lossy) > 0 {
		samples, err := in.act(ctx, lossy, max(len(lossy), t.Faults/20), 0)
		if err != nil {
			return nil, err
		}
		report.judge(APILosses, samples, p.ledger)
		report.namedLosses = len(samples[len(samples)-2].Gaps) + len(samples[len(samples)-1].Gaps)
	}
	return report, nil
}

// act injects faults into running traffic, and waits until all is calm again. It returns the answers
// that it saw meanwhile. The last two are the final ones.
func (in *injector) act(ctx context.Context, kinds []kind, least int, points int64) ([]sample, error) {
	began := time.Now()
	in.platform.start()
	stopSampling := in.startSampling(ctx, began)
	defer stopSampling()
	if err := in.run(ctx, kinds, least, points); err != nil {
		return nil, err
	}
	in.log.Info("waiting for the reporters to close, and the reducers to deliver")
	if err := in.platform.finish(ctx); err != nil {
		return nil, err
	}
	in.report.elapsed += time.Since(began)
	if err := errors.Join(in.settle(ctx), in.awaitCaughtUp(ctx)); err != nil {
		return nil, err
	}
	samples := stopSampling()
	final, err := in.sample(ctx, began, began)
	return append(samples, final...), in.query.explain(err)
}

// await tries until there is no error.
func await(ctx context.Context, what string, try func() error) error {
	began := time.Now()
	for {
		err := try()
		if err == nil {
			return nil
		}
		if time.Since(began) > patience {
			return fmt.Errorf("waited %v for %s: %w", patience, what, err)
		}
		if err := sleep(ctx, min(10*time.Millisecond+time.Since(began)/50, 250*time.Millisecond)); err != nil {
			return err
		}
	}
}

var errNotYet = errors.New("it did not happen")

func until(ctx context.Context, what string, cond func() bool) error {
	return await(ctx, what, func() error {
		if cond() {
			return nil
		}
		return errNotYet
	})
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
