package reporter

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hicam/hicam/discovery"
)

const (
	// retryTime and a reducer's hold limit, together, stay well below the six
	// hours for which a home remembers a batch's id.
	retryTime = time.Hour

	firstBackoff   = 250 * time.Millisecond
	maxBackoff     = 30 * time.Second
	hurriedBackoff = 500 * time.Millisecond // the most, while a caller waits

	// suspectTime is how long a home is passed over, if there are others, once a
	// relay has had to take its batch. By then a dead one has left the list.
	suspectTime = 30 * time.Second

	maxRelays = 2 // so that one batch does not knock at every door of a large cluster
)

// setbacks paces the attempts at something that keeps failing.
type setbacks struct {
	count   int
	at      time.Time
	backoff time.Duration
	asked   time.Duration // by Retry-After
}

func (s *setbacks) add(now time.Time, retryAfter time.Duration) {
	most := min(firstBackoff<<min(s.count, 10), maxBackoff)
	*s = setbacks{s.count + 1, now, most/2 + rand.N(most/2), retryAfter}
}

// next returns when to try again. A nil setbacks has had none.
func (s *setbacks) next(hurried bool) time.Time {
	switch {
	case s == nil:
		return time.Time{}
	case hurried:
		return s.at.Add(max(s.asked, min(s.backoff, hurriedBackoff)))
	}
	return s.at.Add(s.asked + s.backoff)
}

// flight is a batch bound to its home. Only the home's memory of ids makes a
// retry safe, so the binding is undone only if the very first attempt made no
// connection.
type flight struct {
	*batch
	home       string
	direct     string // the home's base URL, as last known
	busy       bool   // an attempt is under way
	failures   int
	timeouts   int                  // of those
	turnedAway bool                 // an answer had Retry-After
	routes     map[string]*setbacks // by base URL
	notBefore  time.Time            // the home's Retry-After, which holds for every route
	doubtSince time.Time            // the start of the first attempt that may have been counted
	cause      error
}

// route returns the base URL to try next, and when.
func (f *flight) route(v view, hurried bool) (base string, at time.Time) {
	for i, candidate := range f.candidates(v) {
		if next := f.routes[candidate].next(hurried); i == 0 || next.Before(at) {
			base, at = candidate, next
		}
	}
	if at.Before(f.notBefore) {
		at = f.notBefore
	}
	return base, at
}

// candidates lists the ways to the home, best first.
func (f *flight) candidates(v view) []string {
	// A home that has left the list may still answer. If another reducer has
	// its address by now, that one is merely a relay.
	if base, ok := v.direct[f.home]; ok && base != f.direct {
		if f.routes[base] == nil && f.routes[f.direct] != nil {
			f.routes[base] = new(*f.routes[f.direct]) // perhaps just another name for it, so relays go first
		}
		f.direct = base
	}
	var list []string
	if f.direct != "" {
		list = append(list, f.direct)
	}
	relays := slices.Clone(v.relays)
	for range maxRelays {
		relays = slices.DeleteFunc(relays, func(r discovery.Reducer) bool { return slices.Contains(list, r.Address) })
		if r, ok := discovery.Home(relays, f.key); ok {
			list = append(list, r.Address)
		}
	}
	// After silence it would be a waste: the home may be the one that is frozen.
	if base, ok := v.advertised[f.home]; ok && f.turnedAway && !slices.Contains(list, base) {
		list = append(list, base)
	}
	return list
}

// expired consults both clocks: the monotonic one stands still while a machine
// is suspended, and the wall clock can be set back.
func (f *flight) expired(now time.Time) bool {
	return !f.doubtSince.IsZero() && max(now.Sub(f.doubtSince), now.Round(0).Sub(f.doubtSince)) >= retryTime
}
