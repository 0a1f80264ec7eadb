package bitmapagg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

var update = flag.Bool("update", false, "rewrite the golden partials")

func series(prefix string, from, step, n uint64) (ids []string) {
	for i := range n {
		ids = append(ids, prefix+decimal(from+i*step))
	}
	return ids
}

var golden = []struct {
	file string
	typ  IDType
	ids  []string
}{
	{"empty", Hash64, nil},
	{"hash64", Hash64, []string{"alice", "bob", "carol"}},
	{"hash64-frames", Hash64, series("user-", 0, 1, 5200)},
	{"uuid", UUID, []string{"123e4567-e89b-12d3-a456-426614174000", uuidText(0, 0), "ffffffff-ffff-4fff-bfff-ffffffffffff"}},
	{"integer-small", Integer, []string{"3", "10", "12", "30"}},
	{"integer", Integer, slices.Concat(series("", 1, 1, 1000), series("", 2000, 1, 500), series("", 1<<16, 2, 40),
		series("", 5e9, 50, 10), series("", denseLimit-1, 1, 2), []string{"9007199254740993", "18446744073709551615"})},
}

func goldenBytes(t testing.TB, file string) []byte {
	data, err := os.ReadFile("testdata/" + file + ".partial")
	must(t, err)
	return data
}

func TestGoldenPartials(t *testing.T) {
	for _, g := range golden {
		s, m := New(g.typ), model{}
		must(t, s.AddAll(g.ids))
		for _, id := range g.ids {
			m[id] = true
		}
		if *update {
			must(t, os.WriteFile("testdata/"+g.file+".partial", encode(t, s), 0o644))
		}
		data := goldenBytes(t, g.file)
		read, err := Read(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(data))))
		must(t, err)
		requireEqual(t, g.file, read, m)
		if !bytes.Equal(encode(t, s), data) {
			t.Errorf("%s is now written differently", g.file)
		}
	}
}

func requireInvalid(t *testing.T, data []byte, what ...any) {
	t.Helper()
	if s, err := Read(bytes.NewReader(data)); s != nil || !errors.Is(err, ErrInvalidPartial) {
		t.Fatalf("%v: Read gave the error %v", what, err)
	}
}

func TestEveryTruncationAndFlipIsAnError(t *testing.T) {
	for _, g := range golden {
		data := goldenBytes(t, g.file)
		requireInvalid(t, append(slices.Clone(data), 0), g.file, "a trailing byte")
		requireInvalid(t, slices.Concat(data, data), g.file, "twice")
		for at := range data {
			// Of a long partial, all bytes near a frame's edge and a sample of the others.
			if len(data) > partial.FrameSize && (at+64)%partial.FrameSize > 100 && at < len(data)-64 && at%251 != 0 {
				continue
			}
			requireInvalid(t, data[:at], g.file, "cut at", at)
			for bit := range 8 {
				data[at] ^= 1 << bit
				requireInvalid(t, data, g.file, "flipped at", at, bit)
				data[at] ^= 1 << bit
			}
		}
	}
}

func TestMisplacedFramesAreAnError(t *testing.T) {
	frames := func(s *Set) [][]byte {
		return slices.Collect(slices.Chunk(encode(t, s)[partial.HeaderSize:], partial.FrameSize))
	}
	s := hashSet(t, 0, 9000)
	header, f := encode(t, s)[:partial.HeaderSize], frames(s)
	fewer := s.Clone()
	fewer.narrow.Subtract(hashSet(t, 0, 1).narrow) // the least key: mix(0) is 0
	must(t, fewer.AddHashes(1))
	other := frames(fewer)
	if len(f) != 4 || decode(t, slices.Concat(header, f[0], f[1], f[2], f[3])).Count() != 9000 {
		t.Fatalf("%d frames", len(f))
	}
	for what, order := range map[string][][]byte{
		"first dropped":  f[1:],
		"middle dropped": {f[0], f[2], f[3]},
		"last dropped":   f[:3],
		"repeated":       {f[0], f[1], f[1], f[2], f[3]},
		"swapped":        {f[0], f[2], f[1], f[3]},
		"of another set": {other[0], f[1], f[2], f[3]},
	} {
		requireInvalid(t, slices.Concat(header, slices.Concat(order...)), what)
	}
}

