package keyset

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// checkShape verifies the tree's invariants and its accounts, and returns its blocks.
func checkShape[K block.Key](t *testing.T, s *Set[K]) (blocks int) {
	t.Helper()
	tr := s.settled()
	bytes, count := 0, 0
	for i, p := range tr.pages {
		inPage := 0
		for _, b := range p.blocks {
			if inPage += b.Len(); tr.route(b.First()) != i {
				t.Fatalf("page %d holds a block of another", i)
			}
		}
		if inPage != p.count || len(p.blocks) > pageBlocks || p.pending != nil {
			t.Fatalf("page %d: %d keys, counted as %d, in %d blocks; %d pending", i, inPage, p.count, len(p.blocks), len(p.pending))
		}
		bytes, count, blocks = bytes+capBytes(p.blocks)+bodyBytes(p.blocks), count+inPage, blocks+len(p.blocks)
	}
	if bytes != tr.bytes || uint64(count) != tr.count {
		t.Fatalf("%d bytes and %d keys, counted as %d and %d", bytes, count, tr.bytes, tr.count)
	}
	return blocks
}

// testManyPages adds n distinct keys: the even ones singly, two in three by a merge.
func testManyPages[K block.Key](t *testing.T, n uint64, key func(i uint64) K) {
	var even, most, rest Set[K]
	for i := range n {
		if i%2 == 0 {
			even.Add(key(i))
		}
		if i%3 != 0 {
			most.Add(key(i))
		}
	}
	rest.Merge(&even)
	rest.Subtract(&most)
	most.Merge(&even)
	even.Intersect(&rest)
	if blocks := checkShape(t, &most); len(most.tree.pages) < 2 || blocks > int(n/100) {
		t.Fatalf("%d pages and %d blocks", len(most.tree.pages), blocks)
	}
	checkShape(t, &even)
	if most.Count() != n-n/6 || rest.Count() != n/6 || even.Count() != n/6 {
		t.Fatalf("counts %d, %d and %d of %d", most.Count(), rest.Count(), even.Count(), n)
	}
	for i := uint64(0); i < n; i += 499 {
		if most.Contains(key(i)) != (i%6 != 3) || even.Contains(key(i)) != (i%6 == 0) {
			t.Fatalf("key %d is wrongly in or out", i)
		}
	}
	for i := uint64(3); i < n; i += 6 {
		most.Add(key(i))
	}
	if checkShape(t, &most); most.Count() != n {
		t.Fatalf("count %d, want %d", most.Count(), n)
	}
}

func TestManyPages(t *testing.T) {
	const n, odd = 420_000, 0x9E3779B97F4A7C15
	t.Run("half in one chunk", func(t *testing.T) {
		testManyPages(t, n, func(i uint64) block.Narrow { return block.Narrow{i * odd >> (i % 2 * 16)} })
	})
	t.Run("one head", func(t *testing.T) {
		testManyPages(t, n, func(i uint64) block.Wide { return block.Wide{7, i * odd} })
	})
}

func TestReadsBetweenAddsDoNotFragment(t *testing.T) {
	const n = 1500
	for name, key := range map[string]func(i uint64) uint64{
		"ascending":               func(i uint64) uint64 { return i << 30 },
		"descending":              func(i uint64) uint64 { return (n - i) << 30 },
		"descending, in clusters": func(i uint64) uint64 { return i%3<<40 | (n-i)*5 },
	} {
		var s Set[block.Narrow]
		for i := range uint64(n) {
			if s.Add(block.Narrow{key(i)}); s.Count() != i+1 {
				t.Fatalf("%s: count %d after %d adds", name, s.Count(), i+1)
			}
		}
		if blocks := checkShape(t, &s); blocks > n/100 {
			t.Errorf("%s: %d blocks", name, blocks)
		}
	}
}

func TestSortAtEveryScale(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var w workspace[block.Wide]
	for range 100 {
		keys := make([]block.Wide, r.IntN(2000))
		for i := range keys {
			keys[i] = block.Wide{r.Uint64() >> r.UintN(70), r.Uint64N(50)}
		}
		want := slices.Clone(keys)
		slices.SortFunc(want, func(a, b block.Wide) int { return slices.Compare(a[:], b[:]) })
		if w.sort(keys); !slices.Equal(keys, want) {
			t.Fatalf("%d keys are not sorted", len(keys))
		}
	}
}

func TestConcurrentReadersOfPendingKeys(t *testing.T) {
	var s Set[block.Narrow]
	for i := range uint64(5000) {
		s.Add(block.Narrow{i << 40})
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			n := 0
			size := s.MemoryBytes()
			for keys := range s.Range(0, math.MaxUint64) {
				n += len(keys)
			}
			if size == 0 || n != 5000 || s.Count() != 5000 || !s.Contains(block.Narrow{4999 << 40}) {
				t.Errorf("a reader saw %d keys in %d bytes", n, size)
			}
		})
	}
	wg.Wait()
}

func TestMemoryBytesIsTheHeap(t *testing.T) {
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	r := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{1, 10, 130, 2000, 200_000} {
		sets := make([]*Set[block.Narrow], min(200_000/size, 20_000))
		before, claimed := heap(), 0
		for i := range sets {
			sets[i] = new(Set[block.Narrow])
			for range size {
				sets[i].Add(block.Narrow{r.Uint64()})
			}
			claimed += sets[i].MemoryBytes()
		}
		if ratio := float64(heap()-before) / float64(claimed); ratio < 0.85 || ratio > 1.2 {
			t.Errorf("sets of %d take %.2f times what they claim", size, ratio)
		}
		runtime.KeepAlive(sets)
	}
}
