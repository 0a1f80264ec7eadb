package bitmapagg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A shape draws ids in canonical text; about half of 2n draws' worth repeat between sets.
type shape struct {
	name string
	typ  IDType
	draw func(r *rand.Rand, n uint64) string
}

func decimal(v uint64) string { return strconv.FormatUint(v, 10) }

func uuidText(hi, lo uint64) string {
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", hi>>32, hi>>16&0xFFFF, hi&0xFFFF, lo>>48, lo&(1<<48-1))
}

var shapes = []shape{
	{"text", Hash64, func(r *rand.Rand, n uint64) string { return "user-" + decimal(r.Uint64N(2*n)) }},
	{"uuids", UUID, func(r *rand.Rand, n uint64) string { v := r.Uint64N(2 * n); return uuidText(mix(v), v) }},
	{"uuids of three heads", UUID, func(r *rand.Rand, n uint64) string {
		return uuidText(keyUUID(block.Wide{r.Uint64N(3) - 1, r.Uint64N(n)}))
	}},
	{"nearly full integers", Integer, func(r *rand.Rand, n uint64) string { return decimal(65000 + r.Uint64N(n/6+1)) }},
	{"dense integers", Integer, func(r *rand.Rand, n uint64) string { return decimal(r.Uint64N(3 * n)) }},
	{"sparse integers", Integer, func(r *rand.Rand, n uint64) string { return decimal(mix(r.Uint64N(2*n)) % (n << 14)) }},
	{"snowflakes", Integer, func(r *rand.Rand, n uint64) string { return decimal(1<<60 + r.Uint64N(2*n)<<22) }},
	{"integers at the edges", Integer, func(r *rand.Rand, n uint64) string {
		return decimal([]uint64{0, denseLimit, 1 << 63}[r.IntN(3)] + r.Uint64N(n) - n/2)
	}},
	{"integers of extreme keys", Integer, func(r *rand.Rand, n uint64) string {
		return decimal(keyInteger(r.Uint64N(n) - n/2))
	}},
	{"integers of keys at every scale", Integer, func(r *rand.Rand, n uint64) string {
		return decimal(keyInteger(mix(r.Uint64N(n)) >> r.UintN(64)))
	}},
}

type model map[string]bool

func (sh shape) build(t testing.TB, r *rand.Rand, n uint64) (*Set, model) {
	t.Helper()
	s, m := New(sh.typ), model{}
	for range n {
		id := sh.draw(r, n)
		must(t, s.Add(id))
		m[id] = true
	}
	return s, m
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(t testing.TB, s *Set) []byte {
	t.Helper()
	var buf bytes.Buffer
	n, err := s.WriteTo(&buf)
	if err != nil || n != int64(buf.Len()) {
		t.Fatalf("WriteTo = %d, %v after writing %d bytes", n, err, buf.Len())
	}
	return buf.Bytes()
}

func decode(t testing.TB, data []byte) *Set {
	t.Helper()
	s, err := Read(bytes.NewReader(data))
	must(t, err)
	return s
}

// members lists a set in the model's terms, but for Hash64, where it lists the hashes.
func members(t testing.TB, s *Set) (ids []string) {
	t.Helper()
	if s.Type() == UUID {
		all, err := s.UUIDs()
		must(t, err)
		for id := range all {
			ids = append(ids, uuidText(binary.BigEndian.Uint64(id[:]), binary.BigEndian.Uint64(id[8:])))
		}
		return ids
	}
	list := s.Integers
	if s.Type() == Hash64 {
		list = s.Hashes
	}
	all, err := list()
	must(t, err)
	for id := range all {
		ids = append(ids, decimal(id))
	}
	return ids
}

func requireEqual(t testing.TB, what string, s *Set, m model) {
	t.Helper()
	want := maps.Clone(m)
	if s.Type() == Hash64 {
		clear(want)
		for id := range m {
			d := xxhash.NewWithSeed(42)
			_, _ = d.WriteString(id)
			want[decimal(d.Sum64())] = true
		}
	}
	got := members(t, s)
	if s.Count() != uint64(len(m)) || len(got) != len(m) {
		t.Fatalf("%s: counts %d and lists %d ids, want %d", what, s.Count(), len(got), len(m))
	}
	for _, id := range got {
		if !want[id] {
			t.Fatalf("%s: has %s wrongly or twice", what, id)
		}
		delete(want, id)
	}
}

func eachShape(t *testing.T, test func(t *testing.T, sh shape, r *rand.Rand)) {
	for i, sh := range shapes {
		t.Run(sh.name, func(t *testing.T) { test(t, sh, rand.New(rand.NewPCG(1, uint64(i)))) })
	}
}

func TestAddsBetweenReadsMatchAMap(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		const n = 5000
		s, m := New(sh.typ), model{}
		for step := range 200 {
			for range 1 + r.IntN(1+step%8*step/10) {
				id := sh.draw(r, n)
				must(t, s.AddBytes([]byte(id)))
				m[id] = true
			}
			id := sh.draw(r, n)
			if got, err := s.Contains(id); got != m[id] || err != nil {
				t.Fatalf("step %d: Contains(%s) = %v, %v", step, id, got, err)
			}
			if s.Count() != uint64(len(m)) {
				t.Fatalf("step %d: count %d, want %d", step, s.Count(), len(m))
			}
		}
		requireEqual(t, "at the end", s, m)
	})
}

