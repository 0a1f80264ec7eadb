package partial

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// A File is a partial with random access. It never changes, and holds none of the bytes.
type File struct {
	Count       uint64 // as the last frame gives it
	First, Last uint64 // the least and greatest heads, if Count > 0

	src    io.ReaderAt
	size   int64
	header Header
	frames int64
}

// Open verifies the first and the last frame of a partial, which rules out truncation and
// any change in the number of frames.
func Open[K block.Key](src io.ReaderAt, size int64, h Header) (*File, error) {
	f := &File{src: src, size: size, header: h, frames: max(1, (size-HeaderSize+FrameSize-1)/FrameSize)}
	b, err := readerAt[K](f, 0).NextBlock()
	if err == io.EOF {
		return f, nil
	}
	if err != nil {
		return nil, err
	}
	r := readerAt[K](f, f.frames-1)
	for err == nil {
		_, err = r.NextBlock()
	}
	if err != io.EOF {
		return nil, err
	}
	if f.Count, f.First, f.Last = r.count, b.Head, r.last[0]; f.Last < f.First || f.Count == 0 {
		return nil, damaged(f.frames-1, errDiscontinuous)
	}
	return f, nil
}

var errDiscontinuous = errors.New("it does not continue the frames before it")

func readerAt[K block.Key](f *File, index int64) *Reader[K] {
	at := frameOffset(index)
	return NewReader[K](io.NewSectionReader(f.src, at, f.size-at), f.header, index)
}

// find returns the last frame that starts below head, or else 0. It reads first heads
// without their checksums: a wrong one leads to its own frame or to an earlier one, and
// the caller verifies all that it reads from there.
func (f *File) find(head uint64) (int64, error) { return f.findBy(head, f.firstHead) }

func (f *File) firstHead(frame int64) (uint64, error) {
	var buf [binary.MaxVarintLen64]byte
	offset := frameOffset(frame) + int64(blocksOffset(frame))
	n, err := f.src.ReadAt(buf[:], offset)
	if err != nil && err != io.EOF {
		return 0, fmt.Errorf("reading a partial at byte %d: %w", offset, err)
	}
	head, _ := binary.Uvarint(buf[:n])
	return head, nil
}

func (f *File) findBy(head uint64, firstHead func(frame int64) (uint64, error)) (int64, error) {
	const guesses = 5 // enough for evenly spread keys; bisection bounds the rest
	lo, hi, loHead, hiHead := int64(0), f.frames, f.First, f.Last
	for probe := 0; hi-lo > 1 && head > f.First; probe++ {
		at := lo + (hi-lo)/2
		if probe < guesses && head <= hiHead {
			at = lo + int64(float64(hi-lo)*float64(head-loHead)/float64(hiHead-loHead))
			at = min(max(at, lo+1), hi-1)
		}
		if first, err := firstHead(at); err != nil {
			return 0, err
		} else if first < head {
			lo, loHead = at, first
		} else {
			hi, hiHead = at, first
		}
	}
	return lo, nil
}

// A Range reads the keys of a File whose heads are from lo to hi inclusive. Ranges that
// together cover all heads make every check that one Reader of the whole would.
type Range[K block.Key] struct {
	file   *File
	lo, hi uint64
	reader *Reader[K] // nil before the first read
	done   bool
}

// NewRange reads nothing yet.
func NewRange[K block.Key](f *File, lo, hi uint64) *Range[K] {
	if hi >= f.Last {
		hi = math.MaxUint64 // later ranges trust Last, so this one must prove it
	}
	return &Range[K]{file: f, lo: lo, hi: hi, done: f.Count == 0 || hi < f.First || lo > f.Last}
}

// Append appends the next block's share of the keys, which may be none, or returns io.EOF.
func (r *Range[K]) Append(dst []K) ([]K, error) {
	if r.done {
		return dst, io.EOF
	}
	if r.reader == nil {
		index, err := r.file.find(r.lo)
		if err != nil {
			return dst, err
		}
		r.reader = readerAt[K](r.file, index)
		if err := r.reader.skipBelow(r.lo); err != nil {
			return dst, err
		}
	}
	all, err := r.reader.NextKeys(dst)
	if err != nil {
		return dst, err
	}
	keys := all[len(dst):]
	if keys[0][0] <= r.hi {
		return block.Clip(all, len(dst), r.lo, r.hi), nil
	}
	// The next range must not start past what this one has checked.
	r.done = true
	index, err := r.file.find(r.hi + 1)
	if err == nil && index > r.reader.frame.Index {
		err = damaged(index, errDiscontinuous)
	}
	return dst, err
}

// skipBelow reads the first frame, and stops at its last block that starts below head.
func (r *Reader[K]) skipBelow(head uint64) error {
	if err := r.readFrame(); err != nil {
		return err
	}
	for {
		ahead := r.frame
		b, _ := ahead.Next() // a fault recurs in the next call, and again when it is read
		after := ahead
		if next, err := ahead.Next(); err != nil || next.Head >= head {
			return nil
		}
		r.frame = after
		r.count += uint64(b.Len())
	}
}
