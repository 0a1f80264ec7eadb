package handle

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// List is a lock-free stack of the handles added to since the last drain. Its
// owner sets every exported field before the first use.
type List struct {
	// Record takes the amounts that leave the handles.
	Record func(key []byte, delta int64)
	// Crowded asks for a Drain soon.
	Crowded func()
	// Closed is set once the owner drains no more. Late is called after an Add from then on.
	Closed *atomic.Bool
	Late   func()

	head     atomic.Pointer[Counter]
	pushing  [2]atomic.Int64 // goroutines that may have set listed and not yet pushed
	side     atomic.Uint32   // the half of pushing that newcomers use
	pushes   atomic.Uint64
	draining sync.Mutex // so that no drain returns while another still holds amounts
}

// drainEvery bounds the list when a program opens handles by the million.
const drainEvery = 4096

// Bind makes c, which is unused, a handle on the series with this key.
func (l *List) Bind(c *Counter, key []byte) { c.list, c.key = l, key }

func (l *List) push(c *Counter) {
	pushing := &l.pushing[l.side.Load()]
	pushing.Add(1)
	if c.listed.CompareAndSwap(false, true) {
		for c.next = l.head.Load(); !l.head.CompareAndSwap(c.next, c); {
			c.next = l.head.Load()
		}
	}
	pushing.Add(-1)
	if l.Closed.Load() {
		l.Drain() // nobody else will, and the drop must not be silent
		l.Late()
	} else if l.pushes.Add(1)%drainEvery == 0 {
		l.Crowded()
	}
}

// Drain records the amount of every Add that has returned.
func (l *List) Drain() {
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
