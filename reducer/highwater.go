package reducer

import (
	"math"
	"sync"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
)

// highWaterDir is apart from the logs, so that removing a log leaves its mark.
const highWaterDir = "high-water"

// highWater records how far a log of batches was durable when the last of them was
// acknowledged, and the windows that they fall in.
//
// A crash leaves a log that ends in a torn record, and so does damage. The mark tells
// them apart: what is missing before it was acknowledged. It is written after the log's
// fsync and is not synced itself, so a power loss can leave it behind but never ahead.
//
// Its file is a [mark.HighWater] of start, end, and the bounds of the windows.
type highWater struct {
	window time.Duration

	mu         sync.Mutex
	file       *mark.HighWater
	start, end int64 // the batches between these positions are still needed
	// The windows of those batches. Only the journal has any in flushing.
	recent, flushing timeRange
}

func openHighWater(fs vfs.FS, name string, window time.Duration) (*highWater, error) {
	file, at, err := mark.OpenHighWater(fs, name, 4)
	if err != nil {
		return nil, err
	}
	h := &highWater{window: window, file: file}
	if at != nil {
		h.start, h.end, h.recent = at[0], at[1], timeRange{at[2], at[3]}
	}
	return h, nil
}

// save needs h.mu.
func (h *highWater) save() {
	all := h.recent.union(h.flushing)
	h.file.Set(h.start, h.end, all.from, all.to)
}

// raise notes a batch that is about to be acknowledged, and how far the log is durable.
// Batches that share an fsync and a window share one write.
func (h *highWater) raise(durable, timeMS int64) {
	h.cover(durable, windowAround(timeMS, h.window))
}

func (h *highWater) cover(durable int64, windows timeRange) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wider := h.recent.union(windows)
	if durable > h.end || wider != h.recent {
		h.end, h.recent = max(h.end, durable), wider
		h.save()
	}
}

// startFlush sets apart the windows so far, for release to forget.
func (h *highWater) startFlush() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.flushing, h.recent = h.flushing.union(h.recent), timeRange{}
}

// release notes that the batches before a position have been flushed or handed over.
func (h *highWater) release(pos int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.start, h.flushing = pos, timeRange{}
	h.save()
}

// reset describes a log that has just been read, up to end.
func (h *highWater) reset(end int64, windows timeRange) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.end, h.recent = end, windows
	h.save()
}

// extent says that the needed batches before a position all fall in some windows.
type extent struct {
	end     int64
	windows timeRange
}

func (h *highWater) current() extent {
	h.mu.Lock()
	defer h.mu.Unlock()
	return extent{h.end, h.recent.union(h.flushing)}
}

// Close implements io.Closer.
func (h *highWater) Close() error { return h.file.Close() }

// timeRange is in Unix milliseconds, and excludes to. The zero value is empty.
type timeRange struct{ from, to int64 }

var anyTime = timeRange{0, math.MaxInt64}

func windowAround(timeMS int64, width time.Duration) timeRange {
	start := timeMS - timeMS%width.Milliseconds()
	return timeRange{start, start + width.Milliseconds()}
}

func (a timeRange) union(b timeRange) timeRange {
	switch (timeRange{}) {
	case a:
		return b
	case b:
		return a
	}
	return timeRange{min(a.from, b.from), max(a.to, b.to)}
}
