package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// gcHeadroom is how much garbage may gather beside a small heap.
const gcHeadroom = 24 << 20

// paceGC lets a large heap grow by a quarter between collections, where Go would
// let it double. Such a heap is tables without pointers, so a collection costs
// little. It returns when ctx ends, or at once if GOGC is set.
func paceGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 100
	for ticks := time.Tick(100 * time.Millisecond); ; {
		metrics.Read(live)
		percent := int(100 * gcHeadroom / max(live[0].Value.Uint64(), gcHeadroom/4))
		if percent = max(25, percent/25*25); percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
