package reducer

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hicam/hicam/wire"
)

const (
	// intakeBytes bounds the memory of all requests in progress. Large ones may
	// not take the last quarter, so that they cannot shut out ordinary ones.
	intakeBytes = 256 << 20
	largeBytes  = 1 << 20
	firstBytes  = 4 << 10
)

// lease is one request's share of the intake's memory.
type lease struct {
	used    *atomic.Int64 // by all requests
	held    int64
	buffers []*[]byte
}

// Buffers are pooled by their size, a power of two up to largeBytes.
var bufferPools [21]sync.Pool

var errIntakeFull = refuse(http.StatusTooManyRequests, "busy", "too many bytes of batches are arriving at once; retry")

// charge counts memory that is already in use.
func (l *lease) charge(n int) int64 {
	l.held += int64(n)
	return l.used.Add(int64(n))
}

// buffer returns an empty buffer with room for size bytes, until release.
func (l *lease) buffer(size int) ([]byte, error) {
	limit, class := int64(intakeBytes*3/4), bits.Len(uint(size-1))
	if size <= largeBytes {
		limit, size = intakeBytes, 1<<class
	}
	if l.charge(size) > limit {
		l.charge(-size)
		return nil, errIntakeFull
	}
	if size > largeBytes {
		return make([]byte, 0, size), nil
	}
	buf, _ := bufferPools[class].Get().(*[]byte)
	if buf == nil {
		buf = new(make([]byte, 0, size))
	}
	l.buffers = append(l.buffers, buf)
	return *buf, nil
}

func (l *lease) release() {
	for _, buf := range l.buffers {
		bufferPools[bits.Len(uint(cap(*buf)-1))].Put(buf)
	}
	l.used.Add(-l.held)
}

var errTooLong = errors.New("too long")

// readAll reads at most limit bytes. It takes memory as bytes arrive, and not on
// a sender's word, unless the expected size is modest and memory is plentiful.
func (l *lease) readAll(r io.Reader, expected, limit int) ([]byte, error) {
	size := firstBytes
	if expected < largeBytes && l.used.Load() < intakeBytes/4 {
		size = max(size, expected+1) // one more, to see the end
	}
	var data []byte
	for {
		if len(data) == cap(data) {
			larger, err := l.buffer(min(size, limit+1))
			if err != nil {
				return nil, err
			}
			if cap(data) > largeBytes {
				l.charge(-cap(data))
			}
			data, size = append(larger, data...), 2*cap(larger)
		}
		n, err := r.Read(data[len(data):cap(data)])
		switch data = data[:len(data)+n]; {
		case len(data) > limit:
			return nil, errTooLong
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, err
		}
	}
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
		body, err = l.readAll(r, 4*len(sent), wire.MaxDecodedBytes)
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
