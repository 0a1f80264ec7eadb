package bitmapagg

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestBuilderMatchesAMap(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		for _, budget := range []int64{1, 8000, 0} {
			dir := t.TempDir()
			b, m := NewBuilder(sh.typ, BuilderOptions{MemoryBytes: budget, TempDir: dir}), model{}
			for _, n := range []uint64{10, 1000} {
				for range 1000 {
					id := sh.draw(r, 1500)
					must(t, b.AddBytes([]byte(id)))
					m[id] = true
				}
				requireError(t, b.Add(""), `id ""`)
				s, more := sh.build(t, r, n)
				must(t, b.Merge(s))
				must(t, s.Add(sh.draw(r, 1<<20))) // must not reach the builder
				maps.Copy(m, more)
			}
			if runs := len(b.spill.runs); budget == 1 && runs < 5 || budget == 0 && runs > 0 {
				t.Fatalf("%d runs under a budget of %d", runs, budget)
			}
			// With no name in use, no way of ending the process leaves a file.
			if names, err := os.ReadDir(dir); err != nil || len(names) > 0 {
				t.Fatalf("the directory has %v, %v", names, err)
			}
			requireSource(t, mustSource(t)(b.Finish()), m, Options{rangeKeys: 1000})
			must(t, b.Close())
		}
	})
}

func TestBuilderKeepsItsBudgetInBulkAndConcurrently(t *testing.T) {
	const budget, each = 32 << 10, 20000
	for _, typ := range []IDType{Hash64, Integer, UUID} {
		b := NewBuilder(typ, BuilderOptions{MemoryBytes: budget, TempDir: t.TempDir()})
		var adders sync.WaitGroup
		for g := range uint64(3) {
			adders.Go(func() {
				values, uuids := make([]uint64, each), make([][16]byte, each)
				for i := range values {
					v := g*each/2 + uint64(i)
					values[i], uuids[i] = mix(v), [16]byte{byte(v), byte(v >> 8)}
				}
				for of, err := range map[IDType]error{Hash64: b.AddHashes(values...), Integer: b.AddIntegers(values...), UUID: b.AddUUIDs(uuids...)} {
					if (err == nil) != (of == typ) {
						t.Errorf("adding %s ids to %s: %v", of, typ, err)
					}
				}
			})
		}
		adders.Wait()
		for _, run := range b.spill.runs {
			if size := run.(*Stored).Size(); size > 2*budget {
				t.Errorf("%s: a run has %d bytes", typ, size)
			}
		}
		n, err := Count(t.Context(), mustSource(t)(b.Finish()), Options{})
		if n != 2*each || err != nil || b.set.MemoryBytes() > 2*budget {
			t.Errorf("%s: Count = %d, %v with %d bytes in memory", typ, n, err, b.set.MemoryBytes())
		}
		must(t, b.Close())
	}
}

func TestBuilderRefusesAfterItsEnd(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	b := NewBuilder(Hash64, BuilderOptions{MemoryBytes: 1, TempDir: missing})
	requireError(t, b.Merge(New(UUID)), "hash64", "uuid")
	requireError(t, b.Merge(hashSet(t, 0, 10)), "spilling", missing)
	requireError(t, b.Add("a"), "spilling")
	_, err := b.Finish()
	requireError(t, err, "spilling")
	must(t, b.Close())

	b = NewBuilder(Hash64, BuilderOptions{MemoryBytes: 1, TempDir: t.TempDir()})
	must(t, b.Merge(hashSet(t, 0, 10)))
	src := mustSource(t)(b.Finish())
	requireError(t, b.Add("a"), "finished")
	must(t, b.Close())
	must(t, b.Close())
	_, err = b.Finish()
	requireError(t, err, "closed")
	if n, err := Count(t.Context(), src, Options{}); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Count after Close = %d, %v", n, err)
	}
}
