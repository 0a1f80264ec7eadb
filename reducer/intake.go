package reducer

import (
	"container/list"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// intakeBytes bounds the memory of all requests in progress.
	intakeBytes = 256 << 20
	smallBytes  = 64 << 10
	largeBytes  = 1 << 20
	// A sender that has not filled its buffer in this long may lose it to another.
	stallTime = 250 * time.Millisecond
)

var (
	errIntakeFull = refuse(http.StatusTooManyRequests, "busy", "too many bytes of batches are arriving at once; retry")
	errStalled    = refuse(http.StatusServiceUnavailable, "incomplete", "the body stopped arriving while other batches needed its memory; retry")
)

// limitFor returns how full the intake may be with a new buffer of this size in
// it. Larger ones must leave more, so that they cannot shut out ordinary batches.
func limitFor(size int) int64 {
	switch {
	case size <= smallBytes:
		return intakeBytes
	case size <= largeBytes:
		return intakeBytes * 7 / 8
	}
	return intakeBytes * 3 / 4
}

// intake accounts for the memory of the requests in progress. While there is enough,
// a slow sender may take until the read timeout. Once there is not, those that have
// kept it waiting longest are cut off, so stalled senders cannot get others refused.
type intake struct {
	used atomic.Int64

	mu    sync.Mutex
	waits list.List // of *wait, the oldest first
}

// wait is a buffer that its sender has yet to fill.
type wait struct {
	bytes     int64
	since     time.Time
	interrupt func() error // ends the read
	evicted   bool
}

// await runs read, which fills a buffer that is already counted. It fails with
// errStalled if it was interrupted for the sake of that memory.
func (in *intake) await(bytes int, interrupt func() error, read func() error) error {
	w := &wait{bytes: int64(bytes), since: time.Now(), interrupt: interrupt}
	in.mu.Lock()
	element := in.waits.PushBack(w)
	in.mu.Unlock()

	err := read()

	in.mu.Lock()
	defer in.mu.Unlock()
	in.waits.Remove(element)
	if w.evicted {
		in.used.Add(w.bytes) // until the request releases it, as any other does
		return errStalled
	}
	return err
}

// fits reports whether the memory in use is within limit, once stalled senders are cut
// off. Theirs counts as free from then on, which it is as soon as their goroutines run.
func (in *intake) fits(limit int64) bool {
	if in.used.Load() <= limit {
		return true
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.used.Load() > limit {
		oldest := in.waits.Front()
		if oldest == nil || time.Since(oldest.Value.(*wait).since) < stallTime {
			return false
		}
		w := in.waits.Remove(oldest).(*wait)
		if w.interrupt() == nil {
			w.evicted = true
			in.used.Add(-w.bytes)
		}
	}
	return true
}
