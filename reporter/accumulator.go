package reporter

import (
	"errors"
	"sync"
	"time"

	"github.com/hicam/hicam/internal/reporting"
)

var (
	errFull   = errors.New("reporter: no memory left for pending series")
	errClosed = errors.New("reporter: closed")
)

// period holds what was recorded between two moments of one window.
type period struct {
	from, to time.Time
	series   map[string]*series
}

func (p period) middle() time.Time { return p.from.Add(p.to.Sub(p.from) / 2) }

// accumulator holds everything that is not yet in a batch. A series exists only
// in the periods in which it changed, so idle ones cost nothing.
type accumulator struct {
	window time.Duration
	limit  int

	mu     sync.Mutex
	open   period // its to is the end of the current window
	ended  []period
	bytes  int
	taken  int // series that have been taken and not yet released
	closed bool
}

func newAccumulator(window time.Duration, limit int, now time.Time) *accumulator {
	a := &accumulator{window: window, limit: limit}
	a.begin(now)
	return a
}

func (a *accumulator) begin(now time.Time) {
	now = now.Round(0) // windows follow the wall clock
	a.open = period{now, reporting.NextOnGrid(now, a.window, 0), map[string]*series{}}
}

// add reports whether this sample took the accumulator past half of its limit.
func (a *accumulator) add(key []byte, v sample) (crowded bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return false, errClosed
	}
	s, known := a.open.series[string(key)]
	if a.bytes >= a.limit && (!known || s.growsBy(v)) {
		return false, errFull
	}
	size := len(key)
	if known {
		size = -s.bytes()
	} else {
		s = &series{kind: v.kind}
	}
	if err := s.add(v); err != nil {
		return false, err
	}
	if !known {
		a.open.series[string(key)] = s
	}
	before := a.bytes
	a.bytes += size + s.bytes()
	return before <= a.limit/2 && a.bytes > a.limit/2, nil
}

// growsBy reports whether v may need more memory.
func (s *series) growsBy(v sample) bool {
	_, known := s.buckets[v.bucket]
	return s.kind == setKind || s.kind == histogramKind && !known
}

// roll ends the open period if now is outside its window.
func (a *accumulator) roll(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !reporting.NextOnGrid(now, a.window, 0).Equal(a.open.to) {
		a.end(now)
	}
}

// end never stretches a period past its window, even if the process slept or
// the clock was set.
func (a *accumulator) end(now time.Time) {
	if p := a.open; len(p.series) > 0 {
		if now.Before(p.to) && !now.Before(p.from) {
			p.to = now.Round(0)
		}
		a.ended = append(a.ended, p)
	}
	a.begin(now)
}

// take empties the accumulator. Its series count towards len until release.
func (a *accumulator) take(now time.Time) []period {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.end(now)
	taken := a.ended
	for _, p := range taken {
		a.taken += len(p.series)
	}
	a.ended, a.bytes = nil, 0
	return taken
}

func (a *accumulator) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.taken = 0
}

// collapse merges the ended periods into the open one, and returns how many
// there were. It gives up their minutes to keep their totals.
func (a *accumulator) collapse() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := len(a.ended)
	if n == 0 {
		return 0
	}
	all := a.ended[0]
	for _, p := range append(a.ended[1:], a.open) {
		for key, s := range p.series {
			first, ok := all.series[key]
			if !ok {
				all.series[key] = s
				continue
			}
			a.bytes -= len(key) + s.bytes() + first.bytes()
			first.merge(s)
			a.bytes += first.bytes()
		}
	}
	all.to = a.open.to
	a.open, a.ended = all, nil
	return n
}

func (a *accumulator) crowded() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.bytes > a.limit/2
}

func (a *accumulator) len() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := a.taken + len(a.open.series)
	for _, p := range a.ended {
		n += len(p.series)
	}
	return n
}

func (a *accumulator) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
}
