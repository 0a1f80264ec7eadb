package bitmapagg

import (
	"bytes"
	"io"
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
