package bitmapagg

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"testing/iotest"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/hicam/hicam/bitmapagg/internal/interchange"
)

var roaringFormats = []RoaringFormat{Roaring32, Roaring64, JavaNavigable, JavaART}

// A vector is a file that Java's RoaringBitmap wrote.
type vector struct {
	File        string
	Format      RoaringFormat
	Cardinality uint64
	Members     []string
	Ranges      []struct {
		First, Last uint64 `json:",string"`
		Step        uint64
	}
	data []byte
}

func vectors(t testing.TB) []vector {
	text, err := os.ReadFile("testdata/roaring/bitmaps.json")
	must(t, err)
	var index struct{ Files []vector }
	must(t, json.Unmarshal(text, &index))
	if len(index.Files) != 32 {
		t.Fatalf("%d vectors", len(index.Files))
	}
	for i, v := range index.Files {
		index.Files[i].data, err = os.ReadFile("testdata/roaring/" + v.File)
		must(t, err)
	}
	return index.Files
}

func (v vector) values(t testing.TB) (values []uint64) {
	for _, id := range v.Members {
		value, err := strconv.ParseUint(id, 10, 64)
		must(t, err)
		values = append(values, value)
	}
	for _, r := range v.Ranges {
		for value := r.First; value <= r.Last; value += r.Step {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

func sortedValues(t testing.TB, s *Set) []uint64 {
	list := s.Integers
	if s.Type() == Hash64 {
		list = s.Hashes
	}
	all, err := list()
	must(t, err)
	return slices.Sorted(all)
}

func TestJavaVectors(t *testing.T) {
	for _, v := range vectors(t) {
		want := v.values(t)
		for _, as := range []IDType{Integer, Hash64} {
			s, err := ReadRoaring(iotest.DataErrReader(bytes.NewReader(v.data)), v.Format, as)
			if err != nil || s.Type() != as || s.Count() != v.Cardinality || !slices.Equal(sortedValues(t, s), want) {
				t.Fatalf("%s as %s: wrong values, or the error %v", v.File, as, err)
			}
			if v.Format == Roaring64 {
				var buf bytes.Buffer
				if _, err := WriteRoaring(t.Context(), &buf, s, RoaringOptions{}); err != nil || !bytes.Equal(buf.Bytes(), v.data) {
					t.Errorf("%s as %s: written back as other bytes, or the error %v", v.File, as, err)
				}
			}
		}
	}
}

func TestBadBitmapsAreNamed(t *testing.T) {
	read := func(data []byte, format RoaringFormat) error {
		_, err := ReadRoaring(bytes.NewReader(data), format, Hash64)
		return err
	}
	for _, v := range vectors(t) {
		for n := 0; n < len(v.data); n += 1 + len(v.data)/40 {
			requireError(t, read(v.data[:n], v.Format), "truncated")
		}
		requireError(t, read(v.data[:len(v.data)-1], v.Format), "truncated")
		requireError(t, read(slices.Concat(v.data, v.data), v.Format), "bytes follow")
		for _, format := range roaringFormats {
			if format != v.Format {
				requireError(t, read(v.data, format), "invalid "+string(format), "looks like "+string(v.Format))
			}
		}
		broken := io.MultiReader(bytes.NewReader(v.data[:len(v.data)-1]), iotest.ErrReader(io.ErrClosedPipe))
		if _, err := ReadRoaring(broken, v.Format, Integer); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s from a broken pipe: %v", v.File, err)
		}
		if v.Cardinality > 0 {
			_, err := readRoaring(bytes.NewReader(v.data), v.Format, Integer, v.Cardinality-1)
			requireError(t, err, "limit")
		}
	}
	requireError(t, read(goldenBytes(t, "hash64"), Roaring64), "looks like a partial")
	requireError(t, read(nil, "roaring"), `"roaring"`, "java-art")
	_, err := ReadRoaring(bytes.NewReader([]byte{0}), JavaART, UUID)
	requireError(t, err, "uuid", "integer or hash64")
	_, uuidErr := WriteRoaring(t.Context(), io.Discard, New(UUID), RoaringOptions{})
	requireError(t, uuidErr, "uuid")

	for _, c := range []struct {
		file   string
		format RoaringFormat
		at     int
		value  byte
		want   string
	}{
		{"art_single", JavaART, 1, 2, "declares 2"},
		{"art_single", JavaART, 9, 5, "node's type"},
		{"art_single", JavaART, 19, 1, "no container"},
		{"art_high", JavaART, 0x4C, 9, "leaves do not ascend"},
		{"art_high", JavaART, 0xD5, 5, "values do not ascend"},
		{"art_run", JavaART, 0x8D, 11, "within 16 bits"},
		{"art_dense", JavaART, 0x60, 0, "declares 10000"},
		{"navlegacy_high", JavaNavigable, 0, 1, "buckets do not ascend"},
		{"navlegacy_high", JavaNavigable, 0x21, 5, "invalid"},
		{"r32_dense", Roaring32, 100, 0, "invalid"},
	} {
		data, err := os.ReadFile("testdata/roaring/" + c.file + ".bin")
		must(t, err)
		data[c.at] = c.value
		requireError(t, read(data, c.format), c.want)
	}
}

func TestSignedNavigableMapsPutNegativesFirst(t *testing.T) {
	low, err := roaring.BitmapOf(7).ToBytes()
	must(t, err)
	data := slices.Concat([]byte{1, 0, 0, 0, 2, 0xFF, 0xFF, 0xFF, 0xFF}, low, []byte{0, 0, 0, 0}, low)
	s, err := ReadRoaring(bytes.NewReader(data), JavaNavigable, Integer)
	must(t, err)
	requireEqual(t, "signed", s, model{"7": true, decimal(0xFFFFFFFF_00000007): true})
}

func TestBillionsInRunsAreRefusedUnexpanded(t *testing.T) {
	b := roaring64.New()
	for high := range uint64(5) { // each is under the limit
		b.AddRange(high<<32, high<<32+MaxRoaringIDs/4)
	}
	b.RunOptimize()
	data, err := b.ToBytes()
	must(t, err)
	err = interchange.Read(bytes.NewReader(data), interchange.Roaring64, MaxRoaringIDs, func(uint64) { t.Fatal("a run was expanded") })
	requireError(t, err, "limit")
	_, err = ReadRoaring(bytes.NewReader(data), Roaring64, Integer)
	requireError(t, err, "1073741824", "limit")
}

func TestWrittenBitmapsMatchTheLibrary(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		s, _ := sh.build(t, r, 3000)
		var buf bytes.Buffer
		var progress []float64
		count, err := WriteRoaring(t.Context(), &buf, store(t, s), RoaringOptions{
			Options: Options{Progress: func(fraction float64) { progress = append(progress, fraction) }},
			Sort:    BuilderOptions{MemoryBytes: 4096, TempDir: t.TempDir()},
		})
		if sh.typ == UUID {
			requireError(t, err, "uuid")
			return
		}
		must(t, err)
		if count != s.Count() || !slices.IsSorted(progress) || progress[len(progress)-1] != 1 {
			t.Errorf("%d of %d ids, with progress %v", count, s.Count(), progress)
		}
		theirs := roaring64.New()
		must(t, theirs.UnmarshalBinary(buf.Bytes()))
		must(t, theirs.Validate())
		back, err := ReadRoaring(&buf, Roaring64, sh.typ)
		must(t, err)
		if !slices.Equal(theirs.ToArray(), sortedValues(t, s)) || !bytes.Equal(encode(t, back), encode(t, s)) {
			t.Error("the values differ")
		}
	})
}

