package bitmapagg

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/interchange"
)

// A RoaringFormat is a way to store a Roaring bitmap. Their first bytes overlap, so the
// caller must say which one a file has.
type RoaringFormat string

const (
	// Roaring32 is the standard format of 32-bit bitmaps.
	Roaring32 RoaringFormat = "roaring32"
	// Roaring64 is the portable format of 64-bit bitmaps.
	Roaring64 RoaringFormat = "roaring64"
	// JavaNavigable is the default format of Java's Roaring64NavigableMap.
	JavaNavigable RoaringFormat = "java-navigable"
	// JavaART is the format of Java's Roaring64Bitmap.
	JavaART RoaringFormat = "java-art"
)

// MaxRoaringIDs is the most that [ReadRoaring] takes from one bitmap: about 6 GiB as a set
// of scattered ids. There is a limit because a megabyte of runs can stand for billions.
const MaxRoaringIDs = 1 << 30

// ReadRoaring reads r to its end, which must be exactly one bitmap. Its values become
// [Integer] ids, or the hashes of a [Hash64] set (see [Set.AddHashes]). The result is a
// [Source], so [Union] merges it with stored partials.
//
// The bitmap is validated, but these formats have no checksum: a changed value goes unseen.
// Besides the result, reading holds one 32-bit bitmap at a time and any that are mostly
// runs; for [JavaART], 16 bytes a container and 16 a run.
func ReadRoaring(r io.Reader, format RoaringFormat, as IDType) (*Set, error) {
	return readRoaring(r, format, as, MaxRoaringIDs)
}

func readRoaring(r io.Reader, format RoaringFormat, as IDType, limit uint64) (*Set, error) {
	if as != Integer && as != Hash64 {
		return nil, fmt.Errorf("cannot read a Roaring bitmap as %s ids; use integer or hash64", as)
	}
	s := New(as)
	err := interchange.Read(r, string(format), limit, func(v uint64) {
		if as == Integer {
			v = integerKey(v)
		}
		s.narrow.Add(block.Narrow{v})
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// RoaringOptions say how [WriteRoaring] works. The zero value is fine.
type RoaringOptions struct {
	// Options say how to read the source. Progress covers the whole call.
	Options
	// Sort is the memory and the temporary directory for putting integers in numeric order.
	Sort BuilderOptions

	_ struct{} // literals must name their fields, so that more can come
}

// WriteRoaring writes the ids of an [Integer] source, or the hashes of a [Hash64] one, in
// the format [Roaring64], and returns their number. That takes 22 bytes a hash. The bitmap
// does not record the type, and may be larger than [ReadRoaring] takes.
func WriteRoaring(ctx context.Context, w io.Writer, src Source, opts RoaringOptions) (count uint64, err error) {
	done, passes := 0.0, 2.0 // the format starts with a count, which takes a pass to find
	pass := func(value func(head uint64) uint64, emit func([]uint64) error) (err error) {
		o := opts.Options
		if o.Progress != nil {
			o.Progress = func(fraction float64) { opts.Progress((done + fraction) / passes) }
		}
		var values []uint64
		count, err = run(ctx, src, o, func(keys []block.Narrow) error {
			values = values[:0]
			for _, k := range keys {
				values = append(values, value(k[0]))
			}
			return emit(values)
		})
		done++
		return err
	}
	switch src.Type() {
	case UUID:
		return 0, errors.New("cannot write uuid ids as a Roaring bitmap, whose values have 64 bits")
	case Integer:
		// A hash is its own key, so a set of hashes is in numeric order.
		passes++
		b := NewBuilder(Hash64, opts.Sort)
		defer func() { err = errors.Join(err, b.Close()) }()
		if err := pass(keyInteger, func(ids []uint64) error { return b.AddHashes(ids...) }); err != nil {
			return 0, err
		}
		if src, err = b.Finish(); err != nil {
			return 0, err
		}
	}
	err = interchange.Write(w, func(emit func([]uint64) error) error {
		return pass(func(hash uint64) uint64 { return hash }, emit)
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}
