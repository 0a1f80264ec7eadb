package feed

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// roster has the last status of each reducer, by id. It works out the time up to
// which all that reducers have acknowledged is among the events that they list.
//
// Say reducers A and B have delivered all that they acknowledged before 10:00:05
// and 10:00:07. Then that time is 10:00:05. If A is killed, it stays there, and
// answers name A. At 11:00:05 A is past the hold limit: the time moves on with B,
// and A is a gap until it returns.
type roster map[string]reducerState

// A reducer whose clock is further ahead than this is not believed.
const maxSkew = 5 * time.Second

// reducerState has its times by this process's clock. A zero time is not known.
type reducerState struct {
	Run string `json:"run"`
	// RecordTime and HandOverTime are as its last record has them.
	RecordTime   int64     `json:"record_time"`
	HandOverTime int64     `json:"hand_over_time,omitempty"`
	HeardAt      time.Time `json:"heard_at"`
	// Ahead is how far its clock was then ahead of ours, at least.
	Ahead time.Duration `json:"ahead,omitempty"`
	// ListedAt is when ZooKeeper last listed it.
	ListedAt time.Time `json:"listed_at,omitzero"`

	// Through, OldestWindow, HeldFor and Stopped are as in wire.Status.
	Through      time.Time `json:"through,omitzero"`
	OldestWindow time.Time `json:"oldest_window,omitzero"`
	HeldFor      []string  `json:"held_for,omitempty"`
	Stopped      bool      `json:"stopped,omitempty"`
	// Backlog is the age that its oldest undelivered or held batch had then.
	Backlog       time.Duration `json:"backlog,omitempty"`
	FlushInterval time.Duration `json:"flush_interval"`
	HoldLimit     time.Duration `json:"hold_limit"`

	// Relayed is a time before which every batch that it held for another reducer
	// has been handed over, and delivered by that one.
	Relayed time.Time `json:"relayed,omitzero"`
	// Relays are the first and the last statement that will move Relayed on.
	Relays [2]relay `json:"relays"`

	// left says that ZooKeeper has not listed it at some time since it stopped.
	left bool
	// live says that its last record was heard as it came.
	live bool
}

// relay says that the batches that a reducer took for others before Before had
// reached their homes by HandedOver. Once every reducer has delivered what it had
// at HandedOver, so have those homes.
type relay struct {
	Before     time.Time `json:"before,omitzero"`
	HandedOver time.Time `json:"handed_over,omitzero"`
}

// hear takes a record that has a status. One that is not live may have lain in the topic
// for any time.
func (r roster) hear(p wire.Progress, live bool, now time.Time) {
	old, status, written := r[p.Reducer], p.Status, time.UnixMilli(p.Time)
	if !live && old.Run == p.Run && p.Time < old.RecordTime {
		return // the checkpoint has a later one
	}
	s := reducerState{
		Run: p.Run, RecordTime: p.Time, HeardAt: now, ListedAt: old.ListedAt, Ahead: max(0, written.Sub(now)), live: live,
		HeldFor: status.HeldFor, Stopped: status.Stopped, HandOverTime: status.HandedOver,
		FlushInterval: time.Duration(status.FlushIntervalMS) * time.Millisecond, HoldLimit: time.Duration(status.HoldLimitMS) * time.Millisecond,
	}
	if !live {
		s.HeardAt = earlier(written, now)
	}
	if status.OldestWindow != 0 {
		s.OldestWindow = time.UnixMilli(status.OldestWindow)
	}
	heldSince := p.Time
	if len(status.HeldFor) > 0 {
		heldSince = status.HeldSince
	}
	if oldest := min(status.Through, heldSince); oldest != 0 {
		s.Backlog = written.Sub(time.UnixMilli(oldest))
	}

	// A promise stays true, so the latest holds. None may be of a time that is still to come.
	advance := func(known time.Time, stated int64) time.Time {
		if known.After(now) {
			known = time.Time{} // our clock has been set back
		}
		if stated == 0 || s.Ahead > maxSkew {
			return known
		}
		return later(known, time.UnixMilli(stated).Add(-s.Ahead))
	}
	s.Through, s.Relayed = advance(old.Through, status.Through), advance(old.Relayed, 0)

	// A new hand-over is dated by its record's arrival, which no wrong clock can make too early.
	last := relay{Before: advance(s.Relayed, heldSince), HandedOver: earlier(old.Relays[1].HandedOver, now)}
	if status.HandedOver != old.HandOverTime {
		last.HandedOver = s.HeardAt
	}
	s.Relays = [2]relay{old.Relays[0], last}
	if first := old.Relays[0]; !live || first.Before.IsZero() || first.HandedOver.After(now) {
		s.Relays[0] = last
	}
	r[p.Reducer] = s
}

// patience is how far a healthy reducer can be behind.
func (s reducerState) patience() time.Duration {
	return max(stalledAfter, s.FlushInterval+10*time.Second)
}

