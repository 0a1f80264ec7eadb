package distinct

import (
	"context"
	"errors"
	"io"

	"github.com/hicam/hicam/bitmapagg"
)

// writeRoaring writes src, which has count ids. Roaring needs integers in numeric order, and
// bitmapagg would sort them with a budget and a directory of its own. So they are passed to it as
// hashes, which a set keeps in that order and which give the same bytes.
func writeRoaring(ctx context.Context, w io.Writer, src bitmapagg.Source, count uint64, spill bitmapagg.BuilderOptions) (err error) {
	if src.Type() != bitmapagg.Integer {
		return bitmapagg.WriteRoaring(ctx, w, src)
	}
	sorter := bitmapagg.NewBuilder(bitmapagg.Hash64, spill)
	defer func() { err = errors.Join(err, sorter.Close()) }()
	const idsAtOnce = 1 << 20
	step := max(1, bitmapagg.Chunks/int(1+count/idsAtOnce))
	for first := 0; first < bitmapagg.Chunks; first += step {
		part, err := bitmapagg.Load(ctx, bitmapagg.Slice(src, first, min(first+step, bitmapagg.Chunks)), bitmapagg.Options{})
		if err != nil {
			return err
		}
		ids, err := part.Integers()
		if err != nil {
			return err
		}
		for id := range ids {
			if err := sorter.AddHashes(id); err != nil {
				return err
			}
		}
	}
	sorted, err := sorter.Finish()
	if err != nil {
		return err
	}
	return bitmapagg.WriteRoaring(ctx, w, sorted)
}
