package bitmapagg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

const (
	// MinSplitBytes is the least limit that [Split] and [Set.Split] take.
	MinSplitBytes = 64

	// Chunks is the number of chunks. Each id belongs to one, the same in every set.
	Chunks = 1 << 16

	chunkShift = 48

	_ = uint(MinSplitBytes - partial.MinLimit) // the writer must take it
)

// ErrInvalidPartial is wrapped by the errors for bytes that are truncated, damaged, of an
// unknown version or no partial at all, as opposed to a failure to get the bytes.
var ErrInvalidPartial = partial.ErrInvalid

// WriteTo writes the set as one partial. Equal sets give equal bytes.
func (s *Set) WriteTo(w io.Writer) (int64, error) {
	if s.typ == UUID {
		return writeKeys(partial.NewWriter[block.Wide](w, s.typ.header()), s.wide.Range(0, math.MaxUint64))
	}
	return writeKeys(partial.NewWriter[block.Narrow](w, s.typ.header()), s.narrow.Range(0, math.MaxUint64))
}

// Split yields the set as disjoint partials of at most maxBytes each, and nothing if it
// is empty. The caller may keep them, and must not change the set during the loop. Split
// panics if maxBytes is less than [MinSplitBytes].
func (s *Set) Split(maxBytes int) iter.Seq[[]byte] {
	if maxBytes < MinSplitBytes {
		panic(fmt.Sprintf("bitmapagg: Split(%d): the least limit is %d bytes", maxBytes, MinSplitBytes))
	}
	return func(yield func([]byte) bool) {
		switch {
		case s.Count() == 0:
		case s.typ == UUID:
			yieldSlices(s.wide, s.typ, maxBytes, yield)
		default:
			yieldSlices(s.narrow, s.typ, maxBytes, yield)
		}
	}
}

var errStopped = errors.New("the loop has ended")

func yieldSlices[K block.Key](keys *keyset.Set[K], t IDType, maxBytes int, yield func([]byte) bool) {
	var buf bytes.Buffer
	w := partial.NewSliceWriter[K](&buf, t.header(), int64(maxBytes), func() error {
		defer buf.Reset()
		if !yield(bytes.Clone(buf.Bytes())) {
			return errStopped
		}
		return nil
	})
	_, _ = writeKeys(w, keys.Range(0, math.MaxUint64)) // only errStopped can occur
}

func writeKeys[K block.Key](w *partial.Writer[K], batches iter.Seq[[]K]) (int64, error) {
	for keys := range batches {
		if err := w.Append(keys); err != nil {
			return w.Written(), err
		}
	}
	err := w.Close()
	return w.Written(), err
}

// Read reads r to its end, which must be exactly one partial. Time and memory are
// proportional to its bytes, whatever they are. The count is not: 8 bytes can hold 65,536
// consecutive integers, so check [Set.Count] before working on a set from a stranger.
func Read(r io.Reader) (*Set, error) {
	t, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	s := New(t)
	if t == UUID {
		err = readBlocks(s.wide, r, t)
	} else {
		err = readBlocks(s.narrow, r, t)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func readBlocks[K block.Key](into *keyset.Set[K], src io.Reader, t IDType) error {
	r := partial.NewReader[K](src, t.header(), 0)
	for {
		b, err := r.NextBlock()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		into.AppendBlock(b)
	}
}

func (t IDType) header() partial.Header { return partial.Header{Type: uint8(t), Mapping: mapping} }

func readHeader(r io.Reader) (IDType, error) {
	h, err := partial.ReadHeader(r)
	if err != nil {
		return 0, err
	}
	t := IDType(h.Type)
	if !t.valid() || h != t.header() {
		return 0, fmt.Errorf("%w: unknown id type %d or hash %d", ErrInvalidPartial, h.Type, h.Mapping)
	}
	return t, nil
}