// endProbe notes the live heap when the input ends, which is when a reader holds most.
type endProbe struct{ heap uint64 }

func (p *endProbe) Read([]byte) (int, error) {
	p.heap = liveHeap()
	return 0, io.EOF
}

func TestBitmapsOfHashesAreReadInLittleMemory(t *testing.T) {
	const n = 50_000
	var buf bytes.Buffer
	_, err := WriteRoaring(t.Context(), &buf, hashSet(t, 0, n), RoaringOptions{})
	must(t, err)
	var end endProbe
	before := liveHeap()
	s, err := ReadRoaring(io.MultiReader(bytes.NewReader(buf.Bytes()), &end), Roaring64, Hash64)
	must(t, err)
	if perID := int64(end.heap-before) / n; perID > 30 || s.Count() != n || buf.Len() > 22*n+8 {
		t.Errorf("%d ids in %d bytes took %d bytes of heap each", s.Count(), buf.Len(), perID)
	}
}

func FuzzReadRoaring(f *testing.F) {
	for _, v := range vectors(f) {
		f.Add(v.data, uint8(slices.Index(roaringFormats, v.Format)))
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		const limit = 1 << 15
		format := roaringFormats[which%4]
		s, err := readRoaring(bytes.NewReader(data), format, Hash64, limit)
		if err != nil {
			return
		}
		if s.Count() > limit {
			t.Fatalf("%d values passed the limit", s.Count())
		}
		if format == Roaring64 {
			theirs := roaring64.New()
			must(t, theirs.UnmarshalBinary(data))
			if !slices.Equal(theirs.ToArray(), sortedValues(t, s)) {
				t.Fatal("the library reads other values")
			}
		}
		if _, err := readRoaring(bytes.NewReader(data[:len(data)-1]), format, Hash64, limit); err == nil {
			t.Fatal("it is also valid without its last byte")
		}
	})
}
