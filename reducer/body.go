package reducer

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hicam/hicam/wire"
)

// firstBytes is what a request costs before its body has begun to arrive.
const firstBytes = 4 << 10

// lease is one request's share of the intake's memory.
type lease struct {
	intake  *intake
	held    int64
	buffers []*[]byte // for release to return
}

// Buffers are pooled by their size, a power of two up to largeBytes.
var bufferPools [21]sync.Pool

// charge counts memory that is already in use.
func (l *lease) charge(n int) {
	l.held += int64(n)
	l.intake.used.Add(int64(n))
}

// buffer returns an empty buffer with room for size bytes, until release.
func (l *lease) buffer(size int) (*[]byte, error) {
	class := bits.Len(uint(size - 1))
	if size <= largeBytes {
		size = 1 << class
	}
	l.charge(size)
	if !l.intake.fits(limitFor(size)) {
		l.charge(-size)
		return nil, errIntakeFull
	}
	var buf *[]byte
	if size <= largeBytes {
		buf, _ = bufferPools[class].Get().(*[]byte)
	}
	if buf == nil {
		buf = new(make([]byte, 0, size))
	}
	l.buffers = append(l.buffers, buf)
	return buf, nil
}

// grow replaces the lease's latest buffer, which holds data, by one of the given size.
func (l *lease) grow(data []byte, size int) ([]byte, error) {
	larger, err := l.buffer(size)
	if err != nil {
		return nil, err
	}
	data = append(*larger, data...)
	smaller := len(l.buffers) - 2
	l.charge(-cap(*l.buffers[smaller]))
	recycle(l.buffers[smaller])
	l.buffers = slices.Delete(l.buffers, smaller, smaller+1)
	return data, nil
}

func recycle(buf *[]byte) {
	if cap(*buf) <= largeBytes {
		bufferPools[bits.Len(uint(cap(*buf)-1))].Put(buf)
	}
}

func (l *lease) release() {
	for _, buf := range l.buffers {
		recycle(buf)
	}
	l.intake.used.Add(-l.held)
}

var errTooLong = errors.New("too long")

// readAll reads at most limit bytes. It starts with a buffer of the given size and
// doubles it when full. Fill must read until the buffer is full, or fail; io.EOF is the end.
func (l *lease) readAll(size, limit int, fill func(buf []byte) ([]byte, error)) ([]byte, error) {
	first, err := l.buffer(size)
	if err != nil {
		return nil, err
	}
	for data := *first; ; {
		data, err = fill(data)
		switch {
		case len(data) > limit:
			return nil, errTooLong
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, err
		}
		size = 2 * cap(data)
		if size >= limit {
			size = limit + 1 // one more, to see the end
		}
		data, err = l.grow(data, size)
		if err != nil {
			return nil, err
		}
	}
}

// fillFrom appends to buf until it is full or r fails.
func fillFrom(r io.Reader, buf []byte) (_ []byte, err error) {
	for n := 0; len(buf) < cap(buf) && err == nil; buf = buf[:len(buf)+n] {
		n, err = r.Read(buf[len(buf):cap(buf)])
	}
	return buf, err
}

// readBody takes memory as bytes arrive, and not on the sender's word: at most
// twice what has come.
func (l *lease) readBody(w http.ResponseWriter, req *http.Request, limit int) ([]byte, error) {
	if req.ContentLength > int64(limit) {
		return nil, errBodyTooLarge
	}
	interrupt := func() error { return http.NewResponseController(w).SetReadDeadline(time.Unix(1, 0)) }
	sent, err := l.readAll(firstBytes, limit, func(buf []byte) ([]byte, error) {
		err := l.intake.await(cap(buf), interrupt, func() (err error) {
			buf, err = fillFrom(req.Body, buf)
			return err
		})
		return buf, err
	})
	switch {
	case err == nil || errors.Is(err, errIntakeFull) || errors.Is(err, errStalled):
		return sent, err
	case errors.Is(err, errTooLong):
		return nil, errBodyTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusServiceUnavailable, "incomplete", "the body took too long to arrive; retry")
	}
	// The batch itself may be fine, and 400 would tell its sender to give it up.
	return nil, refuse(http.StatusServiceUnavailable, "incomplete", "the body did not arrive whole; retry: %v", err)
}

// encoding is a body's Content-Encoding. The numbers are stored in the journal.
type encoding uint8

const (
	identityEncoding encoding = 0
	gzipEncoding     encoding = 1
	zstdEncoding     encoding = 2
)

func parseEncoding(header string) (encoding, error) {
	switch strings.ToLower(header) {
	case "", "identity":
		return identityEncoding, nil
	case "gzip":
		return gzipEncoding, nil
	case "zstd":
		return zstdEncoding, nil
	}
	return 0, refuse(http.StatusUnsupportedMediaType, "encoding", "Content-Encoding %.40q is not supported; use gzip, zstd or none", header)
}

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	zstdReaders = sync.Pool{New: func() any {
		// With these options it cannot fail, and starts no goroutine that would need Close.
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(wire.MaxDecodedBytes))
		return d
	}}
)

func (l *lease) decompress(sent []byte, e encoding) (body []byte, err error) {
	var r interface {
		io.Reader
		Reset(io.Reader) error
	}
	pool, name := &gzipReaders, "gzip"
	switch e {
	case identityEncoding:
		return sent, nil
	case gzipEncoding:
		r = pool.Get().(*gzip.Reader)
	default:
		pool, name = &zstdReaders, "zstd"
		r = pool.Get().(*zstd.Decoder)
	}
	defer pool.Put(r)
	if err = r.Reset(bytes.NewReader(sent)); err == nil {
		likely := min(max(4*len(sent)+1, firstBytes), largeBytes)
		body, err = l.readAll(likely, wire.MaxDecodedBytes, func(buf []byte) ([]byte, error) { return fillFrom(r, buf) })
	}
	switch {
	case err == nil || errors.Is(err, errIntakeFull):
		return body, err
	case errors.Is(err, errTooLong) || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, refuse(http.StatusRequestEntityTooLarge, "too_large",
			"the body, or the window that %s needs for it, is past the limit of 64 MiB decoded; split the batch", name)
	}
	return nil, refuse(http.StatusBadRequest, "invalid", "the body is not valid %s, as Content-Encoding says: %v", name, err)
}
