package reporter

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Counter is a handle on one counter series, for hot paths. It needs no
// release: the Reporter refers to it only while it holds an unreported amount.
// Several handles on the same series add up.
type Counter struct {
	n      atomic.Int64
	listed atomic.Bool // on the Reporter's list, or about to be
	next   *Counter    // owned by whoever set listed, then by the drain
	r      *Reporter
	key    []byte
}

// Counter returns a new handle on a counter. It does not keep tags.
func (r *Reporter) Counter(name string, tags map[string]string) *Counter {
	var buf [512]byte
	key := r.keys.appendKey(buf[:0], counterKind, 0, name, tags)
	return &Counter{r: r, key: append([]byte(nil), key...)}
}

// A handle takes only small deltas and is emptied once it is large, so millions
// of goroutines would have to be inside Add at once for it to wrap.
const (
	maxHandleDelta = 1 << 40
	maxHandleSum   = 1 << 60
)

// Add adds delta. Up to 2^40 at a time, it neither allocates nor locks.
func (c *Counter) Add(delta int64) {
	if delta > maxHandleDelta || delta < -maxHandleDelta {
		c.record(delta)
		c.r.warnIfClosed()
		return
	}
	if n := c.n.Add(delta); n > maxHandleSum || n < -maxHandleSum {
		c.record(c.n.Swap(0))
	}
	// The drain clears listed before it takes n. So either it takes this delta,
	// or this load sees false and lists the handle again.
	if !c.listed.Load() {
		c.r.list(c)
	}
}

func (c *Counter) record(delta int64) {
	if delta != 0 {
		_ = c.r.recordKey(c.key, sample{kind: counterKind, n: delta}) // only a member can be invalid
	}
}

// handleList is a lock-free stack of the handles added to since the last drain.
type handleList struct {
	head     atomic.Pointer[Counter]
	pushing  [2]atomic.Int64 // goroutines that may have set listed and not yet pushed
	side     atomic.Uint32   // the half of pushing that newcomers use
	pushes   atomic.Uint64
	draining sync.Mutex // so that no drain returns while another still holds amounts
}

// drainEvery bounds the list when a program opens handles by the million.
const drainEvery = 4096

func (r *Reporter) list(c *Counter) {
	l := &r.handles
	pushing := &l.pushing[l.side.Load()]
	pushing.Add(1)
	if c.listed.CompareAndSwap(false, true) {
		for c.next = l.head.Load(); !l.head.CompareAndSwap(c.next, c); {
			c.next = l.head.Load()
		}
	}
	pushing.Add(-1)
	if r.closed.Load() {
		r.drainHandles() // nobody else will, and the drop must not be silent
		r.warnIfClosed()
	} else if l.pushes.Add(1)%drainEvery == 0 {
		r.crowded.raise()
	}
}

// drainHandles moves the amount of every Add that has returned to the accumulator.
func (r *Reporter) drainHandles() {
	l := &r.handles
	l.draining.Lock()
	defer l.draining.Unlock()
	// An Add may have returned trusting a push that another has yet to finish.
	// Newcomers are sent to the other side, so that each wait ends.
	for range l.pushing {
		side := l.side.Swap(1 - l.side.Load())
		for l.pushing[side].Load() != 0 {
			runtime.Gosched()
		}
	}
	for c := l.head.Swap(nil); c != nil; {
		next := c.next
		c.next = nil
		c.listed.Store(false)
		c.record(c.n.Swap(0))
		c = next
	}
}