func TestAlgebraMatchesAMap(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		for _, sizes := range [][2]uint64{{0, 0}, {0, 300}, {300, 0}, {1, 1}, {100, 120}, {20, 2000}, {2000, 20}, {2000, 2500}} {
			a, ma := sh.build(t, r, sizes[0])
			b, mb := sh.build(t, r, sizes[1])
			union, both, only := maps.Clone(mb), model{}, model{}
			for id := range ma {
				if union[id] = true; mb[id] {
					both[id] = true
				} else {
					only[id] = true
				}
			}
			for _, op := range []struct {
				name       string
				apply      func(a, b *Set) error
				want, self model
			}{
				{"Merge", (*Set).Merge, union, union},
				{"Intersect", (*Set).Intersect, both, both},
				{"Subtract", (*Set).Subtract, only, model{}},
			} {
				what := fmt.Sprint(op.name, sizes)
				got := a.Clone()
				must(t, op.apply(got, b))
				requireEqual(t, what, got, op.want)
				must(t, op.apply(got, got))
				requireEqual(t, what+" with itself", got, op.self)
				must(t, got.Add(sh.draw(r, 1<<20))) // must reach neither operand
			}
			requireEqual(t, "the cloned operand", a, ma)
			requireEqual(t, "the other operand", b, mb)
		}
	})
}

func TestPartialsMatchAMap(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		for _, n := range []uint64{0, 1, 2, 128, 200, 700, 5000} {
			s, m := sh.build(t, r, n)
			data := encode(t, s)
			read := decode(t, data)
			requireEqual(t, fmt.Sprint("read back ", n), read, m)

			reordered := New(sh.typ)
			for id := range m {
				must(t, reordered.Add(id))
			}
			if !bytes.Equal(encode(t, reordered), data) || !bytes.Equal(encode(t, read), data) {
				t.Fatalf("equal sets of %d give different bytes", n)
			}

			for range 30 {
				id := sh.draw(r, n+1)
				if got, err := read.Contains(id); got != m[id] || err != nil {
					t.Fatalf("Contains(%s) = %v, %v", id, got, err)
				}
				must(t, read.Add(id))
				m[id] = true
			}
			requireEqual(t, "read back and added to", read, m)
		}
	})
}

func TestSlicesAreBoundedDisjointAndComplete(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		for _, c := range [][2]int{{0, 64}, {1, 64}, {300, MinSplitBytes}, {300, 65}, {1000, 1000},
			{4000, 16391}, {4000, 16391 + 63}, {4000, 16391 + 64}, {4000, 20000}, {300, math.MaxInt}} {
			s, _ := sh.build(t, r, uint64(c[0]))
			union, sum := New(sh.typ), uint64(0)
			var first [][]byte
			slices := s.Split(c[1])
			for data := range slices {
				part := decode(t, data)
				if len(data) > c[1] || part.Count() == 0 {
					t.Fatalf("%v: a slice has %d bytes and %d ids", c, len(data), part.Count())
				}
				sum += part.Count()
				must(t, union.Merge(part))
				first = append(first, data)
			}
			if sum != s.Count() || !bytes.Equal(encode(t, union), encode(t, s)) {
				t.Fatalf("%v: slices hold %d ids, %d distinct, of %d", c, sum, union.Count(), s.Count())
			}
			for data := range slices {
				if !bytes.Equal(data, first[0]) {
					t.Fatalf("%v: a second loop gives other bytes", c)
				}
				if first = first[1:]; len(first) == 1 {
					break
				}
			}
		}
	})
}

func TestChunkRangesPartitionASet(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		for _, n := range []uint64{50, 3000} {
			s, m := sh.build(t, r, n)
			bounds := []int{0, 1, 2 + r.IntN(30000), 40000, Chunks - 1, Chunks}
			for i, end := range bounds[1:] {
				want := model{}
				for id := range m {
					if k, _ := textKey(sh.typ, id); int(k[0]>>48) >= bounds[i] && int(k[0]>>48) < end {
						want[id] = true
					}
				}
				var buf bytes.Buffer
				_, err := Write(t.Context(), &buf, Slice(s, bounds[i], end), Options{})
				must(t, err)
				requireEqual(t, fmt.Sprint("chunks before ", end), decode(t, buf.Bytes()), want)
			}
		}
	})
}

func TestWholeContainersStayRuns(t *testing.T) {
	const n = 5<<16 + 10
	s := New(Integer)
	for i := range uint64(n) {
		if id := n - 1 - i; id != 70_000 {
			must(t, s.AddIntegers(id))
		}
	}
	data := encode(t, s)
	if s.Count() != n-1 || len(data) > 100 || s.MemoryBytes() > 1000 {
		t.Errorf("%d ids take %d bytes stored and %d of heap", s.Count(), len(data), s.MemoryBytes())
	}
	for id, want := range map[uint64]bool{0: true, 65535: true, 69_999: true, 70_000: false, 70_001: true, n - 1: true, n: false} {
		if got, err := decode(t, data).Contains(decimal(id)); got != want || err != nil {
			t.Errorf("Contains(%d) = %v, %v", id, got, err)
		}
	}
}
