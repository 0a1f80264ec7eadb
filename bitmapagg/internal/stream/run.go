package stream

import (
	"context"
	"io"
	"math"
	"runtime"
	"sync"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

const (
	// A range costs each operand a search and a frame read twice, so it should have many
	// keys of each. Its size also bounds what combine holds.
	operandKeys    = 32 << 10
	minOperandKeys = 1 << 10
	minRangeKeys   = 64 << 10
	maxRangeKeys   = 4 << 20
	maxRanges      = 1 << 20 // a file can claim any count

	// A worker runs ahead of the consumer by at most queuedBatches of about batchKeys.
	batchKeys     = 16 << 10
	queuedBatches = 64
)

// Options say how to run an expression.
type Options struct {
	Workers   int           // 0 or less: all cores
	Progress  func(float64) // may be nil
	RangeKeys float64       // the operands' keys in one range; 0: chosen from their number
}

// A task is the work on one range.
type task[K block.Key] struct {
	span
	weight  float64
	batches chan *[]K // closed when count and err are set
	count   uint64
	err     error
}

// Run returns the number of keys in n. If emit is not nil, it gets them all, ascending, in
// batches that it must not keep. Emit and Progress are called on the caller's goroutine.
func Run[K block.Key](ctx context.Context, n Node[K], opts Options, emit func([]K) error) (uint64, error) {
	if opts.Workers <= 0 {
		opts.Workers = runtime.GOMAXPROCS(0)
	}
	tasks, total := plan[K](n.extents, opts)
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	spare := &sync.Pool{New: func() any { return new([]K) }}
	count, done, started := uint64(0), 0.0, 0
	for i, t := range tasks {
		for ; started < len(tasks) && started-i < opts.Workers; started++ {
			t := tasks[started]
			t.batches = make(chan *[]K, queuedBatches)
			workers.Go(func() {
				defer close(t.batches)
				t.err = t.run(ctx, n.open(ctx, t.span), spare, emit != nil)
			})
		}
		for batch := range t.batches {
			if err := emit(*batch); err != nil {
				return 0, err
			}
			spare.Put(batch)
		}
		if t.err != nil {
			return 0, t.err
		}
		count, done, tasks[i] = count+t.count, done+t.weight, nil
		if opts.Progress != nil && i+1 < len(tasks) {
			opts.Progress(min(done/total, 1))
		}
	}
	if opts.Progress != nil {
		opts.Progress(1)
	}
	return count, nil
}

func (t *task[K]) run(ctx context.Context, c cursor[K], spare *sync.Pool, send bool) (err error) {
	for err == nil {
		batch := spare.Get().(*[]K)
		keys := (*batch)[:0]
		for len(keys) < batchKeys && err == nil {
			keys, err = c.Append(keys)
		}
		if err != nil && err != io.EOF {
			return err
		}
		*batch = keys
		t.count += uint64(len(keys))
		if !send {
			spare.Put(batch)
			continue
		}
		select {
		case t.batches <- batch:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

// plan halves the key space until no range has too many keys. It returns the ranges in
// order, and the sum of their weights.
func plan[K block.Key](extents []extent, opts Options) (tasks []*task[K], total float64) {
	all := span{0, math.MaxUint64}
	total = weigh(extents, all)
	limit := opts.RangeKeys
	if operands := float64(len(extents)); limit == 0 {
		fair := max(total/float64(opts.Workers)/4, minRangeKeys, operands*minOperandKeys)
		limit = min(fair, max(operands*operandKeys, maxRangeKeys/8), maxRangeKeys)
	}
	limit = max(limit, total/maxRanges)
	var cut func(span)
	cut = func(s span) {
		weight := weigh(extents, s)
		if weight > limit && s.lo < s.hi {
			mid := s.lo + (s.hi-s.lo)/2
			cut(span{s.lo, mid})
			cut(span{mid + 1, s.hi})
		} else if last := len(tasks) - 1; last >= 0 && tasks[last].weight+weight <= limit {
			tasks[last].hi, tasks[last].weight = s.hi, tasks[last].weight+weight
		} else {
			tasks = append(tasks, &task[K]{span: s, weight: weight})
		}
	}
	cut(all)
	return tasks, total
}

// weigh estimates the operands' keys in s.
func weigh(extents []extent, s span) (keys float64) {
	for _, e := range extents {
		if both, ok := e.within(s); ok {
			keys += e.density * both.width()
		}
	}
	return keys
}
