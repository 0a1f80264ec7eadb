package seglog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/hicam/hicam/internal/vfs"
)

// ErrStop is what a visitor returns to end Read early and without an error.
var ErrStop = errors.New("stop reading")

// Read calls visit with each record from position from up to position to, and
// the position after that record. A record is valid only during the call. The
// range must be durable, and must not be trimmed or truncated meanwhile.
//
// At damage, Read ends with a [CorruptError]. Any other error, such as one of
// I/O, may pass, and says nothing about the records.
func (l *Log) Read(from, to int64, visit func(record []byte, end int64) error) error {
	var buf []byte
	for from < to {
		s, err := l.readerAt(from, to)
		if err != nil {
			return err
		}
		s.buf = buf
		err = s.read(l.fs, visit)
		if errors.Is(err, errUnreadable) {
			err = l.readDamaged(s, visit)
		}
		if errors.Is(err, ErrStop) {
			return nil
		} else if err != nil {
			return err
		}
		from, buf = s.end, s.buf
	}
	return nil
}

func (l *Log) readerAt(from, to int64) (*segmentReader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if from >= l.end {
		return nil, fmt.Errorf("%s ends before position %016x", l.dir, from)
	}
	i, found := slices.BinarySearch(l.bases, from)
	if !found {
		i--
	}
	end := min(to, l.segmentEnd(i))
	if i < 0 {
		return nil, &CorruptError{File: l.dir, Problem: "a segment is missing", From: from, To: end}
	}
	return &segmentReader{name: l.file(l.bases[i]), base: l.bases[i], pos: from, end: end}, nil
}

// errUnreadable is how a segmentReader gives up. What is wrong takes a closer look.
var errUnreadable = errors.New("no intact record is there")

// A segmentReader reads the records of an intact segment from pos to end, one at a time.
type segmentReader struct {
	name           string
	base, pos, end int64
	file           vfs.File
	buf            []byte
}

func (s *segmentReader) read(fsys vfs.FS, visit func([]byte, int64) error) (err error) {
	s.file, err = fsys.Open(s.name)
	if errors.Is(err, fs.ErrNotExist) {
		return errUnreadable
	} else if err != nil {
		return err
	}
	defer func() { _ = s.file.Close() }() // only read
	if err := s.fill(0, segmentHeaderSize); err != nil {
		return err
	}
	salt, intact, err := parseSegmentHeader(s.name, s.buf)
	if !intact {
		return cmp.Or(err, errUnreadable)
	}
	for s.pos < s.end {
		at := offset(s.base, s.pos)
		if err := s.fill(at, recordHeaderSize); err != nil {
			return err
		}
		h, ok := parseRecordHeader(s.buf, salt, s.pos)
		if !ok {
			return errUnreadable
		}
		if err := s.fill(at, recordHeaderSize+int(h.length)); err != nil {
			return err
		}
		if recordLength(s.buf, salt, s.pos) == 0 {
			return errUnreadable
		}
		if err := s.advance(s.buf[recordHeaderSize:], visit); err != nil {
			return err
		}
	}
	return nil
}

// advance gives visit the payload of the record at s.pos, and moves past it.
func (s *segmentReader) advance(payload []byte, visit func([]byte, int64) error) error {
	at := offset(s.base, s.pos)
	s.pos += recordHeaderSize + int64(len(payload))
	if err := visit(payload, s.pos); err != nil {
		return fmt.Errorf("%s, offset %d: %w", s.name, at, err)
	}
	return nil
}

func (s *segmentReader) fill(at int64, n int) error {
	s.buf = slices.Grow(s.buf[:0], n)[:n]
	_, err := s.file.ReadAt(s.buf, at)
	if errors.Is(err, io.EOF) {
		return errUnreadable
	}
	return err
}
