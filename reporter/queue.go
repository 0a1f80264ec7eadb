package reporter

import (
	"context"
	"sync"
	"time"
)

// queue holds sealed batches until they are settled: acknowledged or given up.
//
// A batch waits without a home, and gets one as it first leaves. A home has one
// batch under way at a time, so a home that dies can strand only that one, and
// can never fill the queue.
type queue struct {
	limit  int
	dir    directory
	client *client
	ledger *ledger
	wake   signal

	mu       sync.Mutex
	waiting  []*batch             // oldest first; none has ever reached a reducer
	bytes    int                  // of waiting
	flights  map[string]*flight   // by home
	shunned  map[string]*setbacks // homes that failed lately
	suspects map[string]time.Time // homes whose batch another reducer had to take, and when
	lookups  setbacks             // times that batches waited with no reducer known
	patience patience
	lastSeq  uint64
	hurried  int           // callers waiting in Sync or Close
	progress chan struct{} // closed and replaced when a batch leaves or is settled
	stopped  bool
	cause    error                // the latest failure
	loggedAt map[string]time.Time // by message
}

func newQueue(limit int, dir directory, c *client, l *ledger) *queue {
	return &queue{
		limit: limit, dir: dir, client: c, ledger: l, wake: newSignal(),
		flights: map[string]*flight{}, shunned: map[string]*setbacks{}, progress: make(chan struct{}),
		suspects: map[string]time.Time{}, loggedAt: map[string]time.Time{},
	}
}

// cost is the memory that a waiting batch holds.
func (b *batch) cost() int { return len(b.body) + 192 }

func (q *queue) push(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lastSeq++
	b.seq = q.lastSeq
	q.waiting = append(q.waiting, b)
	q.bytes += b.cost()
	q.wake.raise()
}

func (q *queue) full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes >= q.limit
}

// hurry shortens the backoff until its result is called.
func (q *queue) hurry() (done func()) {
	change := func(n int) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.hurried += n
		q.wake.raise()
	}
	change(1)
	return func() { change(-1) }
}

func (q *queue) awaitRoom(ctx context.Context) error {
	return q.await(ctx, func() bool { return q.bytes < q.limit })
}

// awaitSettled waits for the batches pushed so far, and not for later ones.
func (q *queue) awaitSettled(ctx context.Context) error {
	q.mu.Lock()
	last := q.lastSeq
	q.mu.Unlock()
	return q.await(ctx, func() bool {
		for _, f := range q.flights {
			if f.seq <= last {
				return false
			}
		}
		return len(q.waiting) == 0 || q.waiting[0].seq > last
	})
}

func (q *queue) await(ctx context.Context, done func() bool) error {
	for {
		q.mu.Lock()
		ok, stopped, progress := done(), q.stopped, q.progress
		q.mu.Unlock()
		if ok {
			return nil
		}
		if stopped {
			return errClosed
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// announce wakes everyone in await. The caller holds mu.
func (q *queue) announce() {
	close(q.progress)
	q.progress = make(chan struct{})
}

// backlog counts the points that no reducer has counted, and those that one may have.
func (q *queue) backlog() (unsent, doubtful int, cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, b := range q.waiting {
		unsent += b.points
	}
	for _, f := range q.flights {
		if f.busy || !f.doubtSince.IsZero() {
			doubtful += f.points
		} else {
			unsent += f.points
		}
	}
	if v := q.dir.view(); len(v.reducers) == 0 {
		return unsent, doubtful, v.err
	}
	return unsent, doubtful, q.cause
}
