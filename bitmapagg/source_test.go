package bitmapagg

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

// named gives bytes a file's name.
type named struct {
	*bytes.Reader
	name string
}

func (n named) Name() string { return n.name }

func openBytes(data []byte) (*Stored, error) {
	return Open(named{bytes.NewReader(data), "monday.set"}, int64(len(data)))
}

func store(t testing.TB, s *Set) *Stored {
	t.Helper()
	stored, err := openBytes(encode(t, s))
	must(t, err)
	return stored
}

type modelled struct {
	Source
	want model
}

func chunkOf(t IDType, id string) int {
	k, _ := textKey(t, id)
	return int(k[0] >> chunkShift)
}

func randomExpression(t *testing.T, r *rand.Rand, leaves []modelled, depth int) modelled {
	if depth == 0 {
		return leaves[r.IntN(len(leaves))]
	}
	first := randomExpression(t, r, leaves, depth-1)
	want, op := maps.Clone(first.want), r.IntN(5)
	if op == 4 {
		from := r.IntN(2) * r.IntN(Chunks/2)
		end := min(Chunks, from+r.IntN(2*Chunks))
		maps.DeleteFunc(want, func(id string, _ bool) bool { c := chunkOf(first.Type(), id); return c < from || c >= end })
		return modelled{Slice(first, from, end), want}
	}
	sources := []Source{first}
	for range r.IntN(4) {
		next := randomExpression(t, r, leaves, r.IntN(depth))
		if sources = append(sources, next); op < 2 {
			maps.Copy(want, next.want)
		} else {
			maps.DeleteFunc(want, func(id string, _ bool) bool { return next.want[id] == (op == 3) })
		}
	}
	difference := func(s ...Source) (Source, error) { return Difference(s[0], s[1:]...) }
	src, err := []func(...Source) (Source, error){Union, Union, Intersection, difference}[op](sources...)
	must(t, err)
	return modelled{src, want}
}

// requireSource checks Count, Load and Write against the model.
func requireSource(t *testing.T, src Source, want model, opts Options) {
	t.Helper()
	done := 0.0
	counting := opts
	counting.Progress = func(fraction float64) {
		if !(fraction >= done && fraction <= 1) {
			t.Errorf("progress goes from %v to %v", done, fraction)
		}
		done = fraction
	}
	if n, err := Count(t.Context(), src, counting); err != nil || n != uint64(len(want)) || done != 1 {
		t.Fatalf("Count = %d, %v at progress %v; want %d", n, err, done, len(want))
	}
	s, err := Load(t.Context(), src, opts)
	must(t, err)
	requireEqual(t, "loaded", s, want)
	var buf bytes.Buffer
	if n, err := Write(t.Context(), &buf, src, opts); err != nil || n != s.Count() || !bytes.Equal(buf.Bytes(), encode(t, s)) {
		t.Fatalf("Write = %d, %v; want %d ids and the bytes of WriteTo", n, err, s.Count())
	}
}

func TestExpressionsMatchAMap(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		var leaves []modelled
		for _, n := range []uint64{0, 1, 100, 1000, 1500, 5000} {
			s, m := sh.build(t, r, n)
			leaves = append(leaves, modelled{s, m}, modelled{store(t, s), m})
		}
		for i := range 12 {
			e := randomExpression(t, r, leaves[i%3*3:], i%4)
			requireSource(t, e, e.want, Options{Workers: r.IntN(4), rangeKeys: float64(r.IntN(3) * 700)})
		}
	})
}

func TestThousandsOfOperandsMatchAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, sh := range []shape{shapes[0], shapes[1], shapes[4]} {
		common, both := sh.build(t, r, 3)
		from, only := sh.build(t, r, 2000)
		all, sources := maps.Clone(both), []Source{}
		var chained Source = New(sh.typ)
		for range 1100 {
			s, id := common.Clone(), sh.draw(r, 2000)
			must(t, s.Add(id))
			all[id], sources = true, append(sources, store(t, s))
			chained = mustSource(t)(Union(chained, s))
		}
		maps.DeleteFunc(only, func(id string, _ bool) bool { return all[id] })
		opts := Options{rangeKeys: 3000}
		requireSource(t, mustSource(t)(Union(sources...)), all, opts)
		requireSource(t, chained, all, opts)
		requireSource(t, mustSource(t)(Intersection(sources...)), both, opts)
		requireSource(t, mustSource(t)(Difference(from, sources...)), only, opts)
	}
}

