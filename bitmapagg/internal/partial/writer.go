package partial

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// MinLimit is a size that holds a partial of any one key.
const MinLimit = 64

// A Writer turns ascending keys into a partial, or into several of limited size. It
// holds one frame and the keys of a block or two. Its bytes depend on the keys alone, not
// on how they are batched. It must not be used after an error.
type Writer[K block.Key] struct {
	dst    io.Writer
	header Header
	limit  int64
	onEnd  func() error

	keys    []K    // not yet in a block
	body    []byte // scratch
	out     []byte // the open frame, after the header if it is frame 0
	index   int64
	count   uint64
	head    uint64 // of the open frame's latest block
	written int64
}

// NewWriter returns a Writer of one partial.
func NewWriter[K block.Key](dst io.Writer, h Header) *Writer[K] {
	return NewSliceWriter[K](dst, h, math.MaxInt64, func() error { return nil })
}

// NewSliceWriter returns a Writer of as many partials as it takes to keep each within
// limit bytes, which is at least MinLimit. It calls onEnd when dst has all of one.
func NewSliceWriter[K block.Key](dst io.Writer, h Header, limit int64, onEnd func() error) *Writer[K] {
	w := &Writer[K]{dst: dst, header: h, limit: limit, onEnd: onEnd, out: make([]byte, 0, 128)}
	w.begin()
	return w
}

// Append adds keys, which must ascend strictly from those of earlier calls.
func (w *Writer[K]) Append(keys []K) error {
	w.keys = append(w.keys, keys...)
	return w.drain(true)
}

// Close writes the rest. It does not close the destination.
func (w *Writer[K]) Close() error {
	if err := w.drain(false); err != nil {
		return err
	}
	return w.end()
}

// Written returns the number of bytes that the destination has taken.
func (w *Writer[K]) Written() int64 { return w.written }

func (w *Writer[K]) drain(more bool) error {
	keys := w.keys
	for n := block.Cut(keys, more); n > 0; n = block.Cut(keys, more) {
		n = w.pack(keys[:n])
		keys = keys[n:]
		if n == 0 {
			if err := w.makeRoom(); err != nil {
				return err
			}
		}
	}
	if len(keys) < len(w.keys) {
		w.keys = append(w.keys[:0], keys...)
	}
	return nil
}

// pack adds a block of the first keys that fit the frame, and returns their number.
func (w *Writer[K]) pack(keys []K) int {
	used := len(w.out) - w.frameStart()
	room := int(min(FrameSize, w.limit-frameOffset(w.index))) - sumSize - used
	for len(keys) > 0 {
		w.body = block.Append(w.body[:0], keys)
		var buf [2 * binary.MaxVarintLen64]byte
		prefix := binary.AppendUvarint(buf[:0], keys[0][0]-w.head)
		prefix = binary.AppendUvarint(prefix, uint64(len(w.body)))
		size := len(prefix) + len(w.body)
		if size <= room {
			w.out = append(append(w.out, prefix...), w.body...)
			w.head = keys[0][0]
			w.count += uint64(len(keys))
			break
		}
		n := len(keys) * room / size
		if used == blocksOffset(w.index) {
			n = max(n, 1) // an empty frame has room for one key
		}
		keys = keys[:n]
	}
	return len(keys)
}

// makeRoom starts another frame or, at the limit, another partial.
func (w *Writer[K]) makeRoom() error {
	if w.limit-frameOffset(w.index+1) < MinLimit {
		err := w.end()
		w.begin()
		return err
	}
	sum, err := w.seal(false)
	w.index++
	w.head = 0
	w.out = append(w.out[:0], 0, 0, 0)
	w.out = binary.LittleEndian.AppendUint64(w.out, w.count)
	w.out = binary.LittleEndian.AppendUint32(w.out, sum)
	return err
}

func (w *Writer[K]) begin() {
	w.index, w.count, w.head = 0, 0, 0
	w.out = append(w.header.append(w.out[:0]), 0, 0, 0)
}

func (w *Writer[K]) end() error {
	if _, err := w.seal(true); err != nil {
		return err
	}
	return w.onEnd()
}

func (w *Writer[K]) frameStart() int {
	if w.index == 0 {
		return HeaderSize
	}
	return 0
}

// seal completes and writes the open frame, and returns its checksum.
func (w *Writer[K]) seal(last bool) (uint32, error) {
	start := w.frameStart()
	binary.LittleEndian.PutUint16(w.out[start+1:], uint16(len(w.out)-start-blocksOffset(w.index)))
	if last {
		w.out[start] = 1
	} else {
		w.out = append(w.out, make([]byte, start+FrameSize-sumSize-len(w.out))...)
	}
	sum := w.header.checksum(w.index, w.out[start:])
	w.out = binary.LittleEndian.AppendUint32(w.out, sum)
	n, err := w.dst.Write(w.out)
	w.written += int64(n)
	if err == nil && n < len(w.out) {
		err = io.ErrShortWrite
	}
	return sum, err
}
