package alerts

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/clock"
)

func TestAJumpOfTheClockResolvesNothing(t *testing.T) {
	for _, jump := range []time.Duration{24 * time.Hour, -24 * time.Hour} {
		g := newRig(t, hourQuota)
		g.opts.Clock = clock.Open(clock.Options{File: filepath.Join(g.dir, "clock"), Wall: g.clock})
		g.commit(g.event(time.Minute, 2000, "user", "ann"))
		g.want(0, "ann")
		g.want(jump, "ann")
		if s := g.want(45*time.Minute, "ann"); !s.Stale {
			t.Errorf("after a jump of %v, the check is not stale", jump)
		}
	}
}
