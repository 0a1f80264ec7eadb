package fsclient

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func optionalMethods(v any) (names string) {
	_, read := v.(io.Reader)
	_, write := v.(io.Writer)
	_, seek := v.(io.Seeker)
	_, readAt := v.(io.ReaderAt)
	_, writeAt := v.(io.WriterAt)
	_, writeTo := v.(io.WriterTo)
	_, readFrom := v.(io.ReaderFrom)
	_, readDir := v.(fs.ReadDirFile)
	for i, has := range []bool{read, write, seek, readAt, writeAt, writeTo, readFrom, readDir} {
		if has {
			names += strings.Fields("Read Write Seek ReadAt WriteAt WriteTo ReadFrom ReadDir")[i] + " "
		}
	}
	return names
}

type noClose struct{}

func (noClose) Close() error { return nil }

type memoryFile struct {
	noClose
	*bytes.Buffer
}

func tempFile(t testing.TB, content []byte) *os.File {
	name := filepath.Join(t.TempDir(), "f")
	noError(t, os.WriteFile(name, content, 0o600))
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	noError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestAFileKeepsItsMethods(t *testing.T) {
	m, _ := newRig(t)
	pipeReader, pipeWriter := io.Pipe()
	for _, inner := range []io.Closer{
		tempFile(t, nil), pipeReader, pipeWriter, io.NopCloser(strings.NewReader("")), memoryFile{},
		struct {
			noClose
			*io.SectionReader
		}{},
		struct {
			noClose
			*io.OffsetWriter
		}{},
	} {
		var outer io.Closer
		if w, ok := inner.(io.WriteCloser); ok {
			outer = m.Writer(w, "f")
		} else {
			outer = m.Reader(inner.(io.ReadCloser), "f")
		}
		if got, want := optionalMethods(outer), optionalMethods(inner); got != want || outer == inner || Unwrap(outer) != inner {
			t.Errorf("%T has %s; metered, it has %s", inner, want, got)
		}
	}
}

func TestRandomCallsDoWhatTheyDoOnThePlainFile(t *testing.T) {
	m, got := newRig(t)
	plain, random := tempFile(t, nil), rand.New(rand.NewPCG(6, 6))
	type everything interface {
		io.ReadWriteSeeker
		io.ReaderAt
		io.WriterAt
		io.WriterTo
		io.ReaderFrom
	}
	metered := m.Writer(m.Writer(tempFile(t, nil), "/out/_temporary/0/dt=1/f"), "/twice/f").(everything)
	moved, calls := map[string]int64{}, map[string]int64{}
	for range 6000 {
		kind, offset, size, fill := random.IntN(7), random.Int64N(2000), random.IntN(300), byte(random.Uint32())
		do := func(f everything) (op string, n int64, data string, err error) {
			p, small := bytes.Repeat([]byte{fill}, size), 0
			switch op = []string{"read", "write"}[kind%2]; kind {
			case 0:
				small, err = f.Read(p)
			case 1:
				small, err = f.Write(p)
			case 2:
				small, err = f.ReadAt(p, offset)
			case 3:
				small, err = f.WriteAt(p, offset)
			case 4:
				var to bytes.Buffer
				n, err = f.WriteTo(&to)
				p = to.Bytes()
			case 5:
				n, err = f.ReadFrom(bytes.NewReader(p))
			case 6:
				op = ""
				n, err = f.Seek(offset, io.SeekStart)
			}
			return op, n + int64(small), string(p), err
		}
		op, n, data, err := do(plain)
		if _, n2, data2, err2 := do(metered); n2 != n || data2 != data || err2 != err {
			t.Fatalf("call %d gave %d, %v; metered, %d, %v", kind, n, err, n2, err2)
		}
		if op != "" {
			moved[op] += n
			calls[op]++
		}
	}
	got.expect(moved, "fs.bytes", "op", "path", "file:///out/dt=1")
	got.expect(map[string]int64{"file:///out/dt=1": moved["read"] + moved["write"]}, "fs.bytes", "path")
	got.expect(calls, "fs.calls", "call")
	got.expect(nil, "fs.errors", "call")
}

func TestASampleOfTheReadsIsTimed(t *testing.T) {
	m, got := newRig(t)
	f := m.Reader(brokenFile{}, "/d/f")
	for range 1000 * sampleEvery {
		_, _ = f.Read(nil)
	}
	// The bounds are nine standard deviations out.
	if n := got.sum("fs.latency_seconds", "call", "read"); n < 700 || n > 1300 {
		t.Errorf("%d calls were timed", n)
	}
}

func TestFilesThatAreReadOnceAreSampledAlike(t *testing.T) {
	m, got := newRig(t)
	for range 100 * sampleEvery {
		_, _ = m.Reader(brokenFile{}, "/d/f").Read(nil)
	}
	if n := got.sum("fs.latency_seconds", "call", "read"); n < 30 || n > 190 {
		t.Errorf("%d calls were timed", n)
	}
}

func TestAFlushThatReturnsNothingIsPassedOn(t *testing.T) {
	m, _ := newRig(t)
	inner := httptest.NewRecorder()
	w := m.Writer(struct {
		noClose
		*httptest.ResponseRecorder
	}{ResponseRecorder: inner}, "/d/f")
	if err := w.(interface{ Flush() error }).Flush(); err != nil || !inner.Flushed {
		t.Errorf("flushed is %v: %v", inner.Flushed, err)
	}
}

func TestSchemesAreBounded(t *testing.T) {
	m, got := newRig(t)
	for i := range maxSchemes + 7 {
		noError(t, m.Reader(brokenFile{}, fmt.Sprintf("s%d://store/f", i)).Close())
	}
	if schemes := got.by("fs.calls", "scheme"); len(schemes) != maxSchemes+1 || schemes["(other)"] != 7 {
		t.Errorf("%d schemes, and %d calls of others", len(schemes), schemes["(other)"])
	}
}

// brokenFile moves three bytes and fails.
type brokenFile struct{ err error }

func (b brokenFile) Read([]byte) (int, error)  { return 3, b.err }
func (b brokenFile) Write([]byte) (int, error) { return 3, b.err }
func (b brokenFile) Sync() error               { return b.err }
func (b brokenFile) Flush() error              { return b.err }
func (b brokenFile) Close() error              { return b.err }

func TestErrorsPassThroughAndAreCounted(t *testing.T) {
	m, got := newRig(t)
	broken := errors.New("broken")
	f := m.Writer(brokenFile{broken}, "hdfs://nn1/d/f").(interface {
		io.ReadWriteCloser
		Sync() error
		Flush() error
	})
	_, readErr := f.Read(make([]byte, 9))
	_, writeErr := f.Write(make([]byte, 9))
	fail := func(string) (*os.File, error) { return nil, broken }
	r, openErr := Open(m, "hdfs://nn1", "/d/f", fail)
	w, createErr := Create(m, "hdfs://nn1", "/d/f", fail)
	_, appendErr := Append(m, "hdfs://nn1", "/d/f", fail)
	renameErr := m.Do(CallRename, "hdfs://nn1", func() error { return broken })
	for i, err := range []error{readErr, writeErr, openErr, createErr, appendErr, renameErr, f.Sync(), f.Flush(), f.Close(), f.Close()} {
		if err != broken {
			t.Errorf("error %d is %v", i, err)
		}
	}
	if r != nil || w != nil {
		t.Errorf("failed calls gave %v and %v", r, w)
	}
	got.expect(map[string]int64{"read": 3, "write": 3}, "fs.bytes", "op")
	got.expect(map[string]int64{"read": 1, "write": 3, "open": 1, "create": 1, "append": 1, "rename": 1, "close": 1}, "fs.errors", "call", "scheme", "hdfs")
}

func TestReadAtFromManyGoroutines(t *testing.T) {
	m, got := newRig(t)
	f := m.Reader(tempFile(t, make([]byte, 100)), "/d/f").(io.ReaderAt)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 500 {
				_, _ = f.ReadAt(make([]byte, 20), 90)
			}
		})
	}
	wg.Wait()
	got.expect(map[string]int64{"file:///d": 8 * 500 * 10}, "fs.bytes", "path")
}

func TestReadsAndWritesDoNotAllocate(t *testing.T) {
	m, _ := newRig(t)
	f, p := m.Writer(brokenFile{}, "/d/f").(io.ReadWriter), make([]byte, 3)
	// A time that is the first in its bucket allocates, so the runs are long enough to round those away.
	if n := testing.AllocsPerRun(100_000, func() { _, _ = f.Read(p); _, _ = f.Write(p) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestSwitchedOffItHandsBackTheInnerThings(t *testing.T) {
	var m *Meter
	f, fsys := tempFile(t, nil), os.DirFS(".")
	give := func(string) (*os.File, error) { return f, nil }
	opened, _ := Open(m, "", "f", give)
	created, _ := Create(m, "", "f", give)
	appended, _ := Append(m, "", "f", give)
	for i, got := range []any{m.Reader(f, "f"), m.Writer(f, "f"), opened, created, appended, Unwrap(f)} {
		if got != any(f) {
			t.Errorf("result %d is a %T", i, got)
		}
	}
	if m.FS(fsys, ".") != fsys || m.Do(CallDelete, "", func() error { return io.EOF }) != io.EOF || m.Close() != nil {
		t.Error("FS, Do or Close did something")
	}
}
