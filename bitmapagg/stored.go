package bitmapagg

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

// A Stored is a partial that stays in its file. It holds none of the bytes, and is safe
// for concurrent use. Its errors name the file, and wrap [ErrInvalidPartial] for damage.
type Stored struct {
	typ    IDType
	name   string
	size   int64
	file   *partial.File
	closer io.Closer // nil if the caller owns the bytes
}

// OpenFile is [Open] for a file, which stays open until [Stored.Close].
func OpenFile(path string) (*Stored, error) {
	info, err := os.Stat(path) // before opening, which would wait for a pipe's writer
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file, which a stored set must be", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err = f.Stat(); err != nil { // the path may lead to a newer file by now
		return nil, errors.Join(err, f.Close())
	}
	s, err := Open(f, info.Size())
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	s.closer = f
	return s, nil
}

// Open opens the partial in the first size bytes of r, which must not change. It verifies
// the first and the last frame, so a truncated partial is refused here; other damage shows
// when it is read. If r has a method Name() string, as a file does, errors start with that.
func Open(r io.ReaderAt, size int64) (*Stored, error) {
	name := fmt.Sprintf("the stored set of %d bytes", size)
	if named, ok := r.(interface{ Name() string }); ok {
		name = named.Name()
	}
	return open(r, max(size, 0), name)
}

func open(r io.ReaderAt, size int64, name string) (*Stored, error) {
	t, err := readHeader(io.NewSectionReader(r, 0, size))
	s := &Stored{typ: t, name: name, size: size}
	switch {
	case err != nil:
	case t == UUID:
		s.file, err = partial.Open[block.Wide](r, size, t.header())
	default:
		s.file, err = partial.Open[block.Narrow](r, size, t.header())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

// Type returns the type of the set's ids.
func (s *Stored) Type() IDType { return s.typ }

// Size returns the partial's length in bytes.
func (s *Stored) Size() int64 { return s.size }

// Count returns the number of ids as the last frame records it, with no further reading.
// The function [Count] gives the same number after verifying every frame.
func (s *Stored) Count() uint64 { return s.file.Count }

// Contains reports whether id is in the set. It refuses the ids that [Set.Add] does. It
// reads a frame or two of 16 KiB and a few bytes of some others.
func (s *Stored) Contains(id string) (found bool, err error) {
	k, err := textKey(s.typ, id)
	switch {
	case err != nil:
		return false, err
	case s.typ == UUID:
		found, err = fileContains(s.file, k)
	default:
		found, err = fileContains(s.file, block.Narrow{k[0]})
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", s.name, err)
	}
	return found, nil
}

func fileContains[K block.Key](f *partial.File, k K) (_ bool, err error) {
	var keys []K
	for r := partial.NewRange[K](f, k[0], k[0]); err == nil; keys, err = r.Append(keys[:0]) {
		if block.Has(keys, k) {
			return true, nil
		}
	}
	if err == io.EOF {
		err = nil
	}
	return false, err
}

// Close closes the file of [OpenFile]. It does nothing after [Open].
func (s *Stored) Close() error {
	if s.closer == nil {
		return nil
	}
	return s.closer.Close()
}
