package partial

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

// An Index remembers where the blocks are in each frame of a File that has been verified, so
// that a later lookup there reads a block or a few and not a frame. It is safe for concurrent use.
type Index struct {
	file   *File
	frames []atomic.Pointer[[]place]
}

// placeBytes is the least length of a place that is not its frame's last.
const placeBytes = 2 << 10

// A place is some blocks, with a checksum taken when the frame's own was verified.
type place struct {
	head           uint64 // of the first
	sum            uint32
	offset, length uint16
}

// NewIndex reads nothing yet.
func NewIndex(f *File) *Index { return &Index{f, make([]atomic.Pointer[[]place], f.frames)} }

func (x *Index) firstHead(frame int64) (uint64, error) {
	if places := x.frames[frame].Load(); places != nil {
		return (*places)[0].head, nil
	}
	return x.file.firstHead(frame)
}

// A Seeker looks up keys through an Index, most quickly if they ascend.
type Seeker[K block.Key] struct {
	*Index
	buf  []byte
	keys []K // of the block read last
}

// Has reports whether the file has k.
func (s *Seeker[K]) Has(k K) (bool, error) {
	if n := len(s.keys); n > 0 && !block.Less(k, s.keys[0]) && !block.Less(s.keys[n-1], k) {
		return block.Has(s.keys, k), nil
	}
	if s.file.Count == 0 || k[0] < s.file.First || k[0] > s.file.Last {
		return false, nil
	}
	frame, err := s.file.findBy(k[0], s.firstHead)
	for ; err == nil && frame < s.file.frames; frame++ {
		places, err := s.places(frame)
		if err != nil {
			return false, err
		}
		// Wide keys can share a head, so k may be in a block before the one that starts with its head.
		first := sort.Search(len(places)-1, func(i int) bool { return places[i+1].head >= k[0] })
		for _, p := range places[first:] {
			if p.head > k[0] {
				return false, nil
			}
			if reached, err := s.decodeUpTo(k, frame, p); reached || err != nil {
				return block.Has(s.keys, k), err
			}
		}
	}
	return false, err
}

func (s *Seeker[K]) places(frame int64) ([]place, error) {
	if known := s.frames[frame].Load(); known != nil {
		return *known, nil
	}
	if err := s.read(frameOffset(frame), int(min(FrameSize, s.file.size-frameOffset(frame)))); err != nil {
		return nil, err
	}
	f, err := ParseFrame[K](s.file.header, frame, s.buf)
	if err != nil {
		return nil, err
	}
	var places []place
	for end := blocksOffset(frame) + len(f.blocks); len(f.blocks) > 0; {
		rest, p := f.blocks, place{offset: uint16(end - len(f.blocks))}
		for len(f.blocks) > 0 && p.length < placeBytes {
			b, err := f.Next()
			if err != nil {
				return nil, err
			}
			if p.length == 0 {
				p.head = b.Head
			}
			p.length = uint16(len(rest) - len(f.blocks))
		}
		p.sum = crc32.Checksum(rest[:p.length], castagnoli)
		places = append(places, p)
	}
	if places == nil {
		return nil, damaged(frame, errDiscontinuous)
	}
	places = slices.Clone(places) // without the spare room
	s.frames[frame].Store(&places)
	return places, nil
}

// decodeUpTo decodes the block of a place that k falls in, and reports whether it got as far as k.
func (s *Seeker[K]) decodeUpTo(k K, frame int64, p place) (reached bool, err error) {
	s.keys = s.keys[:0]
	if err := s.read(frameOffset(frame)+int64(p.offset), int(p.length)); err != nil {
		return false, err
	}
	if crc32.Checksum(s.buf, castagnoli) != p.sum {
		return false, damaged(frame, errors.New("it has changed since it was verified"))
	}
	delta, _ := binary.Uvarint(s.buf)
	blocks := Frame[K]{Index: frame, blocks: s.buf, head: p.head - delta}
	for b, end := blocks.Next(); end == nil; { // no other error, since these bytes were walked before
		if b.Head > k[0] {
			return true, nil
		}
		this := b
		if b, end = blocks.Next(); end == nil && b.Head < k[0] {
			continue
		}
		if s.keys, err = this.DecodeChecked(s.keys[:0]); err != nil {
			return false, damaged(frame, err)
		}
		if !block.Less(s.keys[len(s.keys)-1], k) {
			return true, nil
		}
	}
	return false, nil
}

func (s *Seeker[K]) read(at int64, length int) error {
	s.buf = slices.Grow(s.buf[:0], length)[:length]
	switch n, err := s.file.src.ReadAt(s.buf, at); {
	case n == length:
		return nil
	case err == io.EOF:
		return truncated(at + int64(n))
	default:
		return fmt.Errorf("reading a partial at byte %d: %w", at, err)
	}
}
