// Package clock tells the time by which things age, so that no jump of the wall
// clock deletes or forgets anything at once.
//
// A [Clock] keeps the time that it expects, on disk, and moves it on with the
// monotonic clock. When the wall clock differs, it cannot tell a wrong clock from a
// long downtime. So it believes a little more of the difference the longer that
// lasts: about an hour after an hour, 1.3 days after a day, 64 days after a week.
//
// Say a server stops on 1 March, and starts with its clock 1,000 days ahead. For
// retention it is still 1 March, and an hour later it is two hours later. If the
// clock is then put right, the difference is gone. If the server really was down
// for 1,000 days, retention has caught up after 13 days.
//
// A clock that is set back is believed at once where that keeps things longer, so
// what it dates meanwhile is not deleted the moment it is put right.
package clock

import (
	"cmp"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
)

const (
	// newGround and oldGround are the paces (see estimate.follow) at which the wall clock
	// is followed to a time never seen, and back to where it was before it was set back.
	newGround = 48 * time.Hour
	oldGround = 3 * time.Hour
	// jitter is a difference that is believed at once.
	jitter = time.Second
)

// written is when this package was written. No earlier date can be the present.
var written = time.Date(2026, time.December, 30, 0, 0, 0, 0, time.UTC)

// Options say where a Clock is kept.
type Options struct {
	File   string           // in a directory that exists by the first Save
	FS     vfs.FS           // vfs.Disk if nil
	Wall   func() time.Time // Now if nil
	Logger *slog.Logger     // slog.Default if nil
}

// Clock is safe for concurrent use.
type Clock struct {
	opts Options

	mu       sync.Mutex
	state    state
	readAt   time.Time // on the monotonic clock
	origin   origin
	saving   sync.Mutex // guards the mark
	position *mark.Mark // nil until the file could be written
}

// origin says where a Clock's state came from.
type origin int

const (
	fromWall origin = iota
	fromWitness
	fromFile
)

type state struct {
	expected estimate      // follows the wall clock gradually, both ways
	lowest   estimate      // follows it back at once, and forward gradually
	running  time.Time     // never follows it
	uptime   time.Duration // of all processes that have kept the file
}

func stateAt(t time.Time) state {
	return state{expected: estimate{at: t}, lowest: estimate{at: t}, running: t}
}

// An estimate is what the time would be if the wall clock had not jumped.
type estimate struct {
	at      time.Time
	doubted time.Duration // for how long the wall clock has differed from it
}

// follow moves e on by elapsed, and returns the time nearest to wall that can be
// believed. The difference that is believed grows at first as fast as time passes,
// and that speed grows by a factor of 2.7 in each pace.
func (e *estimate) follow(wall time.Time, elapsed, pace time.Duration) time.Time {
	e.at = e.at.Add(elapsed)
	gap := float64(wall.Sub(e.at))
	believed := float64(pace) * math.Expm1(float64(e.doubted)/float64(pace))
	if math.Abs(gap) <= believed+float64(jitter) {
		*e = estimate{at: wall}
		return wall
	}
	e.doubted += elapsed
	return e.at.Add(time.Duration(math.Copysign(believed, gap)))
}

// Open takes up the time that the file has. With no file, or a damaged one, it
// starts from what [Clock.Witness] is told, or else from the wall clock.
func Open(opts Options) *Clock {
	opts.FS, opts.Logger = cmp.Or(opts.FS, vfs.Disk), cmp.Or(opts.Logger, slog.Default())
	if opts.Wall == nil {
		opts.Wall = Now
	}
	c := &Clock{opts: opts, state: stateAt(opts.Wall()), readAt: time.Now()}
	c.load()
	return c
}

// Witness tells the clock the date of the newest thing that is stored, which stands
// in for a missing file. Call it before anything is aged.
func (c *Clock) Witness(newest time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.origin == fromWall || c.origin == fromWitness && newest.After(c.state.running) {
		c.state, c.origin = stateAt(later(newest, earlier(written, c.opts.Wall()))), fromWitness
		c.state.running = newest
	}
}

// Suspect tells the clock that even the newest thing there is, of this date, is past
// retention. If that date may be the present (see [Reading.MayBeNow]), the clock ages
// things from there.
func (c *Clock) Suspect(newest time.Time) {
	mayBeNow := c.Read().MayBeNow(newest)
	c.mu.Lock()
	defer c.mu.Unlock()
	if mayBeNow && newest.Before(c.state.lowest.at) {
		c.state.lowest = estimate{at: newest}
	}
}

// Resume moves [Reading.Running] on to a stamp that was taken from it, if it is
// behind. After a crash, the file is older than the last stamps.
func (c *Clock) Resume(stamp time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.running = later(c.state.running, stamp)
}

// Read returns the time.
func (c *Clock) Read() Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, wall, now := &c.state, c.opts.Wall().Round(0), time.Now()
	elapsed := now.Sub(c.readAt)
	c.readAt = now
	s.running, s.uptime = s.running.Add(elapsed), s.uptime+elapsed

	believed := s.expected.follow(wall, elapsed, newGround)
	// A directory may have been made under a clock that was ahead. So an earlier
	// time wins once it has lasted longer than all before it.
	if wall.Before(s.expected.at) && s.expected.doubted > max(settleTime, s.uptime/2) {
		s.expected = estimate{at: wall}
	}
	regained := s.lowest.follow(wall, elapsed, oldGround)
	if wall.Before(s.lowest.at) {
		s.lowest, regained = estimate{at: wall}, wall
	}
	return Reading{
		Wall: wall, Steady: earlier(believed, regained), Running: s.running,
		Expected: s.expected.at, lowest: s.lowest.at, doubted: s.expected.doubted, young: s.uptime < settleTime,
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
