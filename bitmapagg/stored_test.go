package bitmapagg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

func TestStoredMatchesAMap(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		for _, n := range []uint64{0, 1, 300, 9000} {
			s, m := sh.build(t, r, n)
			stored := store(t, s)
			if stored.Count() != uint64(len(m)) {
				t.Fatalf("%d ids, want %d", stored.Count(), len(m))
			}
			var readers sync.WaitGroup
			for range 40 {
				id := sh.draw(r, n+1)
				readers.Go(func() {
					if got, err := stored.Contains(id); got != m[id] || err != nil {
						t.Errorf("Contains(%s) = %v, %v", id, got, err)
					}
				})
			}
			readers.Wait()
		}
	})
}

type meter struct {
	io.ReaderAt
	bytes int
}

func (m *meter) ReadAt(b []byte, at int64) (int, error) {
	m.bytes += len(b)
	return m.ReaderAt.ReadAt(b, at)
}

func TestContainsReadsLittle(t *testing.T) {
	s := New(Hash64)
	must(t, s.AddAll(series("", 0, 2, 40000)))
	data := encode(t, s)
	m := &meter{ReaderAt: bytes.NewReader(data)}
	stored, err := Open(m, int64(len(data)))
	must(t, err)
	for i := range uint64(500) {
		m.bytes = 0
		if got, err := stored.Contains(decimal(i)); got != (i%2 == 0) || err != nil || m.bytes > 2*partial.FrameSize+500 {
			t.Fatalf("Contains(%d) = %v, %v after reading %d bytes", i, got, err, m.bytes)
		}
	}
}

func frames(data []byte) [][]byte {
	return slices.Collect(slices.Chunk(data[partial.HeaderSize:], partial.FrameSize))
}

// damagedCopies has every single fault among the frames of data. Those of other are sound
// but foreign, so only the links between frames show them.
func damagedCopies(data, other []byte) map[string][]byte {
	own, foreign := frames(data), frames(other)
	copies := map[string][]byte{"trailing byte": append(slices.Clone(data), 0)}
	put := func(what string, i int, parts ...[][]byte) {
		copies[fmt.Sprint(what, " ", i)] = slices.Concat(data[:partial.HeaderSize], slices.Concat(slices.Concat(parts...)...))
	}
	for i, frame := range own {
		put("cut before", i, own[:i])
		put("cut inside", i, own[:i], [][]byte{frame[:len(frame)/2]})
		put("dropped", i, own[:i], own[i+1:])
		put("repeated", i, own[:i+1], own[i:])
		put("foreign", i, own[:i], foreign[i:i+1], own[i+1:])
		if i > 0 {
			put("swapped", i, own[:i-1], own[i:i+1], own[i-1:i], own[i+1:])
			put("foreign from", i, own[:i], foreign[i:])
			put("foreign before", i, foreign[:i], own[i:])
		}
		for _, at := range []int{23, len(frame) / 2} { // the first is in the head that a search goes by
			flipped := slices.Clone(frame)
			flipped[at] ^= 0x41
			put(fmt.Sprint("flipped byte ", at, " of"), i, own[:i], [][]byte{flipped}, own[i+1:])
		}
	}
	return copies
}

func TestDamageIsAnErrorAtEverySeam(t *testing.T) {
	const n = 12000
	for _, shift := range []int{1, 3} {
		low := New(Hash64) // its late frames start below early ones of the sound set
		for i := range uint64(n * 5 / 4) {
			must(t, low.AddHashes(mix(i)>>shift))
		}
		requireRefused(t, damagedCopies(encode(t, hashSet(t, 0, n)), encode(t, low)))
	}
}

func requireRefused(t *testing.T, copies map[string][]byte) {
	tiny, spread := hashSet(t, 0, 1), hashSet(t, 0, 2000)
	for what, data := range copies {
		s, err := openBytes(data)
		errs := []error{err}
		if err == nil {
			errs = nil
			for i, src := range []Source{s, s, s, mustSource(t)(Intersection(tiny, s)),
				mustSource(t)(Union(spread, s)), mustSource(t)(Difference(New(Hash64), s))} {
				_, err := Count(t.Context(), src, Options{rangeKeys: []float64{0, 400, 3000}[i%3]})
				errs = append(errs, err)
			}
			// One range has all the keys that the file claims, and another follows it.
			_, err := Count(t.Context(), mustSource(t)(Union(spread, s)), Options{rangeKeys: float64(s.Count() + 600)})
			errs = append(errs, err)
		}
		for i, err := range errs {
			if !errors.Is(err, ErrInvalidPartial) {
				t.Fatalf("%s, use %d: got the error %v", what, i, err)
			}
			requireError(t, err, "monday.set")
		}
	}
}

func TestContainsIsNeverWrongForAChangedByte(t *testing.T) {
	s, ids := New(Hash64), series("", 0, 1, 12000)
	must(t, s.AddAll(ids))
	for frame := 1; frame <= 3; frame++ {
		data := encode(t, s)
		data[partial.HeaderSize+frame*partial.FrameSize+23] ^= 0x41
		stored, err := openBytes(data)
		must(t, err)
		refused := 0
		for _, id := range ids[:200] {
			if found, err := stored.Contains(id); errors.Is(err, ErrInvalidPartial) {
				refused++
			} else if !found {
				t.Fatalf("frame %d: Contains(%s) = false, %v", frame, id, err)
			}
		}
		if refused == 0 {
			t.Errorf("frame %d: no search met the damage", frame)
		}
	}
}

func TestFilesAreNamedInErrors(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "day.set")
	_, err := OpenFile(path)
	requireError(t, err, path)
	_, err = OpenFile(dir)
	requireError(t, err, dir, "regular file")

	data := encode(t, hashSet(t, 0, 9000))
	must(t, os.WriteFile(path, data, 0o600))
	s, err := OpenFile(path)
	must(t, err)
	if s.Size() != int64(len(data)) || s.Type() != Hash64 {
		t.Errorf("size %d, type %s", s.Size(), s.Type())
	}
	must(t, os.Truncate(path, partial.HeaderSize+partial.FrameSize))
	_, err = Count(t.Context(), s, Options{})
	requireError(t, err, path, "truncated")
	_, err = OpenFile(path)
	requireError(t, err, path, "truncated")
	must(t, s.Close())
	if _, err = Count(t.Context(), s, Options{}); !errors.Is(err, os.ErrClosed) || errors.Is(err, ErrInvalidPartial) {
		t.Errorf("counting a closed file: %v", err)
	}
}

// FuzzStored requires random access and a plain Read to agree, also under a good checksum.
func FuzzStored(f *testing.F) {
	for _, g := range golden {
		data := goldenBytes(f, g.file)
		f.Add(data, uint8(0))
		f.Add(data[partial.HeaderSize+3:len(data)-4], uint8(g.typ))
	}
	f.Fuzz(func(t *testing.T, data []byte, typ uint8) {
		if IDType(typ).valid() && len(data) < 16000 {
			data = sealed(IDType(typ), data)
		}
		want, readErr := Read(bytes.NewReader(data))
		if readErr == nil && want.Count() > 1<<20 {
			return
		}
		s, err := openBytes(data)
		var n uint64
		if err == nil {
			_, _ = s.Contains("7") // must not panic
			n, err = Count(t.Context(), mustSource(t)(Union(s, s)), Options{rangeKeys: float64(s.Count()/4 + 1)})
		}
		if (err == nil) != (readErr == nil) || err == nil && n != want.Count() {
			t.Fatalf("Count = %d, %v; Read: %v", n, err, readErr)
		}
	})
}
