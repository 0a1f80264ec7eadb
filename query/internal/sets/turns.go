package sets

import (
	"context"
	"sync/atomic"

	"github.com/hicam/hicam/query/internal/ask"
)

const (
	maxLongCounts    = 2
	maxWaitingCounts = 16
)

// turns keeps long counts from taking all the cores and memory.
type turns struct {
	running chan struct{}
	waiting *atomic.Int32
}

func newTurns() turns { return turns{make(chan struct{}, maxLongCounts), new(atomic.Int32)} }

func (t turns) take(ctx context.Context) error {
	defer t.waiting.Add(-1)
	if t.waiting.Add(1) > maxWaitingCounts {
		return ask.Errorf(ask.ErrBusy, "%d long counts are running and %d are waiting; try again later", maxLongCounts, maxWaitingCounts)
	}
	select {
	case t.running <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turns) give() { <-t.running }
