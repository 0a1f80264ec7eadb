package fsclient

import (
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/fsclient/internal/dirs"
	"github.com/hicam/hicam/fsclient/internal/shapes"
)

// file has every method that a metered file can have. Users get it only in the shape of the inner
// file, which hides those that would fail.
type file struct {
	meter    *Meter
	location dirs.Location
	calls    *schemeCalls

	inner    io.Closer
	reader   io.Reader // inner, asserted once; nil if it is none
	writer   io.Writer
	readerAt io.ReaderAt
	writerAt io.WriterAt

	reads, writes stream
	closed        atomic.Bool
}

// wrap leaves a file that is metered already as it is, so that no byte counts twice.
func (m *Meter) wrap(inner io.Closer, at dirs.Location) io.Closer {
	if meteredFile(inner) != nil {
		return inner
	}
	f := &file{meter: m, location: at, calls: m.calls(at.Scheme), inner: inner}
	f.reader, _ = inner.(io.Reader)
	f.writer, _ = inner.(io.Writer)
	f.readerAt, _ = inner.(io.ReaderAt)
	f.writerAt, _ = inner.(io.WriterAt)
	f.reads.init(f, callRead)
	f.writes.init(f, callWrite)
	return shapes.Like(inner, f)
}

// meteredFile returns the file behind v, or nil.
func meteredFile(v any) *file {
	f, _ := shapes.Whole(v).(*file)
	return f
}

func (f *file) Read(p []byte) (int, error) {
	start := f.reads.sample()
	n, err := f.reader.Read(p)
	f.reads.count(start, n, err)
	return n, err
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	start := f.reads.sample()
	n, err := f.readerAt.ReadAt(p, offset)
	f.reads.count(start, n, err)
	return n, err
}

func (f *file) Write(p []byte) (int, error) {
	start := f.writes.sample()
	n, err := f.writer.Write(p)
	f.writes.count(start, n, err)
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	start := f.writes.sample()
	n, err := f.writerAt.WriteAt(p, offset)
	f.writes.count(start, n, err)
	return n, err
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	return f.inner.(io.Seeker).Seek(offset, whence)
}

// Close counts only the first call: a deferred second one is a habit, not a failure.
func (f *file) Close() error {
	start := time.Now()
	err := f.inner.Close()
	if !f.closed.Swap(true) {
		f.calls[callClose].done(start, err)
	}
	return err
}

func (f *file) Stat() (fs.FileInfo, error) {
	switch inner := f.inner.(type) {
	case interface{ Stat() (fs.FileInfo, error) }:
		return timed(&f.calls[callStat], inner.Stat)
	case interface{ Stat() fs.FileInfo }: // colinmarc/hdfs, which answers from memory
		return inner.Stat(), nil
	}
	return nil, &fs.PathError{Op: "stat", Path: f.location.Path, Err: errors.ErrUnsupported}
}

func (f *file) ReadDir(n int) ([]fs.DirEntry, error) {
	inner := f.inner.(fs.ReadDirFile)
	return timed(&f.calls[callList], func() ([]fs.DirEntry, error) { return inner.ReadDir(n) })
}

// Sync and Flush do nothing if the inner file lacks them, just as a caller who probes for them would.
func (f *file) Sync() error {
	if inner, ok := f.inner.(interface{ Sync() error }); ok {
		return f.wrote(inner.Sync())
	}
	return nil
}

func (f *file) Flush() error {
	switch inner := f.inner.(type) {
	case interface{ Flush() error }:
		return f.wrote(inner.Flush())
	case interface{ Flush() }:
		inner.Flush()
	}
	return nil
}

// wrote counts the failure of a write that was buffered.
func (f *file) wrote(err error) error {
	f.calls[callWrite].failed(err)
	return err
}

func timed[T any](series *callSeries, do func() (T, error)) (T, error) {
	start := time.Now()
	result, err := do()
	series.done(start, err)
	return result, err
}
