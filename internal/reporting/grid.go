// Package reporting says when a Go client reports, in which buckets, and how it compresses.
// The load test's simulated containers share it with package reporter, so the two cannot drift apart.
package reporting

import (
	"time"

	"github.com/cespare/xxhash/v2"
)

// NextOnGrid returns the first moment after now that is offset past a multiple
// of step, counted from the Unix epoch as a reducer's windows are.
func NextOnGrid(now time.Time, step, offset time.Duration) time.Time {
	past := ((time.Duration(now.UnixNano())-offset)%step + step) % step
	return now.Round(0).Add(step - past)
}

// AppOffset is how far into each interval the processes of an app report.
func AppOffset(app string, interval time.Duration) time.Duration {
	return time.Duration(xxhash.Sum64String(app) % uint64(interval))
}

// MaxJitter bounds the delay that a process draws once, and adds to its app's offset.
func MaxJitter(interval time.Duration) time.Duration { return min(time.Second, interval/4) }
