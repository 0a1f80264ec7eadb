package faults

import (
	"context"
	"errors"
	"os"
	"time"
)

var clockJumps = [...]time.Duration{24 * time.Hour, 24_000 * time.Hour, -24 * time.Hour, -24_000 * time.Hour}

func (in *injector) shiftReducerClock(ctx context.Context, f *fault) error {
	return in.seats[f.seat].shiftClock(ctx, f)
}

func (in *injector) shiftQueryClock(ctx context.Context, f *fault) error {
	return in.query.shiftClock(ctx, f)
}

// shiftClock sets the wall clock wrong for the fault's length: silently while the process runs, or
// else between a kill and the next start.
func (n *node) shiftClock(ctx context.Context, f *fault) error {
	set := func(shift time.Duration) error { return os.WriteFile(n.shiftFile(), []byte(shift.String()), 0o600) }
	jump := func() error { return set(clockJumps[f.variant%len(clockJumps)]) }
	var err error
	if f.silent {
		err = jump()
	} else {
		err = n.whileKilled(ctx, jump)
	}
	if err != nil {
		return err
	}
	metrics, err := n.scrape(ctx)
	if skew := metrics["hicam_clock_skew_seconds"]; err == nil && max(skew, -skew) < 3600 {
		err = n.explain(errors.New("it has not noticed a jump of its clock; was it built with -tags clockshift?"))
	}
	return errors.Join(err, sleep(ctx, f.length), set(0))
}
