package partial

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A Reader streams the blocks of a partial and holds one frame. It returns io.EOF only
// after a whole, valid partial with nothing behind it. It must not be used after an error.
type Reader[K block.Key] struct {
	src     io.Reader
	header  Header
	buf     []byte
	frame   Frame[K]
	next    int64 // index of the next frame
	started bool  // a frame has been read
	count   uint64
	last    K // the greatest key so far, if seen
	seen    bool
	scratch []K
}

// NewReader reads the frames from src, which is at the start of frame index: 0 just after
// ReadHeader. A Reader that starts later vouches for nothing before that frame.
func NewReader[K block.Key](src io.Reader, h Header, index int64) *Reader[K] {
	return &Reader[K]{src: src, header: h, next: index}
}

// NextBlock returns the next block, checked. Its body is valid until the next call.
func (r *Reader[K]) NextBlock() (block.Block[K], error) {
	b, err := r.advance()
	if err != nil {
		return b, err
	}
	last, err := b.Check(&r.scratch)
	if err != nil {
		return b, damaged(r.frame.Index, err)
	}
	return b, r.account(b, last)
}

// NextKeys appends the keys of the next block to dst: at most block.MaxKeys of them.
func (r *Reader[K]) NextKeys(dst []K) ([]K, error) {
	b, err := r.advance()
	if err != nil {
		return dst, err
	}
	keys, err := b.DecodeChecked(dst)
	if err != nil {
		return dst, damaged(r.frame.Index, err)
	}
	if err := r.account(b, keys[len(keys)-1]); err != nil {
		return dst, err
	}
	return keys, nil
}

func (r *Reader[K]) account(b block.Block[K], last K) error {
	if r.seen && !block.Less(r.last, b.First()) {
		return damaged(r.frame.Index, errors.New("its blocks do not ascend"))
	}
	r.last, r.seen = last, true
	r.count += uint64(b.Len())
	return nil
}

func (r *Reader[K]) advance() (block.Block[K], error) {
	for {
		b, err := r.frame.Next()
		if err != io.EOF || r.frame.Last {
			return b, err
		}
		if err := r.readFrame(); err != nil {
			return b, err
		}
	}
}

func (r *Reader[K]) readFrame() error {
	r.buf = slices.Grow(r.buf[:0], 64)
	if err := r.fill(prefixSize); err != nil {
		return err
	}
	if len(r.buf) == prefixSize {
		length, err := frameLength(r.next, r.buf)
		if err != nil {
			return err
		}
		if r.buf[0] == 1 {
			length++ // to notice trailing bytes
		}
		if err := r.fill(length); err != nil {
			return err
		}
	}
	f, err := ParseFrame[K](r.header, r.next, r.buf)
	if err != nil {
		return err
	}
	if r.started && (f.previousSum != r.frame.sum || f.Before != r.count) {
		return damaged(f.Index, errors.New("it does not continue the frame before it"))
	}
	r.frame, r.count, r.started = f, f.Before, true
	r.next++
	return nil
}

// fill reads until buf has length bytes or the input ends.
func (r *Reader[K]) fill(length int) error {
	r.buf = slices.Grow(r.buf, length-len(r.buf))
	// Not io.ReadFull, which would pass off a source's own ErrUnexpectedEOF as its end.
	for len(r.buf) < length {
		n, err := r.src.Read(r.buf[len(r.buf):length])
		r.buf = r.buf[:len(r.buf)+n]
		if err == io.EOF {
			break
		}
		if err != nil {
			return fmt.Errorf("reading a partial at byte %d: %w", frameOffset(r.next)+int64(len(r.buf)), err)
		}
	}
	return nil
}
