package faults

import (
	"context"
	"sync"
)

// gate is one way through the network. Cuts may overlap; it is open once all are healed.
type gate struct {
	mu             sync.Mutex
	silent, abrupt int
	healed         chan struct{} // closed when the last silent cut ends
}

// cut closes the gate. A silent cut delays what passes until it is healed, as TCP does across lost
// packets; any other breaks connections.
func (g *gate) cut(silent bool) (heal func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !silent {
		g.abrupt++
	} else if g.silent++; g.silent == 1 {
		g.healed = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if !silent {
			g.abrupt--
		} else if g.silent--; g.silent == 0 {
			close(g.healed)
		}
	})
}

// pass waits out the silent cuts, and reports whether the connection survives.
func (g *gate) pass(ctx context.Context) bool {
	g.mu.Lock()
	silent, abrupt, healed := g.silent > 0, g.abrupt > 0, g.healed
	g.mu.Unlock()
	if !silent {
		return !abrupt
	}
	select {
	case <-healed:
		return !abrupt
	case <-ctx.Done():
		return false
	}
}
