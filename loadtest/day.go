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

type dayCmd struct {
	Parts []string      `default:"slice,sharing" enum:"slice,sharing,live" help:"What to run: a slice of the platform; apps of 50 containers sharing their paths; or those same apps live, in real time with real reporters."`
	Speed int           `default:"3" help:"How many times as fast as the platform's time a replay runs."`
	Span  time.Duration `default:"8m" help:"How much of the platform's time the slice covers."`
	OneIn int           `default:"20" help:"The slice has one in so many of the platform's apps."`
	Apps  int           `default:"25" help:"The number of apps that share their paths."`
	Life  time.Duration `default:"3m" help:"How long each of those lives. The default is the platform's median."`
	trialFlags
}

func (c *dayCmd) Validate() error {
	switch {
	case c.Speed < 1 || c.Speed > 1000 || c.OneIn < 1 || c.Apps < 1 || c.Apps > 1000:
		return errors.New("--speed and --apps must be from 1 to 1000, and --one-in at least 1")
	case min(c.Span, c.Life) < defaultInterval || max(c.Span, c.Life) > longestLife:
		return fmt.Errorf("--span and --life must be from %v to %v", defaultInterval, longestLife)
	}
	return nil
}

func (c *dayCmd) Run(ctx context.Context) error {
	dir, err := os.MkdirTemp(c.Dir, "hicam-loadtest-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if c.Hicam, err = buildHicam(ctx, c.Hicam, dir); err != nil {
		return err
	}
	log.Print("starting Kafka")
	rig := dayRig{trialFlags: c.trialFlags, kafkaDir: filepath.Join(dir, "kafka")}
	broker, err := services.StartKafka(ctx, rig.kafkaDir)
	if err != nil {
		return err
	}
	defer broker.Stop()
	rig.broker = broker.Addr

	// A part that fails does not cost the others their reports.
	var failures []error
	for _, part := range slices.Compact(slices.Sorted(slices.Values(c.Parts))) {
		log.Printf("running %s", part)
		run := map[string]func(context.Context, dayRig) error{"slice": c.slice, "sharing": c.sharing, "live": c.live}[part]
		if err := run(ctx, rig); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", part, err))
		}
	}
	return errors.Join(failures...)
}

func (c *dayCmd) slice(ctx context.Context, rig dayRig) error {
	day := planDay(c.Span)
	apps := sliceOf(day, c.Span, c.OneIn)
	if len(apps) == 0 {
		return fmt.Errorf("--one-in=%d leaves no app", c.OneIn)
	}
	r, err := c.replay(ctx, rig, "slice", apps, pastOrigin(c.Span), c.Span)
	if err != nil {
		return err
	}
	if err := rig.store(ctx, "slice", r); err != nil {
		return err
	}
	return conclude(c.sliceReport(r, day, apps), []claim{r.keptTime()})
}

func (c *dayCmd) sharing(ctx context.Context, rig dayRig) error {
	apps, span := sharingApps(c.Apps, c.Life), c.Life+defaultWindow
	origin := pastOrigin(span)
	r, err := c.replay(ctx, rig, "sharing", apps, origin, span)
	if err != nil {
		return err
	}
	return conclude(sharingReport(r, apps, origin, c.pace(r)), []claim{r.keptTime(), r.merged()})
}

func (c *dayCmd) live(ctx context.Context, rig dayRig) error {
	apps := sharingApps(c.Apps, c.Life)
	var origin time.Time
	r, err := rig.reduce(ctx, "live", nil, func(url string, r *dayRun) error {
		origin = time.Now()
		return runLive(ctx, url, workersOf(apps, origin), r.dayLedger)
	})
	if err != nil {
		return err
	}
	return conclude(sharingReport(r, apps, origin, "Real reporters and the reducer ran in real time, at their defaults."), []claim{r.merged()})
}

// pastOrigin is early enough that no batch of a replay is stamped with the future.
func pastOrigin(span time.Duration) time.Time {
	return time.Now().Add(-span).Truncate(defaultWindow)
}

func workersOf(apps []appPlan, origin time.Time) (all []*worker) {
	for _, a := range apps {
		all = append(all, a.workers(origin)...)
	}
	return all
}

func (c *dayCmd) flush() time.Duration { return defaultFlush / time.Duration(c.Speed) }

func (c *dayCmd) replay(ctx context.Context, rig dayRig, part string, apps []appPlan, origin time.Time, span time.Duration) (*dayRun, error) {
	return rig.reduce(ctx, part, []string{"--flush-interval=" + c.flush().String()}, func(url string, r *dayRun) error {
		p := &replay{url: url, origin: origin, end: origin.Add(span), speed: c.Speed, ledger: r.dayLedger}
		err := p.run(ctx, workersOf(apps, origin))
		r.delays = p.delays
		return err
	})
}
