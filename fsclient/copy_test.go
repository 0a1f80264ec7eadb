package fsclient

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

type onWrite func([]byte) (int, error)

func (f onWrite) Write(p []byte) (int, error) { return f(p) }

type onRead func([]byte) (int, error)

func (f onRead) Read(p []byte) (int, error) { return f(p) }

func TestOneLongCopyIsCountedOnItsWay(t *testing.T) {
	m, got := newRig(t)
	const size = 200_000
	moved := map[string]int64{}
	step := func(op string, n int) (int, error) {
		if counted := got.sum("fs.bytes", "op", op); counted != moved[op] {
			t.Errorf("%s: %d bytes have moved, and %d are counted", op, moved[op], counted)
		}
		moved[op] += int64(n)
		return n, nil
	}
	_, err := m.Reader(tempFile(t, make([]byte, size)), "/d/f").(io.WriterTo).WriteTo(onWrite(func(p []byte) (int, error) { return step("read", len(p)) }))
	noError(t, err)
	_, err = m.Writer(tempFile(t, nil), "/d/f").(io.ReaderFrom).ReadFrom(io.LimitReader(onRead(func(p []byte) (int, error) { return step("write", len(p)) }), size))
	noError(t, err)
	got.expect(map[string]int64{"read": size, "write": size}, "fs.bytes", "op")
	got.expect(map[string]int64{"read": 1, "write": 1}, "fs.calls", "call")
}

func TestACopyCountsEachMeteredEndOnce(t *testing.T) {
	content := make([]byte, diskStep+1234)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	ends := []string{"disk", "metered disk", "metered memory"}
	for _, from := range ends {
		for _, to := range ends {
			t.Run(from+" to "+to, func(t *testing.T) {
				m, got := newRig(t)
				want := map[string]int64{}
				end := func(kind, op string, content []byte) (f io.ReadWriteCloser) {
					if f = (memoryFile{Buffer: bytes.NewBuffer(content)}); strings.HasSuffix(kind, "disk") {
						f = tempFile(t, content)
					}
					if strings.HasPrefix(kind, "metered") {
						want[op] = diskStep + 1234
						return m.Writer(f, "/d/f").(io.ReadWriteCloser)
					}
					return f
				}
				dst := end(to, "write", nil)
				n, err := io.Copy(dst, end(from, "read", content))
				noError(t, err)
				copied := Unwrap(dst).(io.Reader)
				if f, ok := copied.(*os.File); ok {
					copied = io.NewSectionReader(f, 0, 1<<30)
				}
				if data, _ := io.ReadAll(copied); n != int64(len(content)) || !bytes.Equal(data, content) {
					t.Errorf("it returned %d, and the copy of %d bytes differs", n, len(data))
				}
				got.expect(want, "fs.bytes", "op")
			})
		}
	}
}

func TestAFailedCopyCountsWhatMovedAndBlamesTheRightEnd(t *testing.T) {
	m, got := newRig(t)
	broken := errors.New("broken")
	if n, err := m.Reader(tempFile(t, make([]byte, 99)), "/d/f").(io.WriterTo).WriteTo(brokenFile{broken}); n != 3 || err != broken {
		t.Errorf("WriteTo: %d, %v", n, err)
	}
	source := io.MultiReader(strings.NewReader("12345"), iotest.ErrReader(broken))
	if n, err := m.Writer(tempFile(t, nil), "/d/f").(io.ReaderFrom).ReadFrom(source); n != 5 || err != broken {
		t.Errorf("ReadFrom: %d, %v", n, err)
	}
	got.expect(nil, "fs.errors", "call")

	readOnly, err := os.Open(tempFile(t, nil).Name())
	noError(t, err)
	f := m.Writer(readOnly, "/d/f")
	for _, source := range []io.Reader{strings.NewReader("never written"), tempFile(t, []byte("nor this"))} {
		if n, err := f.(io.ReaderFrom).ReadFrom(source); n != 0 || err == nil {
			t.Errorf("ReadFrom a %T: %d, %v", source, n, err)
		}
	}
	noError(t, f.Close())
	got.expect(map[string]int64{"read": 3, "write": 5}, "fs.bytes", "op")
	got.expect(map[string]int64{"write": 2}, "fs.errors", "call")
}

func TestAFailedCopyOnDiskBlamesTheRightEnd(t *testing.T) {
	// The kernel does not copy to a file that appends, so there package os does the reading.
	for broken, flag := range map[string]int{"read": os.O_WRONLY | os.O_APPEND, "write": os.O_RDONLY} {
		m, got := newRig(t)
		open := func() io.ReadWriteCloser {
			f, err := os.OpenFile(tempFile(t, []byte("text")).Name(), flag, 0)
			noError(t, err)
			t.Cleanup(func() { _ = f.Close() })
			return m.Writer(f, "/d/f").(io.ReadWriteCloser)
		}
		_, toErr := open().(io.WriterTo).WriteTo(open())
		_, fromErr := open().(io.ReaderFrom).ReadFrom(open())
		if toErr == nil || fromErr == nil {
			t.Errorf("the copies gave %v and %v", toErr, fromErr)
		}
		got.expect(map[string]int64{broken: 2}, "fs.errors", "call")
	}
}
