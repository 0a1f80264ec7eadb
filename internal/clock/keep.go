package clock

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// saveEvery is how much running time a crash can cost.
const saveEvery = time.Minute

// Keep saves the time now and then, and logs when the wall clock begins and ceases
// to differ. It saves once more when ctx ends.
func (c *Clock) Keep(ctx context.Context) {
	tick := time.NewTicker(saveEvery)
	defer tick.Stop()
	differed := false
	for {
		r := c.Read()
		differs := r.Skew().Abs() > Tolerance
		if differs && !differed {
			c.opts.Logger.Warn("the clock has jumped, or the server was down for long; retention follows only gradually, so check the clock",
				"clock", r.Wall, "expected", r.Expected, "skew", r.Skew().Round(time.Second), "file", c.opts.File)
		} else if differed && !differs {
			c.opts.Logger.Info("the clock agrees with the expected time again", "file", c.opts.File)
		}
		differed = differs
		if err := c.Save(); err != nil {
			c.opts.Logger.Warn("cannot save the time; after a restart, things may be kept longer", "error", err)
		}
		if ctx.Err() != nil {
			return
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

// Expose registers the metrics of a role's clock. The registry may be nil.
func (c *Clock) Expose(registry prometheus.Registerer, role string) {
	gauge := func(name, help string, read func(Reading) time.Duration) {
		opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"role": role}}
		promauto.With(registry).NewGaugeFunc(opts, func() float64 { return read(c.Read()).Seconds() })
	}
	gauge("hicam_clock_time_seconds", "The wall clock, as Unix time.", func(r Reading) time.Duration { return r.Wall.Sub(time.Unix(0, 0)) })
	gauge("hicam_clock_skew_seconds", "How far the wall clock is ahead of the time that the server expects; negative if behind.", Reading.Skew)
	gauge("hicam_retention_lag_seconds", "How far the time that retention goes by is behind the wall clock.",
		func(r Reading) time.Duration { return r.Wall.Sub(r.Steady) })
}
