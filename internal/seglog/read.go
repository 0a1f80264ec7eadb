package seglog

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hicam/hicam/internal/vfs"
)

// ErrStop is what a visitor returns to end Read early and without an error.
var ErrStop = errors.New("stop reading")

// Read calls visit with each record from position from up to position to, and
// the position after that record. A record is valid only during the call. The
// range must not be trimmed or truncated meanwhile.
func (l *Log) Read(from, to int64, visit func(record []byte, end int64) error) error {
	var buf []byte
	for from < to {
		l.mu.Lock()
		i, found := slices.BinarySearch(l.bases, from)
		if !found {
			i--
		}
		if i < 0 || from >= l.end {
			l.mu.Unlock()
			return fmt.Errorf("%s lacks the segment with position %d (%016x); was a file removed?", l.dir, from, from)
		}
		s := segmentReader{name: l.file(l.bases[i]), base: l.bases[i], end: min(to, l.segmentEnd(i)), buf: buf}
		l.mu.Unlock()

		if err := s.read(l.fs, from, visit); errors.Is(err, ErrStop) {
			return nil
		} else if err != nil {
			return err
		}
		from, buf = s.end, s.buf
	}
	return nil
}

type segmentReader struct {
	name      string
	base, end int64
	file      vfs.File
	buf       []byte
}

func (s *segmentReader) read(fs vfs.FS, pos int64, visit func([]byte, int64) error) (err error) {
	if s.file, err = fs.Open(s.name); err != nil {
		return err
	}
	defer func() { _ = s.file.Close() }() // only read
	if err := s.fill(0, segmentHeaderSize); err != nil {
		return err
	}
	salt, err := parseSegmentHeader(s.name, s.buf)
	if err != nil {
		return err
	}
	for pos < s.end {
		at := offset(s.base, pos)
		if err := s.fill(at, recordHeaderSize); err != nil {
			return err
		}
		h, ok := parseRecordHeader(s.buf, salt, pos)
		if !ok {
			return &CorruptError{s.name, at, "a record's header fails its checksum"}
		}
		if err := s.fill(at, recordHeaderSize+int(h.length)); err != nil {
			return err
		}
		if recordLength(s.buf, salt, pos) == 0 {
			return &CorruptError{s.name, at, "a record fails its checksum"}
		}
		pos += int64(len(s.buf))
		if err := visit(s.buf[recordHeaderSize:], pos); err != nil {
			return fmt.Errorf("%s, offset %d: %w", s.name, at, err)
		}
	}
	return nil
}

func (s *segmentReader) fill(at int64, n int) error {
	s.buf = slices.Grow(s.buf[:0], n)[:n]
	_, err := s.file.ReadAt(s.buf, at)
	if errors.Is(err, io.EOF) {
		return &CorruptError{s.name, at, "the file ends too soon, or the next segment is missing"}
	}
	return err
}
