package setfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"github.com/hicam/hicam/bitmapagg"
)

// A File is one input.
type File struct {
	Name   string // safe to print
	Format Format // of unmarked text, known only once it is read
	Size   int64  // as stored; 0 for a pipe

	path    string // of a regular file, which can be closed and opened again; else empty
	file    *os.File
	content *bufio.Reader // from the first byte, unpacked
	direct  bool          // the content is all of file, which can be read at any offset
	read    atomic.Int64  // bytes of file
	onRead  func()
	stored  *bitmapagg.Stored
	holds   bitmapagg.IDType // of its partials; 0 if it has none, or was not asked
	spool   *os.File         // the copy that seekable made
	spooled int64
	closers []func() error
}

// splitName takes FORMAT:PATH apart, unless a file has that very name.
func splitName(name string, fallback Format) (path string, format Format) {
	if prefix, rest, ok := strings.Cut(name, ":"); ok && slices.Contains(formats, Format(prefix)) {
		if _, err := os.Lstat(name); err != nil {
			return rest, Format(prefix)
		}
	}
	return name, fallback
}

func (f *File) open(ctx context.Context, path string, format Format) (err error) {
	f.Name = Printable(path)
	if path == "-" {
		f.Name, f.file = "standard input", os.Stdin
	} else {
		if f.file, err = os.Open(path); err != nil {
			return errors.Unwrap(err) // which would repeat the name
		}
		f.closers = append(f.closers, f.file.Close)
	}
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	var raw io.Reader = f.file
	switch {
	case info.Mode().IsRegular():
		f.Size, f.direct = info.Size(), path != "-"
		if f.direct {
			f.path = path
		}
	default:
		raw = f.interruptible(ctx)
	}
	f.content = bufio.NewReader(readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := raw.Read(p)
		if f.read.Add(int64(n)); f.onRead != nil {
			f.onRead()
		}
		return n, err
	}))
	head, err := f.peek()
	if err != nil {
		return err
	}
	if bytes.HasPrefix(head, []byte("\x1F\x8B\x08")) || strings.HasSuffix(strings.ToLower(path), ".gz") {
		if head, err = f.unpack(); err != nil {
			return err
		}
	}
	f.Format, err = detect(head, path, format)
	return err
}

// rest closes a file until it is needed, since a directory may have more than can be open at once.
func (f *File) rest() error {
	if f.path == "" || f.spool != nil {
		return nil
	}
	f.read.Store(0)
	return f.close()
}

// wake opens a file again after rest.
func (f *File) wake(ctx context.Context) error {
	if f.content != nil {
		return nil
	}
	return f.open(ctx, f.path, f.Format)
}

func (f *File) peek() ([]byte, error) {
	head, err := f.content.Peek(64)
	if err == io.EOF {
		err = nil
	}
	return head, err
}

func (f *File) unpack() (head []byte, err error) {
	z, err := gzip.NewReader(f.content)
	if err != nil {
		return nil, fmt.Errorf("is not a gzip file: %w", err)
	}
	f.direct = false
	f.content = bufio.NewReader(readerFunc(func(p []byte) (int, error) {
		n, err := z.Read(p)
		if err != nil && err != io.EOF {
			err = fmt.Errorf("cannot unpack gzip: %w", err)
		}
		return n, err
	}))
	return f.peek()
}

// interruptible reads a pipe or a terminal until ctx ends. Nothing can interrupt the read itself,
// so the goroutine may outlive Close by that one call.
func (f *File) interruptible(ctx context.Context) io.Reader {
	r, w := io.Pipe()
	go func(file *os.File) {
		_, err := io.Copy(w, file)
		w.CloseWithError(err)
	}(f.file)
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	f.closers = append(f.closers, func() error { stop(); return r.Close() })
	return r
}

// seekable returns the content for reading at any offset: the input itself, or else a nameless copy.
func (f *File) seekable(tempDir string) (*io.SectionReader, error) {
	if f.direct {
		return io.NewSectionReader(f.file, 0, f.Size), nil
	}
	if f.spool != nil {
		return io.NewSectionReader(f.spool, 0, f.spooled), nil
	}
	spool, err := os.CreateTemp(tempDir, "hicam-input-")
	if err != nil {
		return nil, err
	}
	f.closers = append(f.closers, spool.Close)
	if err := os.Remove(spool.Name()); err != nil {
		return nil, err
	}
	f.spool = spool
	f.spooled, err = io.Copy(spool, f.content)
	return io.NewSectionReader(spool, 0, f.spooled), err
}

func (f *File) close() (err error) {
	for _, c := range f.closers {
		err = errors.Join(err, c())
	}
	f.closers, f.content = nil, nil
	return err
}

type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(p []byte) (int, error) { return r(p) }

// Printable returns a file's name, quoted if it could disturb a terminal.
func Printable(name string) string {
	if quoted := fmt.Sprintf("%q", name); name == "" || quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}
