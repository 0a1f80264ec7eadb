package bitmapagg

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

func hashSet(t testing.TB, from, n uint64) *Set {
	s := New(Hash64)
	for i := range n {
		if err := s.AddHashes(mix(from + i)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func BenchmarkAddHashes(b *testing.B) {
	s := hashSet(b, 0, uint64(b.N))
	b.ReportMetric(float64(s.MemoryBytes())/float64(s.Count()), "heap-B/id")
}

func BenchmarkAddToGoMap(b *testing.B) {
	m := map[uint64]struct{}{}
	for i := range uint64(b.N) {
		m[mix(i)] = struct{}{}
	}
}

func BenchmarkContains(b *testing.B) {
	s := hashSet(b, 0, 4<<20)
	for i := uint64(0); b.Loop(); i++ {
		_, _ = s.Contains(decimal(i))
	}
}

func BenchmarkTinyPartial(b *testing.B) {
	s, into := hashSet(b, 0, 10), hashSet(b, 0, 1<<20)
	b.ReportAllocs()
	for b.Loop() {
		must(b, into.Merge(decode(b, encode(b, s))))
	}
}

func BenchmarkWriteTo(b *testing.B) {
	s := hashSet(b, 0, 4<<20)
	for b.Loop() {
		_, _ = s.WriteTo(io.Discard)
	}
	b.ReportMetric(float64(s.Count())*float64(b.N)/b.Elapsed().Seconds(), "ids/s")
}

func BenchmarkStreamKeys(b *testing.B) {
	s := hashSet(b, 0, 4<<20)
	data := encode(b, s)
	var keys []block.Narrow
	for b.Loop() {
		r := partial.NewReader[block.Narrow](bytes.NewReader(data[partial.HeaderSize:]), Hash64.header(), 0)
		for err := error(nil); err != io.EOF; {
			must(b, err)
			keys, err = r.NextKeys(keys[:0])
		}
	}
	b.ReportMetric(float64(s.Count())*float64(b.N)/b.Elapsed().Seconds(), "ids/s")
}

// BenchmarkUnionOfDays counts 90 stored days, each a random sample of a population.
func BenchmarkUnionOfDays(b *testing.B) {
	const days, daily = 90, 200_000
	for _, c := range []struct {
		name       string
		typ        IDType
		population uint64
	}{{"loyal", Hash64, 5 * daily}, {"fickle", Hash64, 30 * daily}, {"disjoint", Hash64, 1 << 60}, {"integer", Integer, 50 * daily}} {
		b.Run(c.name, func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 1))
			var sources []Source
			var members uint64
			for range days {
				s := New(c.typ)
				for range daily {
					if id := r.Uint64N(c.population); c.typ == Integer {
						_ = s.AddIntegers(id)
					} else {
						_ = s.AddHashes(mix(id))
					}
				}
				sources, members = append(sources, store(b, s)), members+s.Count()
			}
			all, err := Union(sources...)
			must(b, err)
			for b.Loop() {
				_, err := Count(b.Context(), all, Options{Workers: 1})
				must(b, err)
			}
			b.ReportMetric(float64(members)*float64(b.N)/b.Elapsed().Seconds(), "members/s")
		})
	}
}

func BenchmarkStoredContains(b *testing.B) {
	s := store(b, hashSet(b, 0, 4<<20))
	for i := uint64(0); b.Loop(); i++ {
		_, _ = s.Contains(decimal(i))
	}
}
