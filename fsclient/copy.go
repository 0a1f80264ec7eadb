package fsclient

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/hicam/hicam/reporter"
)

// WriteTo is one call that may last for hours, so its bytes are counted on their way.
func (f *file) WriteTo(w io.Writer) (int64, error) {
	src, local := f.inner.(*os.File)
	if dst, ok := bare(w).(*os.File); ok && local && onDisk(src) && onDisk(dst) {
		return copyOnDisk(dst, src, &f.reads, streamOf(w, callWrite))
	}
	p := &progress{bytes: f.reads.counters().bytes}
	n, err := f.inner.(io.WriterTo).WriteTo(progressWriter{p, w})
	f.reads.count(0, 0, p.settle(n, err))
	return n, err
}

func (f *file) ReadFrom(r io.Reader) (int64, error) {
	if dst, ok := f.inner.(*os.File); ok && onDisk(r) && onDisk(dst) {
		return copyOnDisk(dst, bare(r).(io.Reader), &f.writes, streamOf(r, callRead))
	}
	p := &progress{bytes: f.writes.counters().bytes}
	n, err := f.inner.(io.ReaderFrom).ReadFrom(progressReader{p, r})
	f.writes.count(0, 0, p.settle(n, err))
	return n, err
}

// progress counts the bytes of one WriteTo or ReadFrom. It locks because some files copy with
// several goroutines.
type progress struct {
	bytes *reporter.Counter

	mu         sync.Mutex
	counted    int64
	handedOver int64 // to the file, which may yet fail to write them
	peerFailed bool
	settled    bool
}

func (p *progress) note(moved, handedOver int, err error) {
	p.mu.Lock()
	if p.settled {
		p.mu.Unlock()
		return
	}
	n := p.handedOver + int64(moved)
	p.counted += n
	p.handedOver = int64(handedOver)
	p.peerFailed = p.peerFailed || err != nil && err != io.EOF
	p.mu.Unlock()
	if n != 0 {
		p.bytes.Add(n)
	}
}

// settle makes the count equal to what the call returned. It returns err if that is the file's own,
// and not that of the other end of the copy.
func (p *progress) settle(n int64, err error) error {
	p.mu.Lock()
	p.settled = true
	p.mu.Unlock()
	if n != p.counted {
		p.bytes.Add(n - p.counted)
	}
	if p.peerFailed {
		return nil
	}
	return err
}

type progressWriter struct {
	*progress
	w io.Writer
}

func (p progressWriter) Write(b []byte) (int, error) {
	n, err := p.w.Write(b)
	p.note(n, 0, err)
	return n, err
}

type progressReader struct {
	*progress
	r io.Reader
}

func (p progressReader) Read(b []byte) (int, error) {
	p.note(0, 0, nil) // the file asks for more, so it has written the last
	n, err := p.r.Read(b)
	p.note(0, n, err)
	return n, err
}

// diskStep is small enough to be seen moving, and large enough for its system call to cost nothing.
const diskStep = 8 << 20

// copyOnDisk leaves a copy between local files to the kernel, which a counting reader or writer in
// between would prevent. Package os sees through a LimitedReader. The peer may be nil.
func copyOnDisk(dst *os.File, src io.Reader, own, peer *stream) (total int64, err error) {
	for n := int64(diskStep); n == diskStep && err == nil; total += n {
		n, err = dst.ReadFrom(&io.LimitedReader{R: src, N: diskStep})
		own.counters().bytes.Add(n)
		if peer != nil {
			peer.counters().bytes.Add(n)
		}
	}
	// Package os says which end failed, except that the kernel's copy fails as a write.
	failed := callWrite
	if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Op == "read" {
		failed = callRead
	}
	for _, end := range []*stream{own, peer} {
		switch {
		case end == nil:
		case end.op == failed:
			end.count(0, 0, err)
		default:
			end.count(0, 0, nil)
		}
	}
	return total, err
}

// onDisk reports whether v is a regular file of the operating system. It goes by methods because
// os.File's own WriteTo passes the file on in disguise.
func onDisk(v any) bool {
	f, ok := bare(v).(interface {
		syscall.Conn
		fs.File
	})
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}

// bare returns v without its meter.
func bare(v any) any {
	if f := meteredFile(v); f != nil {
		return f.inner
	}
	return v
}

// streamOf returns nil unless v is metered.
func streamOf(v any, op call) *stream {
	switch f := meteredFile(v); {
	case f == nil:
		return nil
	case op == callRead:
		return &f.reads
	default:
		return &f.writes
	}
}
