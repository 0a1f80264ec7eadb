// Package partial reads and writes the stored form of a set, one frame at a time.
//
// A partial is a header and then frames, which hold blocks of ascending keys. Every
// frame but the last is FrameSize long and each can be verified alone, so a stored
// partial can be searched without an index. docs/formats/partial.md gives the bytes.
package partial

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/block"
)

const (
	// Magic starts every partial.
	Magic = "\xDE\xAD\xBE\xEF"
	// Version is that of the format.
	Version = 1
	// HeaderSize is the offset of frame 0.
	HeaderSize = 7
	// FrameSize is the distance from each frame to the next.
	FrameSize = 16 << 10

	prefixSize = 3  // last-frame flag, length of the blocks
	linkSize   = 12 // keys before, previous checksum; frame 0 has none
	sumSize    = 4
)

// ErrInvalid is in the chain of every error that blames the bytes, not their transport.
var ErrInvalid = errors.New("invalid partial")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Header says what the keys stand for. This package does not interpret it.
type Header struct {
	Type    uint8
	Mapping uint8 // from ids to keys
}

// ReadHeader consumes the first HeaderSize bytes of a partial.
func ReadHeader(r io.Reader) (Header, error) {
	var b [HeaderSize]byte
	n, err := io.ReadFull(r, b[:])
	switch seen := min(n, len(Magic)); {
	case err != nil && !isEOF(err):
		return Header{}, fmt.Errorf("reading a partial: %w", err)
	case string(b[:seen]) != Magic[:seen]:
		return Header{}, fmt.Errorf("%w: it starts with % X, not % X", ErrInvalid, b[:seen], Magic)
	case err != nil:
		return Header{}, truncated(int64(n))
	case b[4] != Version:
		return Header{}, fmt.Errorf("%w: format version %d, and this program reads version %d", ErrInvalid, b[4], Version)
	}
	return Header{Type: b[5], Mapping: b[6]}, nil
}

func (h Header) append(dst []byte) []byte {
	return append(append(dst, Magic...), Version, h.Type, h.Mapping)
}

// checksum binds a frame to its header and its place, which cost no bytes this way.
func (h Header) checksum(index int64, frame []byte) uint32 {
	// The table is applied by hand here because crc32 would move the seed to the heap.
	var seed [HeaderSize + 8]byte
	sum := ^uint32(0)
	for _, b := range binary.LittleEndian.AppendUint64(h.append(seed[:0]), uint64(index)) {
		sum = castagnoli[byte(sum)^b] ^ sum>>8
	}
	return crc32.Update(^sum, castagnoli, frame)
}

// A Frame is a verified frame, and a cursor over its blocks.
type Frame[K block.Key] struct {
	Index  int64
	Last   bool
	Before uint64 // keys in all earlier frames

	sum, previousSum uint32
	blocks           []byte
	head             uint64
}

// blocksOffset is where the blocks start in a frame.
func blocksOffset(index int64) int {
	if index == 0 {
		return prefixSize
	}
	return prefixSize + linkSize
}

// frameLength returns the length of the frame that starts with prefix.
func frameLength(index int64, prefix []byte) (int, error) {
	used := int(binary.LittleEndian.Uint16(prefix[1:]))
	length := blocksOffset(index) + used + sumSize
	switch last := prefix[0] == 1; {
	case prefix[0] > 1 || length > FrameSize || used == 0 && (index > 0 || !last):
		return 0, damaged(index, errors.New("its flag or length is out of range"))
	case last:
		return length, nil
	}
	return FrameSize, nil
}

// ParseFrame verifies the frame that starts at offset HeaderSize+index*FrameSize. Data is
// the FrameSize bytes from there, or as many as the partial has; the Frame refers to it.
func ParseFrame[K block.Key](h Header, index int64, data []byte) (f Frame[K], err error) {
	if len(data) < prefixSize {
		return f, truncated(frameOffset(index) + int64(len(data)))
	}
	length, err := frameLength(index, data)
	switch {
	case err != nil:
		return f, err
	case len(data) < length:
		return f, truncated(frameOffset(index) + int64(len(data)))
	case len(data) > length:
		return f, errTrailing
	}
	sum := binary.LittleEndian.Uint32(data[length-sumSize:])
	if sum != h.checksum(index, data[:length-sumSize]) {
		return f, damaged(index, errors.New("checksum mismatch: it is damaged or out of place"))
	}
	f = Frame[K]{Index: index, Last: data[0] == 1, sum: sum}
	f.blocks = data[blocksOffset(index):][:binary.LittleEndian.Uint16(data[1:])]
	if index > 0 {
		f.Before = binary.LittleEndian.Uint64(data[prefixSize:])
		f.previousSum = binary.LittleEndian.Uint32(data[prefixSize+8:])
	}
	return f, nil
}

// Next returns the frame's next block, or io.EOF. It does not look inside the block, so
// skipping is cheap, and the caller must check a block before any other use of it.
func (f *Frame[K]) Next() (b block.Block[K], err error) {
	if len(f.blocks) == 0 {
		return b, io.EOF
	}
	delta, i := binary.Uvarint(f.blocks)
	length, j := binary.Uvarint(f.blocks[max(i, 0):])
	if i <= 0 || j <= 0 || length > uint64(len(f.blocks)-i-j) || f.head+delta < f.head {
		return b, damaged(f.Index, errors.New("a block's head or length is out of range"))
	}
	end := i + j + int(length)
	f.head += delta
	b = block.Block[K]{Head: f.head, Body: f.blocks[i+j : end : end]}
	f.blocks = f.blocks[end:]
	return b, nil
}

var errTrailing = fmt.Errorf("%w: bytes follow its last frame", ErrInvalid)

func frameOffset(index int64) int64 { return HeaderSize + index*FrameSize }

func isEOF(err error) bool { return err == io.EOF || err == io.ErrUnexpectedEOF }

func truncated(size int64) error {
	return fmt.Errorf("%w: truncated after %d bytes", ErrInvalid, size)
}

func damaged(index int64, cause error) error {
	return fmt.Errorf("%w: frame %d at byte %d: %w", ErrInvalid, index, frameOffset(index), cause)
}