// verdict is what a roster says at one moment.
type verdict struct {
	// through is zero if some reducer has not said how far it is.
	through time.Time
	// awaited has a phrase for each reducer that keeps through back for longer than is usual.
	awaited []string
	// overdue has a gap for each reducer that is no longer waited for.
	overdue []ask.Gap
}

// judge needs every record that was written by now.
func (r roster) judge(now time.Time, holdLimit time.Duration) verdict {
	var v verdict
	var counted []string
	delivered := now
	for _, id := range slices.Sorted(maps.Keys(r)) {
		s := r[id]
		limit := max(min(holdLimit, s.HoldLimit), s.patience())
		if !s.Stopped && s.Backlog+now.Sub(s.HeardAt) > limit {
			v.overdue = append(v.overdue, s.gap(limit, "reducer "+id+" "+s.trouble(now)+", which is past the hold limit"))
			continue
		}
		counted = append(counted, id)
		if !s.Stopped {
			delivered = earlier(delivered, s.Through)
		}
	}
	v.through = delivered
	for _, id := range counted {
		s := r[id]
		s.confirmRelays(delivered)
		r[id] = s
		if !s.done() {
			v.through = earlier(v.through, s.Relayed)
		}
		behind := len(s.HeldFor) > 0 || now.Sub(s.HeardAt) > stalledAfter || now.Sub(s.Through) > s.patience()
		if behind && !s.Stopped {
			v.awaited = append(v.awaited, "reducer "+id+" "+s.trouble(now))
		}
	}
	return v
}

// forgetFuture forgets what reducers vouched for before our clock was set back. Otherwise
// one could stay silent, and not be missed, until the clock got there again. It needs the
// present, and not a roll's time, which is from before any outage that held the roll up.
func (r roster) forgetFuture(present time.Time) {
	for id, s := range r {
		if s.HeardAt.Sub(present) > stalledAfter {
			s.HeardAt, s.Through, s.Relayed = present, time.Time{}, time.Time{}
			r[id] = s
		}
	}
}

// confirmRelays takes the time up to which every reducer has delivered what it counted.
func (s *reducerState) confirmRelays(delivered time.Time) {
	for i, statement := range s.Relays {
		if statement.HandedOver.IsZero() || statement.HandedOver.Before(delivered) {
			s.Relayed, s.Relays[i] = later(s.Relayed, statement.Before), relay{}
		}
	}
	if s.Relays[0] == (relay{}) {
		s.Relays[0] = s.Relays[1]
	}
}

// done reports whether nothing more is to come from the reducer, directly or through others.
func (s reducerState) done() bool { return s.Stopped && s.Relays[1] == relay{} }

// trouble says why the reducer is behind.
func (s reducerState) trouble(now time.Time) string {
	since := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	switch {
	case now.Sub(s.HeardAt) > stalledAfter:
		return "has been silent since " + since(s.HeardAt)
	case len(s.HeldFor) > 3:
		return fmt.Sprintf("holds batches for %d other reducers", len(s.HeldFor))
	case len(s.HeldFor) > 0:
		return "holds batches for " + strings.Join(s.HeldFor, " and ")
	case s.Ahead > maxSkew:
		return fmt.Sprintf("has a clock that is %v ahead of this server's", s.Ahead.Round(time.Second))
	case s.Through.IsZero():
		return "has not said how far it has delivered"
	default:
		return "has not delivered what it acknowledged since " + since(s.Through)
	}
}

// gap covers the windows that the reducer may owe. Nobody knows for how long a silent
// one went on taking batches, so it is taken to be for as long as it was waited for.
func (s reducerState) gap(waited time.Duration, detail string) ask.Gap {
	from := beforeLateness(earlier(s.Through, s.HeardAt.Add(-s.Backlog)))
	if !s.OldestWindow.IsZero() {
		from = earlier(from, s.OldestWindow)
	}
	return ask.Gap{From: from, To: later(s.HeardAt.Add(waited), s.ListedAt), Detail: detail}
}

// list takes the ids in ZooKeeper. It returns those of the reducers that are running and
// have written no record of this run. A reducer that has just stopped can still be listed:
// it is in neither list at first, and then in maybe. One that stopped before this process
// started is in maybe at once, as it may have been restarted along with it.
func (r roster) list(ids []string, now time.Time) (unheard, maybe []string) {
	for id, s := range r {
		if slices.Contains(ids, id) {
			s.ListedAt = now
		} else {
			s.left = s.Stopped
		}
		r[id] = s
	}
	for _, id := range ids {
		s, heard := r[id]
		if !heard || s.left {
			unheard = append(unheard, id)
		} else if s.Stopped && (!s.live || now.Sub(s.HeardAt) > stalledAfter) {
			maybe = append(maybe, id)
		}
	}
	return unheard, maybe
}

// owing returns a copy without the reducers that are done.
func (r roster) owing() roster {
	owing := maps.Clone(r)
	maps.DeleteFunc(owing, func(_ string, s reducerState) bool { return s.done() })
	return owing
}
