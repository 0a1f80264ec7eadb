// Package alerts checks quotas and link limits, and tells Alertmanager which are
// exceeded.
//
// Missing data can only make a sum too low. So any answer may fire an alert, but
// only one that is known to be complete may resolve it.
package alerts

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/damage"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/folded"
)

// Options are what an Alerter works with.
type Options struct {
	Store   folded.Store
	Config  func() *config.Config
	Feed    func() ask.Feed
	Logger  *slog.Logger
	Metrics prometheus.Registerer // may be nil
	Dir     string
	Now     func() time.Time // nil: clock.Now
	Clock   clock.Source     // nil believes Now
}

// Alerter keeps the alerts. All but published belongs to Run's goroutine.
type Alerter struct {
	opts      Options
	ledger    *ledger
	sender    *sender
	metrics   metrics
	freshFrom time.Time // since when the feed has been in order; zero if it is not
	published atomic.Pointer[status]
}

// New takes up the alerts that were open when the last process ended.
func New(opts Options) (*Alerter, error) {
	if opts.Now == nil {
		opts.Now = clock.Now
	}
	if opts.Clock == nil {
		opts.Clock = clock.Trusted(opts.Now)
	}
	if err := vfs.Disk.MakeDir(opts.Dir); err != nil {
		return nil, err
	}
	ledger, err := openLedger(filepath.Join(opts.Dir, "alerts.json"), opts.Logger, damage.NewCounter(opts.Metrics, "alerts"))
	if err != nil {
		return nil, err
	}
	a := &Alerter{opts: opts, ledger: ledger, metrics: newMetrics(opts.Metrics)}
	a.sender = &sender{client: newClient(), failures: a.metrics.failures.WithLabelValues("send")}
	a.published.Store(&status{Stale: true, Alerts: ledger.firing(), Problems: []string{}})
	return a, nil
}

// Run checks and sends until ctx ends. It resolves nothing on the way out.
func (a *Alerter) Run(ctx context.Context) {
	defer a.sender.client.CloseIdleConnections()
	for {
		started := time.Now()
		a.round(ctx)
		// Slow questions get at most half of the time.
		rest := max(time.Duration(a.opts.Config().Alerts.Interval), time.Since(started))
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
	}
}

func (a *Alerter) round(ctx context.Context) {
	c := a.newCheck()
	rules, problems := rulesOf(c.config), []string{}
	var warnings []string
	for _, r := range rules {
		found, err := r.check(ctx, c, a.ledger.subjects(r.name))
		if ctx.Err() != nil {
			return
		}
		warnings = append(warnings, found.warnings...)
		if !a.ledger.update(r, found, c.now, err == nil && !c.stale && !found.lossy) && err == nil {
			err = errTooMany
		}
		if err != nil {
			a.metrics.failures.WithLabelValues("check").Inc()
			problems = append(problems, fmt.Sprintf("%q cannot be checked in full, so none of its alerts resolves: %v", r.name, err))
		}
	}
	a.ledger.resolveOrphans(rules, c.now)
	// Saved first, so that a crash leaves no alert in Alertmanager that we do not know of.
	if err := a.ledger.save(); err != nil {
		a.metrics.failures.WithLabelValues("save").Inc()
		problems = append(problems, fmt.Sprintf("The alerts cannot be saved: %v", err))
	}
	undelivered := a.sender.send(ctx, &c.config.Alerts, a.ledger, c.clock.Latest())
	if ctx.Err() != nil {
		return
	}
	if len(undelivered) == 0 {
		a.ledger.forget(c.clock.Steady.Add(-repeatResolved))
	} else {
		a.ledger.forget(c.clock.Steady.Add(-time.Duration(c.config.Alerts.ExpireAfter)))
	}
	a.publish(&status{
		EvaluatedAt: new(c.now.In(c.config.Location())), Stale: c.stale, Rules: len(rules),
		Alerts: a.ledger.firing(), Problems: slices.Concat(problems, undelivered), Warnings: warnings,
	})
}

// check is one round's view of the world.
type check struct {
	store  folded.Store
	config *config.Config
	clock  clock.Reading
	now    time.Time // on the wall clock
	// settled is the time up to which punctual senders' bytes are all in the store.
	settled time.Time
	stale   bool
	gaps    []ask.Gap
}

func (a *Alerter) newCheck() *check {
	// Read before any question, so that it promises no more than the answers hold.
	feed, reading, cfg := a.opts.Feed(), a.opts.Clock.Read(), a.opts.Config()
	now := reading.Wall
	report, silence := time.Duration(cfg.Alerts.ReportInterval), time.Duration(cfg.Alerts.MaxSilence)
	c := &check{store: a.opts.Store, config: cfg, clock: reading, now: now, settled: now.Add(-report), stale: true, gaps: feed.Gaps}
	// After a jump of the clock, the rules look at a time that has no bytes.
	if reading.Jumped() || feed.Stalled || feed.AsOf.IsZero() || silence > 0 && now.Sub(feed.LastEvent) > silence {
		a.freshFrom = time.Time{}
		return c
	}
	if a.freshFrom.IsZero() {
		a.freshFrom = now
	}
	// After a restart or an outage, senders and reducers still have a backlog to deliver.
	c.stale = now.Sub(a.freshFrom) < 2*report
	if c.settled = feed.AsOf.Add(-report); !feed.FillingFrom.IsZero() && feed.FillingFrom.Before(c.settled) {
		c.settled = feed.FillingFrom
	}
	return c
}

// lostSince reports whether a gap reaches past t.
func (c *check) lostSince(t time.Time) bool {
	return slices.ContainsFunc(c.gaps, func(g ask.Gap) bool { return g.To.After(t) })
}

// rule is a quota or a link limit.
type rule struct {
	name   string
	labels map[string]string
	// check may return an error beside what it did find. firing holds the tags of
	// the rule's alerts.
	check func(ctx context.Context, c *check, firing []map[string]string) (findings, error)
}

// findings are the subjects that are over a rule's limit.
type findings struct {
	over []excess
	// lossy is set if some of the bytes were lost, so that others may be over too.
	lossy bool
	// warnings say which bytes the rule could not place.
	warnings []string
}

// excess is one user, owner, app, dataset or link that is over its limit.
type excess struct {
	tags         map[string]string
	value, limit float64
	summary      string
}

func rulesOf(cfg *config.Config) (rules []rule) {
	labels := func(kind, name string, own map[string]string) map[string]string {
		all := map[string]string{"alertname": kind, "rule": name}
		maps.Copy(all, cfg.Alerts.Labels)
		maps.Copy(all, own)
		return all
	}
	for _, q := range cfg.Quotas {
		rules = append(rules, rule{q.Name, labels("HiCamQuotaExceeded", q.Name, q.Labels), quota{q}.check})
	}
	for _, l := range cfg.LinkLimits {
		rules = append(rules, rule{l.Name, labels("HiCamLinkLimitExceeded", l.Name, l.Labels), link{l}.check})
	}
	return rules
}
