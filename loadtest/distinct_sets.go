package main

import (
	"context"
	"io"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/cespare/xxhash/v2"

	"github.com/hicam/hicam/bitmapagg"
)

const smallSetIDs = 10

func fillSet[ID any](j job, o *outcome, t bitmapagg.IDType, id func(uint64) ID, add func(*bitmapagg.Set, ID) error) (err error) {
	var s *bitmapagg.Set
	err = fill(o, j.IDs, id, func() { s = bitmapagg.New(t) },
		func(_ uint64, id ID) error { return add(s, id) },
		func() uint64 { return s.Count() })
	if err == nil {
		o.Stored, err = s.WriteTo(io.Discard)
	}
	return err
}

func hash64Job(_ context.Context, j job, o *outcome) error {
	return fillSet(j, o, bitmapagg.Hash64, texts(), (*bitmapagg.Set).AddBytes)
}

func uuidJob(_ context.Context, j job, o *outcome) error {
	return fillSet(j, o, bitmapagg.UUID, uuidID, func(s *bitmapagg.Set, id [16]byte) error { return s.AddUUIDs(id) })
}

func integerJob(id func(index, ids uint64) uint64) func(context.Context, job, *outcome) error {
	return func(_ context.Context, j job, o *outcome) error {
		return fillSet(j, o, bitmapagg.Integer, func(index uint64) uint64 { return id(index, j.IDs) },
			func(s *bitmapagg.Set, id uint64) error { return s.AddIntegers(id) })
	}
}

func smallSetsJob(_ context.Context, j job, o *outcome) error {
	sets := make([]*bitmapagg.Set, j.IDs/smallSetIDs)
	return fill(o, j.IDs, texts(),
		func() {
			for i := range sets {
				sets[i] = bitmapagg.New(bitmapagg.Hash64)
			}
		},
		func(index uint64, id []byte) error { return sets[index/smallSetIDs].AddBytes(id) },
		func() (n uint64) {
			for _, s := range sets {
				n += s.Count()
			}
			return n
		})
}

func smallMapsJob(_ context.Context, j job, o *outcome) error {
	sets := make([]map[uint64]struct{}, j.IDs/smallSetIDs)
	return fill(o, j.IDs, texts(),
		func() {
			for i := range sets {
				sets[i] = map[uint64]struct{}{}
			}
		},
		func(index uint64, id []byte) error {
			sets[index/smallSetIDs][xxhash.Sum64(id)] = struct{}{}
			return nil
		},
		func() (n uint64) {
			for _, s := range sets {
				n += uint64(len(s))
			}
			return n
		})
}

func mapJob(_ context.Context, j job, o *outcome) error {
	var set map[uint64]struct{}
	var size uint64
	if j.Presize {
		size = j.IDs
	}
	return fill(o, j.IDs, texts(), func() { set = make(map[uint64]struct{}, size) },
		func(_ uint64, id []byte) error { set[xxhash.Sum64(id)] = struct{}{}; return nil },
		func() uint64 { return uint64(len(set)) })
}

// chunkedRoaringJob lets a hash's top 16 bits choose the bitmap that keeps the other 48.
func chunkedRoaringJob(_ context.Context, j job, o *outcome) error {
	var chunks []roaring64.Bitmap
	err := fill(o, j.IDs, texts(), func() { chunks = make([]roaring64.Bitmap, bitmapagg.Chunks) },
		func(_ uint64, id []byte) error {
			hash := xxhash.Sum64(id)
			chunks[hash>>48].Add(hash & (1<<48 - 1))
			return nil
		},
		func() (n uint64) {
			for i := range chunks {
				n += chunks[i].GetCardinality()
			}
			return n
		})
	for i := range chunks {
		o.Stored += roaringSize(&chunks[i])
	}
	return err
}

func integerRoaringJob(_ context.Context, j job, o *outcome) error {
	var set *roaring64.Bitmap
	err := fill(o, j.IDs, func(index uint64) uint64 { return activeID(index, j.IDs) }, func() { set = roaring64.New() },
		func(_, id uint64) error { set.Add(id); return nil },
		func() uint64 { return set.GetCardinality() })
	o.Stored = roaringSize(set)
	return err
}

func roaringSize(b *roaring64.Bitmap) int64 {
	b.RunOptimize()
	return int64(b.GetSerializedSizeInBytes())
}
