package bitmapagg_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
)

// drawn returns a set of n ids below limit, and its partial.
func drawn(t *testing.T, rng *rand.Rand, typ bitmapagg.IDType, n, limit int) (*bitmapagg.Set, []byte) {
	t.Helper()
	s := bitmapagg.New(typ)
	for range n {
		if err := s.Add(fmt.Sprintf("%032d", rng.IntN(limit))); err != nil {
			t.Fatal(err)
		}
	}
	return s, partialOf(t, s)
}

func partialOf(t *testing.T, s *bitmapagg.Set) []byte {
	t.Helper()
	var b bytes.Buffer
	if _, err := s.WriteTo(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestMissingIsSubtraction(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for typ := bitmapagg.Hash64; typ <= bitmapagg.Integer; typ++ {
		for _, size := range []int{0, 1, 300, 40_000} {
			set, data := drawn(t, rng, typ, size, 2*size+1)
			stored, err := bitmapagg.Open(bytes.NewReader(data), int64(len(data)))
			if err != nil {
				t.Fatal(err)
			}
			index := stored.Index()
			for _, probes := range []int{0, 1, 7, 200, size} {
				ids, _ := drawn(t, rng, typ, probes, 2*size+9)
				id := fmt.Sprintf("%032d", rng.IntN(2*size+9))
				want, _ := set.Contains(id)
				if got, err := index.Contains(id); got != want || err != nil {
					t.Errorf("%s, %s in %d: got %v, %v", typ, id, size, got, err)
				}
				got, err := index.Missing(ids)
				if err := errors.Join(err, ids.Subtract(set)); err != nil {
					t.Fatal(err)
				}
				if !bytes.Equal(partialOf(t, got), partialOf(t, ids)) {
					t.Errorf("%s, %d in %d: %d are missing, want %d", typ, probes, size, got.Count(), ids.Count())
				}
			}
			if size == 40_000 && typ != bitmapagg.Integer {
				data[len(data)/2] ^= 1
				for _, index := range []*bitmapagg.Index{index, stored.Index()} {
					if _, err := index.Missing(set); !errors.Is(err, bitmapagg.ErrInvalidPartial) {
						t.Errorf("%s: damage gave %v", typ, err)
					}
				}
			}
		}
	}
}

func TestSplitOfAStream(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for typ := bitmapagg.Hash64; typ <= bitmapagg.Integer; typ++ {
		for _, size := range []int{0, 9000} {
			set, data := drawn(t, rng, typ, size, 1<<30)
			all, sum, parts := bitmapagg.New(typ), uint64(0), 0
			take := func(part []byte) error {
				s, err := bitmapagg.Read(bytes.NewReader(part))
				if err != nil || len(part) > 1000 {
					t.Fatalf("a part of %d bytes: %v", len(part), err)
				}
				sum, parts = sum+s.Count(), parts+1
				return all.Merge(s)
			}
			if err := bitmapagg.Split(bytes.NewReader(data), 1000, take); err != nil || parts == 0 || sum != set.Count() || !bytes.Equal(partialOf(t, all), data) {
				t.Errorf("%s: %d ids in %d parts, want %d: %v", typ, sum, parts, set.Count(), err)
			}
			if err := bitmapagg.Split(bytes.NewReader(data[:len(data)-1]), 1000, take); !errors.Is(err, bitmapagg.ErrInvalidPartial) {
				t.Errorf("%s: a truncated partial gave %v", typ, err)
			}
		}
	}
}
