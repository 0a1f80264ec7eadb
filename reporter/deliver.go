package reporter

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hicam/hicam/discovery"
)

// deliver sends the queue's batches until ctx ends.
func (q *queue) deliver(ctx context.Context) {
	var attempts sync.WaitGroup
	for ctx.Err() == nil {
		changed := q.dir.changed() // before the view, so that no change is missed
		v := q.dir.view()

		q.mu.Lock()
		t := turn{view: v, now: time.Now(), hurried: q.hurried > 0}
		q.expire(&t)
		q.assign(&t)
		for _, f := range q.flights {
			if f.busy {
				continue
			}
			if base, at := f.route(v, t.hurried); base != "" && t.due(at) {
				f.busy = true
				limit := q.patience.limit(f, t.now)
				attempts.Go(func() { q.attempt(ctx, f, base, limit) })
			}
		}
		q.mu.Unlock()
		if t.lost {
			q.warn(v.err)
		}

		var alarm <-chan time.Time
		if !t.alarm.IsZero() {
			alarm = time.After(time.Until(t.alarm))
		}
		select {
		case <-ctx.Done():
		case <-q.wake:
		case <-changed:
		case <-alarm:
		}
	}
	attempts.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopped = true
	q.announce()
}

// turn is one pass over the queue.
type turn struct {
	view    view
	now     time.Time
	hurried bool
	alarm   time.Time // the earliest moment at which something falls due
	lost    bool      // batches have waited a while with no reducer known
}

// due reports whether at has come, and otherwise sets the alarm for it.
func (t *turn) due(at time.Time) bool {
	if !at.After(t.now) {
		return true
	}
	if t.alarm.IsZero() || at.Before(t.alarm) {
		t.alarm = at
	}
	return false
}

func (q *queue) expire(t *turn) {
	for _, f := range q.flights {
		if !f.busy && f.expired(t.now) {
			q.ledger.noteLost(droppedExpired, f.batch, f.cause)
			q.shun(f.home, t.now)
			q.land(f)
		}
	}
	maps.DeleteFunc(q.shunned, func(_ string, s *setbacks) bool { return t.now.Sub(s.at) > retryTime })
	maps.DeleteFunc(q.suspects, func(_ string, at time.Time) bool { return t.now.Sub(at) >= suspectTime })
}

// assign gives waiting batches their homes, among the reducers that have not
// failed lately.
func (q *queue) assign(t *turn) {
	if len(q.waiting) == 0 {
		return
	}
	if len(t.view.reducers) == 0 {
		if t.due(q.lookups.next(t.hurried)) {
			q.dir.recheck()
			q.lookups.add(t.now, 0)
			t.due(q.lookups.next(t.hurried))
			t.lost = q.lookups.count > 4
		}
		return
	}
	q.lookups = setbacks{}

	sound, idle := q.homes(t, false)
	if len(sound) == 0 {
		sound, idle = q.homes(t, true)
	}
	var key string
	var home discovery.Reducer
	q.waiting = slices.DeleteFunc(q.waiting, func(b *batch) bool {
		if idle == 0 {
			return false
		}
		if b.key != key {
			key = b.key
			home, _ = discovery.Home(sound, key)
		}
		if q.flights[home.ID] != nil {
			return false
		}
		q.flights[home.ID] = &flight{batch: b, home: home.ID, routes: map[string]*setbacks{}}
		q.bytes -= b.cost()
		idle--
		q.announce()
		return true
	})
}

// homes returns the reducers that may be chosen now, and how many of them have no
// batch under way.
func (q *queue) homes(t *turn, suspectsToo bool) (sound []discovery.Reducer, idle int) {
	for _, r := range t.view.reducers {
		f := q.flights[r.ID]
		_, suspect := q.suspects[r.ID]
		switch {
		case suspect && !suspectsToo:
		case f != nil && f.failures == 0:
			sound = append(sound, r)
		case f == nil && t.due(q.shunned[r.ID].next(t.hurried)):
			sound = append(sound, r)
			idle++
		}
	}
	return sound, idle
}
