package reducer

import (
	"time"

	"github.com/hicam/hicam/internal/clock"
)

// openClock comes before recallIDs, which tells a clock that has no file yet what
// time to expect.
func (r *Reducer) openClock() error {
	r.clock = clock.Open(clock.Options{File: r.path("clock"), FS: r.opts.fs, Wall: r.opts.wall, Logger: r.opts.Logger})
	r.closers = append(r.closers, r.clock)
	return nil
}

// now is the wall clock's time, which dates things and never ages them.
func (r *Reducer) now() time.Time { return r.opts.wall() }

// latestBatchTime is a time that no batch so far is dated after, in Unix milliseconds.
func (r *Reducer) latestBatchTime() int64 { return r.clock.Read().Latest().Add(maxAhead).UnixMilli() }

// forgetOldIDs drops the ids that have been remembered for long enough, and returns
// how far their log held only those. Only time for which the reducer ran counts, so
// neither a jump of the wall clock nor a downtime forgets any. It needs r.mu.
func (r *Reducer) forgetOldIDs() (unwanted int64) {
	r.pastIDs, unwanted = r.pastIDs.since(r.clock.Read().Running.Add(-r.opts.RememberIDs))
	return unwanted
}

// mayHaveForgotten reports whether the id of a batch that another reducer received
// at that time may have been counted here, and forgotten since.
func (r *Reducer) mayHaveForgotten(received time.Time) bool {
	// What was held may itself be a late retry of what was counted here.
	sure := r.opts.RememberIDs - min(clientRetryTime, r.opts.RememberIDs/2)
	return r.clock.Read().RunSince(received) > sure
}
