// Package handle is the lock-free side of the reporter's counters. It is apart so that fsclient can
// use a [Pair], which is no part of the reporter's API.
package handle

import "sync/atomic"

// Counter holds what was added to one series since it was last drained.
//
// reporter.Counter embeds it, so any method that it exported would become public.
type Counter struct {
	n      atomic.Int64
	listed atomic.Bool // on the list, or about to be
	next   *Counter    // owned by whoever set listed, then by the drain
	list   *List
	key    []byte

	countKey []byte // nil unless this is inside a Pair, and n holds two numbers
}

// A handle takes only small deltas and is emptied once it is large, so millions
// of goroutines would have to be inside Add at once for it to wrap.
const (
	maxDelta = 1 << 40
	maxSum   = 1 << 60
)

// Add adds delta.
func (c *Counter) Add(delta int64) {
	if delta > maxDelta || delta < -maxDelta {
		c.record(delta)
		if c.list.Closed.Load() {
			c.list.Late()
		}
		return
	}
	if n := c.n.Add(delta); n > maxSum || n < -maxSum {
		c.take()
	}
	// The drain clears listed before it takes n. So either it takes this delta,
	// or this load sees false and lists the handle again.
	if !c.listed.Load() {
		c.list.push(c)
	}
}

// take moves what the handle holds to the list's owner.
func (c *Counter) take() {
	n := c.n.Swap(0)
	if c.countKey != nil && n != 0 {
		c.list.Record(c.countKey, int64(uint64(n)>>pairSumBits))
		n &= 1<<pairSumBits - 1
	}
	c.record(n)
}

func (c *Counter) record(delta int64) {
	if delta != 0 {
		c.list.Record(c.key, delta)
	}
}
