package bitmapagg

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"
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
		for i := range 16 {
			e := randomExpression(t, r, leaves[i%3*3:], i%4)
			requireSource(t, e, e.want, Options{Workers: r.IntN(4), rangeKeys: float64(r.IntN(3) * 700)})
		}
	})
}
