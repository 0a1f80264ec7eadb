package store

import (
	"context"

	"github.com/hicam/hicam/query/internal/ask"
)

// Each question already uses every core. A few run at once so that a slow one does
// not hold up the quick ones, and no more, as they share the memory.
const (
	maxRunning  = 4
	maxAdmitted = 256
)

type admission struct{ admitted, running chan struct{} }

func newAdmission() admission {
	return admission{make(chan struct{}, maxAdmitted), make(chan struct{}, maxRunning)}
}

// run calls answer when its turn comes.
func (a admission) run(ctx context.Context, answer func() error) error {
	select {
	case a.admitted <- struct{}{}:
		defer func() { <-a.admitted }()
	default:
		return ask.Errorf(ask.ErrBusy, "%d questions are already waiting; try again shortly", maxAdmitted-maxRunning)
	}
	select {
	case a.running <- struct{}{}:
		defer func() { <-a.running }()
		return answer()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