// sealed wraps any bytes as the blocks of a one-frame partial with a correct checksum.
func sealed(t IDType, blocks []byte) []byte {
	header := []byte{0xDE, 0xAD, 0xBE, 0xEF, 1, byte(t), 1}
	frame := append(binary.LittleEndian.AppendUint16([]byte{1}, uint16(len(blocks))), blocks...)
	sum := crc32.Checksum(slices.Concat(header, make([]byte, 8), frame), crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(slices.Concat(header, frame), sum)
}

func TestBadBlocksUnderAGoodChecksum(t *testing.T) {
	top := string(binary.AppendUvarint(nil, 1<<64-1))
	if decode(t, sealed(Integer, []byte("\x05\x02\x02\x40"))).Count() != 3 {
		t.Fatal("the valid block is misread")
	}
	for what, blocks := range map[string]string{
		"overlapping blocks": "\x05\x02\x02\x40" + "\x02\x01\x00",
		"repeated key":       "\x05\x01\x00" + "\x00\x01\x00",
		"head overflows":     top + "\x01\x00" + "\x02\x01\x00",
		"run overflows":      top + "\x02\x01\x40",
		"absence overflows":  "\x00\x0D\x01\x40\x00" + top,
		"half a run":         "\x05\x03\x02\x40\x00",
		"gap overflows":      top + "\x03\x01\x00\x01",
		"high part too long": "\x00\x0B\x01\x3F\x00\x00\x00\x00\x00\x00\x00\x00\x04",
		"no last run":        "\x05\x04\x02\x40\x02\x00",
		"too few ones":       "\x05\x03\x02\x00\x01",
		"too many keys":      "\x05\x04\x80\x80\x04\x40",
		"unknown coding":     "\x05\x03\x01\x41\x01",
		"body past the end":  "\x05\x09\x00",
		"empty body":         "\x05\x00",
	} {
		requireInvalid(t, sealed(Integer, []byte(blocks)), what)
	}
}

func FuzzRead(f *testing.F) {
	for _, g := range golden {
		if data := goldenBytes(f, g.file); len(data) < 1000 {
			f.Add(uint8(g.typ), data[partial.HeaderSize+3:len(data)-4])
			f.Add(uint8(0), data)
		}
	}
	f.Fuzz(func(t *testing.T, typ uint8, data []byte) {
		if typ%4 != 0 {
			data = sealed(IDType(typ%4), data)
		}
		s, err := Read(bytes.NewReader(data))
		if err != nil {
			if !errors.Is(err, ErrInvalidPartial) {
				t.Fatal(err)
			}
			return
		}
		if s.MemoryBytes() > 4096+32*len(data) {
			t.Fatalf("%d bytes became %d", len(data), s.MemoryBytes())
		}
		if s.Count() > 1<<17 {
			return
		}
		ids := members(t, s)
		if !slices.Equal(members(t, decode(t, encode(t, s))), ids) || uint64(len(ids)) != s.Count() {
			t.Fatal("the set changed when written")
		}
	})
}

func TestReadDoesNotExpandRuns(t *testing.T) {
	data := sealed(Integer, bytes.Repeat([]byte("\x80\x80\x04\x04\xFF\xFF\x03\x40"), 1400))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := decode(t, data)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; s.Count() != 1400<<16 || used > 32*uint64(len(data)) {
		t.Errorf("%d bytes gave %d ids and allocated %d bytes", len(data), s.Count(), used)
	}
}

type failingWriter struct{ room int }

func (w *failingWriter) Write(p []byte) (int, error) {
	n := min(len(p), w.room)
	if w.room -= n; n < len(p) {
		return n, io.ErrClosedPipe
	}
	return n, nil
}

func TestIOErrorsComeThrough(t *testing.T) {
	data := goldenBytes(t, "hash64-frames")
	for _, at := range []int{0, 5, 20000, len(data) - 1} {
		_, err := Read(io.MultiReader(bytes.NewReader(data[:at]), iotest.ErrReader(io.ErrClosedPipe)))
		if !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrInvalidPartial) {
			t.Errorf("read failing at %d: %v", at, err)
		}
		if n, err := decode(t, data).WriteTo(&failingWriter{at}); n != int64(at) || err != io.ErrClosedPipe {
			t.Errorf("write failing at %d: %d, %v", at, n, err)
		}
	}
}

func TestHeaderErrorsNameTheCause(t *testing.T) {
	for data, want := range map[string]string{
		"":                             "truncated after 0 bytes",
		"id\n":                         "starts with 69 64 0A, not DE AD BE EF",
		"\xDE\xAD\xBE\xEF\x02\x01\x01": "format version 2",
		"\xDE\xAD\xBE\xEF\x01\x09\x01": "unknown id type 9",
	} {
		if _, err := Read(strings.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", data, err)
		}
	}
}

func TestSmallSetsStaySmall(t *testing.T) {
	eachShape(t, func(t *testing.T, sh shape, r *rand.Rand) {
		s := New(sh.typ)
		must(t, s.Add(sh.draw(r, 1000)))
		if n := len(encode(t, s)); n > 34 {
			t.Errorf("one id takes %d bytes stored", n)
		}
		for s.Count() < 10 {
			must(t, s.Add(sh.draw(r, 1000)))
		}
		if s.MemoryBytes() > 280 {
			t.Errorf("ten ids take %d bytes of heap", s.MemoryBytes())
		}
		id := []byte(sh.draw(r, 1000))
		if n := testing.AllocsPerRun(10, func() { _ = s.AddBytes(id) }); n != 0 {
			t.Errorf("AddBytes allocates %v times", n)
		}
	})
}
