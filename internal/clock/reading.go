package clock

import "time"

const (
	// Tolerance is the largest difference between the clocks that is no jump.
	Tolerance = 5 * time.Minute
	// settleTime is for how long a jump counts as recent.
	settleTime = time.Hour
	// unseenDowntime is how much downtime [Reading.MayBeWithin] allows for beside a jump.
	unseenDowntime = 6 * time.Hour
)

// A Reading is the time at one moment, for each use.
type Reading struct {
	// Wall dates things.
	Wall time.Time
	// Steady ages things that have a date. It is never after Wall, and never leaps forward.
	Steady time.Time
	// Running ages things that were stamped with it. It moves only while the server
	// runs, so it is no date.
	Running time.Time
	// Expected is what Wall would be but for a jump or a downtime that is not yet believed.
	Expected time.Time

	lowest  time.Time
	doubted time.Duration
	young   bool // the clock has run for less than settleTime
}

// Skew is how far the wall clock is ahead of the expected time; negative if behind.
func (r Reading) Skew() time.Duration { return r.Wall.Sub(r.Expected) }

// Jumped reports whether the wall clock has begun to differ within the last hour of
// running. What cannot be undone, and can wait that long, should.
func (r Reading) Jumped() bool { return r.Skew().Abs() > Tolerance && r.doubted < settleTime }

// Latest is the latest that the time may be.
func (r Reading) Latest() time.Time { return later(r.Wall, r.Expected) }

// MayBeNow reports whether a date that looks long past may be the present. In its
// first hour a clock has little but the wall clock's word for the time, and a new
// directory may have been made under one that is years ahead.
func (r Reading) MayBeNow(t time.Time) bool { return r.young && !t.Before(written) }

// RunSince estimates for how long the server has run since a date: a jump or a
// downtime that is not yet believed adds nothing.
func (r Reading) RunSince(t time.Time) time.Duration {
	return max(r.Expected.Sub(t), min(r.Wall.Sub(t), r.doubted))
}

// MayBeWithin reports whether t is at most age old, by the wall clock or by the time
// as it would be without a jump. It is for things that are too many to keep for as
// long as Steady may lag.
func (r Reading) MayBeWithin(t time.Time, age time.Duration) bool {
	near := func(now time.Time) bool { return now.Sub(t) <= age && t.Sub(now) <= unseenDowntime }
	return r.Wall.Sub(t) <= age || near(r.Expected) || near(r.lowest)
}

// Source is a [Clock], as those who age things see it.
type Source interface {
	Read() Reading
	Witness(newest time.Time)
	Suspect(newest time.Time)
}

// Trusted is a Source that believes whatever a function says.
type Trusted func() time.Time

// Read gives the function's time for every use.
func (now Trusted) Read() Reading {
	t := now()
	return Reading{Wall: t, Steady: t, Running: t, Expected: t, lowest: t}
}

// Witness does nothing.
func (Trusted) Witness(time.Time) {}

// Suspect does nothing.
func (Trusted) Suspect(time.Time) {}
