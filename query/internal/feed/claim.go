package feed

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// A claim is what the progress records said at one moment. Records and events travel
// apart, so it is kept until the store has all the events that Kafka had by then. It
// is then settled: the ids that it lists and the store lacks become gaps, and only
// with those do answers move on to its time.
type claim struct {
	made time.Time // has a monotonic reading
	verdict
	reducers roster
	// lingering are the reducers that have stopped and are still in ZooKeeper.
	lingering []string
	// runs has the last record of each run that was heard of since the claim before.
	runs map[string]wire.Progress
}

// hearing is what a feed has gathered from the progress records.
type hearing struct {
	reducers roster
	runs     map[string]wire.Progress // for the next claim
	oldest   time.Time                // of any record
	// live says that the records from before the start have all been heard.
	live bool
	// lingering is that of the last claim for which ZooKeeper's list was current.
	lingering []string
	// answered has the doubts that records have since answered, and when.
	answered map[string]time.Time
	// claims are not settled, oldest first. The second takes in all later ones, so
	// that the first can be settled however fast they come.
	claims []claim
}

// hear takes one record.
func (f *Feed) hear(p wire.Progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	h, a := &f.hearing, &f.account
	if written := time.UnixMilli(p.Time); h.oldest.IsZero() || written.Before(h.oldest) {
		h.oldest = written
	}
	h.runs[p.Run] = p
	if d, ok := p.Delivered[string(f.opts.Topic)]; ok {
		a.Checked[d.Run] += 0 // it is listed
		f.answer(runDoubt(d.Run))
	}
	if p.Status == nil {
		return
	}
	h.reducers.hear(p, h.live, clock.Now())
	f.answer(reducerDoubt(p.Reducer))
}

// answer notes that the records now account for a doubt. AsOf has moved on under the cover
// of that doubt, so it stays until a claim with those records sets AsOf. It needs f.mu.
func (f *Feed) answer(cause string) {
	_, doubted := f.account.Doubts[cause]
	_, answered := f.hearing.answered[cause]
	if doubted && !answered {
		f.hearing.answered[cause] = time.Now()
	}
}

// dispel ends the doubts that were answered by the time of a claim. It needs f.mu.
func (f *Feed) dispel(made time.Time) {
	for cause, at := range f.hearing.answered {
		if !at.After(made) {
			delete(f.hearing.answered, cause)
			delete(f.account.Doubts, cause)
			f.unsaved = true
		}
	}
}

// heardAll makes a claim of the records so far.
func (f *Feed) heardAll(r roll) {
	f.mu.Lock()
	defer f.mu.Unlock()
	h, now := &f.hearing, clock.Now().Add(-time.Since(r.at))
	doubt := func(cause, detail string) {
		isNew := f.account.doubt(cause, ask.Gap{From: beforeLateness(now), To: now.Add(f.opts.Window), Detail: detail})
		f.unsaved = f.unsaved || isNew
		delete(h.answered, cause)
	}
	c := claim{runs: h.runs}
	h.runs = map[string]wire.Progress{}
	if r.denied {
		doubt(deniedDoubt, "this process may not read the progress topic")
		c.through = now
	} else {
		f.answer(deniedDoubt)
		h.reducers.forgetFuture(clock.Now())
		if r.current {
			var unheard []string
			unheard, h.lingering = h.reducers.list(r.listed, now)
			for _, id := range unheard {
				doubt(reducerDoubt(id), unheardDetail(id))
			}
		}
		c.verdict, h.live = h.reducers.judge(now, f.opts.HoldLimit), true
	}
	c.made, c.reducers, c.lingering = time.Now(), h.reducers.owing(), h.lingering
	if len(h.claims) == 2 {
		maps.Copy(h.claims[1].runs, c.runs)
		c.runs, h.claims = h.claims[1].runs, h.claims[:1]
	}
	h.claims = append(h.claims, c)
}

func unheardDetail(id string) string {
	return "reducer " + id + " was running and wrote no progress record"
}

// settle takes the claims made by completeAt. The store must have every event that
// could be had by then.
func (f *Feed) settle(ctx context.Context, completeAt time.Time, missing missingFunc) {
	f.mu.Lock()
	for len(f.hearing.claims) > 0 && !f.hearing.claims[0].made.After(completeAt) {
		f.settleOne(f.hearing.claims[0], missing)
		f.hearing.claims = f.hearing.claims[1:]
	}
	unsaved := f.unsaved
	f.mu.Unlock()
	if unsaved {
		// Answers show it already, and a failure is counted. The next call tries again.
		_ = f.commit(ctx, func(*checkpoint) []wire.Event { return nil })
	}
}

// settleOne needs f.mu.
func (f *Feed) settleOne(c claim, missing missingFunc) {
	a, now := &f.account, time.Now()
	var lost bool
	for _, run := range slices.Sorted(maps.Keys(c.runs)) {
		p, sender := c.runs[run], "reducer "+c.runs[run].Reducer
		if p.Reducer == wire.ImportSender {
			sender = "an import"
		}
		if d, ok := p.Delivered[string(f.opts.Topic)]; ok && a.audit(sender, d, missing, now) {
			lost = true
		}
		for _, loss := range p.Losses {
			g := ask.Gap{To: time.UnixMilli(loss.To), Detail: sender + ": " + loss.Detail}
			if loss.From != 0 {
				g.From = time.UnixMilli(loss.From)
			}
			lost = a.addLoss(g) || lost
		}
	}
	closed := a.recount(missing)
	decided, stays := a.resolveOffsets(c.made, f.hearing.oldest)
	sameRuns := maps.EqualFunc(a.Reducers, c.reducers, func(x, y reducerState) bool { return x.Run == y.Run })
	f.unsaved = f.unsaved || lost || closed || decided || !sameRuns
	a.Reducers = c.reducers

	// AsOf holds only together with what it leaves out, so they change together or not at all.
	var newlyOverdue bool
	if !c.through.IsZero() || a.AsOf.After(clock.Now()) {
		newlyOverdue = len(c.overdue) > len(a.Overdue)
		f.unsaved = f.unsaved || len(c.overdue) != len(a.Overdue)
		a.AsOf, a.Overdue, f.lingering = c.through, c.overdue, c.lingering
		f.dispel(c.made)
	}
	f.settled, f.awaited = c.made, c.awaited
	if lost || stays || newlyOverdue {
		f.metrics.gaps.Inc()
		f.log.Warn("answers will name a gap", "gaps", a.allGaps())
	}
}
