package reducer

import (
	"context"
	"net/http"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// A batch that has waited this long for a decoder shows overload.
	longWait = 200 * time.Millisecond
	// In overload, so many batches may wait for each decoder: enough to keep it busy.
	shortQueue = 32
	// Overload is over when no batch has been refused for this long.
	calmTime = time.Second
)

var errOverloaded = refuse(http.StatusTooManyRequests, "busy", "batches are arriving faster than the reducer can take them; retry")

// decoderQueue gives each core one batch to decode at a time. It is where batches
// pile up when the CPU is short, and a compressed one is too small for the limit
// on memory to stop that in time. A burst may queue freely. Once the wait has grown
// long, the queue is kept short, and what does not fit is refused at once.
type decoderQueue struct {
	slots *semaphore.Weighted
	short int

	mu         sync.Mutex
	waiting    int
	overloadAt time.Time // its latest sign
}

func newDecoderQueue(decoders int) *decoderQueue {
	return &decoderQueue{slots: semaphore.NewWeighted(int64(decoders)), short: decoders * shortQueue}
}

// enter waits for a decoder. Unless it fails, the caller must leave.
func (q *decoderQueue) enter(ctx context.Context) error {
	start := time.Now()
	if !q.join(start) {
		return errOverloaded
	}
	// With every core busy, requests wait unseen in Go's scheduler, and each finds a
	// decoder free when it runs at last. Yielding lets them all join first.
	runtime.Gosched()
	err := q.slots.Acquire(ctx, 1)

	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting--
	if time.Since(start) >= longWait {
		q.overloadAt = time.Now()
	}
	if err != nil {
		return errSenderLeft
	}
	return nil
}

func (q *decoderQueue) join(now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting >= q.short && now.Sub(q.overloadAt) < calmTime {
		q.overloadAt = now
		return false
	}
	q.waiting++
	return true
}

func (q *decoderQueue) leave() { q.slots.Release(1) }
