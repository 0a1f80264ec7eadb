package reporter

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// attempt sends a batch once.
func (q *queue) attempt(ctx context.Context, f *flight, base string, limit time.Duration) {
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, limit)
	a := q.client.post(limited, base, f.home, f.body)
	a.timedOut = limited.Err() != nil
	cancel()
	if a.err != nil && ctx.Err() != nil {
		a.err = nil // our own stop is not the cause of anything
	}
	q.settle(f, base, began, a)
	if a.err != nil && a.verdict != refused {
		q.dir.recheck()
		q.warn(a.err)
	} else if a.verdict == held {
		q.dir.recheck()
	}
	if a.warning != "" {
		q.logRarely("a reducer took a batch with a warning", "warning", a.warning)
	}
}

// settle acts on the answer to one attempt.
func (q *queue) settle(f *flight, base string, began time.Time, a answer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.wake.raise()
	now := time.Now()
	f.busy = false
	f.cause = cmp.Or(a.err, f.cause)
	q.cause = cmp.Or(a.err, q.cause)
	if (a.verdict == counted || a.verdict == held) && !a.timedOut { // else it was this process that stood still
		q.patience.delivered(began, now)
	}
	switch {
	case a.verdict == counted && (base == f.direct || f.direct == ""):
		delete(q.shunned, f.home)
		delete(q.suspects, f.home)
		q.land(f)
	case a.verdict == counted || a.verdict == held:
		q.suspects[f.home] = now
		q.shun(f.home, now)
		q.land(f)
	case a.verdict == refused:
		q.ledger.noteLost(droppedRefused, f.batch, a.err)
		q.land(f)
	case a.verdict == neverLeft && f.failures == 0:
		q.shun(f.home, now)
		q.land(f)
		i, _ := slices.BinarySearchFunc(q.waiting, f.seq, func(b *batch, seq uint64) int { return cmp.Compare(b.seq, seq) })
		q.waiting = slices.Insert(q.waiting, i, f.batch)
		q.bytes += f.cost()
	default:
		if f.failures++; a.timedOut {
			f.timeouts++
		}
		f.turnedAway = f.turnedAway || a.retryAfter > 0
		if a.verdict == unknown && f.doubtSince.IsZero() {
			f.doubtSince = began
		}
		if f.routes[base] == nil {
			f.routes[base] = &setbacks{}
		}
		f.routes[base].add(now, a.retryAfter)
		if base == f.direct {
			f.notBefore = now.Add(a.retryAfter)
		}
	}
}

func (q *queue) land(f *flight) {
	delete(q.flights, f.home)
	if len(q.flights)+len(q.waiting) == 0 && f.cause == nil {
		q.cause = nil
	}
	q.announce()
}

// shun steers the next batches away from a home, for longer each time.
func (q *queue) shun(home string, now time.Time) {
	if q.shunned[home] == nil {
		q.shunned[home] = &setbacks{}
	}
	q.shunned[home].add(now, 0)
}

func (q *queue) warn(cause error) {
	q.logRarely("cannot deliver a batch; keeping it and trying again", "error", cause)
}

func (q *queue) logRarely(msg string, args ...any) {
	q.mu.Lock()
	due := time.Since(q.loggedAt[msg]) >= logEvery
	if due {
		q.loggedAt[msg] = time.Now()
	}
	q.mu.Unlock()
	if due {
		q.ledger.log.Warn("hicam reporter: "+msg, args...)
	}
}
