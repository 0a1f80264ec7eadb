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

	countKey []byte // nil unless this is inside a Pair, and n holds two numbers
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
		c.take()
	}
	// The drain clears listed before it takes n. So either it takes this delta,
	// or this load sees false and lists the handle again.
	if !c.listed.Load() {
		c.r.list(c)
	}
}

// Pair is a handle on a sum and on the number of its terms, such as bytes and
// reads. Adding to both costs what adding to one [Counter] does.
type Pair struct {
	packed Counter
	sum    *Counter // for the terms that do not fit
}

// A Pair's word has the count above the sum. Terms are small enough that the
// count overflows first, and the word is emptied when the count is half way
// there, which makes it negative.
const (
	pairSumBits = 42
	maxPairTerm = 1 << (pairSumBits - (64 - pairSumBits))
)

// Pair returns a new handle on the series of sum and of count.
func (r *Reporter) Pair(sum, count *Counter) *Pair {
	return &Pair{packed: Counter{r: r, key: sum.key, countKey: count.key}, sum: sum}
}

// Add adds term to the sum and 1 to the count, without allocating. It returns
// which call this is, from 1, since the handle was last reported.
func (p *Pair) Add(term int64) int {
	if uint64(term) > maxPairTerm {
		p.sum.Add(term)
		term = 0
	}
	c := &p.packed
	word := c.n.Add(1<<pairSumBits | term)
	if word < 0 {
		c.r.handles.draining.Lock() // or a drain could return while these amounts are on their way
		c.take()
		c.r.handles.draining.Unlock()
	}
	if !c.listed.Load() {
		c.r.list(c)
	}
	return int(uint64(word) >> pairSumBits)
}

// take moves what the handle holds to the accumulator.
func (c *Counter) take() {
	n := c.n.Swap(0)
	if c.countKey != nil && n != 0 {
		_ = c.r.recordKey(c.countKey, sample{kind: counterKind, n: int64(uint64(n) >> pairSumBits)})
		n &= 1<<pairSumBits - 1
	}
	c.record(n)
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
		c.take()
		c = next
	}
}
