package bitmapagg

import (
	"context"
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
	"github.com/hicam/hicam/bitmapagg/internal/stream"
)

// Options say how to read a [Source]. The zero value is fine.
type Options struct {
	// Workers is the number of key ranges read at once; 0 means one for each core. A worker
	// holds about 24 KiB of each stored operand, or up to 1 MiB of one with long runs of
	// integers, and reads at most 256 operands of an operator at a time.
	Workers int
	// Progress, if not nil, is called on the caller's goroutine with the fraction read so
	// far, which never falls and ends at 1.
	Progress func(fraction float64)

	rangeKeys float64 // lets tests put many seams in small sets
}

// Count returns the number of ids in src. It verifies all that it reads, and reads every
// operand to its end: damage is an error, never a smaller count.
func Count(ctx context.Context, src Source, opts Options) (uint64, error) {
	if src.Type() == UUID {
		return run[block.Wide](ctx, src, opts, nil)
	}
	return run[block.Narrow](ctx, src, opts, nil)
}

// Write writes src as one partial, with the bytes that [Set.WriteTo] gives for the same
// ids, and returns their number. What it has written before an error is no valid partial.
func Write(ctx context.Context, w io.Writer, src Source, opts Options) (count uint64, err error) {
	if src.Type() == UUID {
		return write[block.Wide](ctx, w, src, opts)
	}
	return write[block.Narrow](ctx, w, src, opts)
}

// Load returns the ids of src as a new set in memory.
func Load(ctx context.Context, src Source, opts Options) (_ *Set, err error) {
	s := &Set{typ: src.Type()}
	if s.typ == UUID {
		s.wide, err = load[block.Wide](ctx, src, opts)
	} else {
		s.narrow, err = load[block.Narrow](ctx, src, opts)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func write[K block.Key](ctx context.Context, dst io.Writer, src Source, opts Options) (uint64, error) {
	w := partial.NewWriter[K](dst, src.Type().header())
	count, err := run(ctx, src, opts, w.Append)
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return 0, err
	}
	return count, nil
}

func load[K block.Key](ctx context.Context, src Source, opts Options) (*keyset.Set[K], error) {
	var l keyset.Loader[K]
	_, err := run(ctx, src, opts, func(keys []K) error {
		l.Append(keys)
		return nil
	})
	return l.Finish(), err
}

func run[K block.Key](ctx context.Context, src Source, opts Options, emit func([]K) error) (uint64, error) {
	e := src.expression()
	if e.err != nil {
		return 0, e.err
	}
	return stream.Run(ctx, compile[K](e), stream.Options{Workers: opts.Workers, Progress: opts.Progress, RangeKeys: opts.rangeKeys}, emit)
}