func mustSource(t testing.TB) func(Source, error) Source {
	return func(src Source, err error) Source {
		t.Helper()
		must(t, err)
		return src
	}
}

func requireError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

// heapProbe records the greatest live heap that it sees, at every 500th read.
type heapProbe struct {
	io.ReaderAt
	reads, peak *uint64
}

func liveHeap() uint64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m.HeapAlloc
}

func (p heapProbe) ReadAt(b []byte, at int64) (int, error) {
	if *p.reads++; *p.reads%500 == 0 {
		*p.peak = max(*p.peak, liveHeap())
	}
	return p.ReaderAt.ReadAt(b, at)
}

func TestManyOperandsAreNotAllOpenAtOnce(t *testing.T) {
	const operands, ids = 3000, 600
	data := encode(t, hashSet(t, 0, ids))
	var reads, peak uint64
	s, err := Open(heapProbe{bytes.NewReader(data), &reads, &peak}, int64(len(data)))
	must(t, err)
	all := mustSource(t)(Union(slices.Repeat([]Source{s}, operands)...))
	before := liveHeap()
	n, err := Count(t.Context(), all, Options{Workers: 1})
	if grown := int64(peak - before); n != ids || err != nil || peak == 0 || grown > int64(operands*len(data)/2) {
		t.Errorf("Count = %d, %v with %d bytes of heap for %d of operands", n, err, grown, operands*len(data))
	}
}

func TestBadExpressionsAreNamed(t *testing.T) {
	a, b := New(Hash64), store(t, New(UUID))
	_, err := Union(a, a, b)
	requireError(t, err, "hash64", "uuid", "monday.set")
	_, err = Intersection(b, Slice(a, 0, 1))
	requireError(t, err, "hash64", "uuid")
	_, err = Difference(a, New(Integer))
	requireError(t, err, "hash64", "integer")
	_, err = Union()
	requireError(t, err, "at least one")
	for _, c := range [][2]int{{-1, 5}, {5, 4}, {0, Chunks + 1}} {
		_, err = Count(t.Context(), Slice(Slice(a, c[0], c[1]), 0, 1), Options{})
		requireError(t, err, "chunk range")
		_, err = Union(a, Slice(a, c[0], c[1]))
		requireError(t, err, "chunk range")
	}
	for _, c := range []int{0, 7, Chunks} {
		requireSource(t, Slice(hashSet(t, 0, 100), c, c), model{}, Options{})
	}
}

func TestStoppingEarlyLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t)
	s, opts := store(t, hashSet(t, 0, 20000)), Options{Workers: 4, rangeKeys: 500}
	r, w := io.Pipe()
	must(t, r.Close())
	if _, err := Write(t.Context(), w, s, opts); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Write to a closed pipe: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts.Progress = func(fraction float64) {
		if fraction > 0.5 {
			cancel()
		}
	}
	var buf bytes.Buffer
	if n, err := Write(ctx, &buf, s, opts); n != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Write = %d, %v", n, err)
	}
	requireInvalid(t, buf.Bytes(), "the output of a cancelled Write")
}

func TestSharedExpressionsAreRefusedBeforeTheyExplode(t *testing.T) {
	days := func(keep func(Source) Source) (seen Source, err error) {
		seen = New(Hash64)
		for day := range uint64(70) {
			fresh, err := Difference(hashSet(t, day, 2), seen)
			if err != nil {
				return nil, err
			}
			if seen, err = Union(seen, fresh); err != nil {
				return nil, err
			}
			seen = keep(seen)
		}
		return seen, nil
	}
	_, err := days(func(seen Source) Source { return Slice(seen, 0, Chunks) })
	requireError(t, err, "1048576", "Load")

	seen, err := days(func(seen Source) Source { return mustSource(t)(Load(t.Context(), seen, Options{})) })
	must(t, err)
	if n, err := Count(t.Context(), seen, Options{}); n != 71 || err != nil {
		t.Errorf("loading each day gives %d ids, %v; want 71", n, err)
	}
}
