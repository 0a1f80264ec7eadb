package seglog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"iter"

	"github.com/hicam/hicam/internal/vfs"
)

// A segment is a whole file in memory, in which to search for intact records.
type segment struct {
	base int64
	body []byte // all after the file's header; empty if the file is missing
	salt salt
}

// A record is an intact record that was found in a segment.
type record struct {
	pos, end int64
	synced   int64 // how far the log was durable when it was written
	payload  []byte
}

func loadSegment(fsys vfs.FS, name string, base int64) (*segment, error) {
	f, err := fsys.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return &segment{base: base}, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // only read
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(f, 0, size), data); err != nil {
		return nil, err
	}
	salt, intact, err := parseSegmentHeader(name, data)
	if err != nil {
		return nil, err
	}
	s := &segment{base: base, body: data[min(segmentHeaderSize, size):], salt: salt}
	if !intact {
		s.salt = s.recoverSalt()
	}
	return s, nil
}

// recoverSalt finds the salt of a segment whose header is damaged. Any 16 bytes
// are a valid record header under some salt, so it takes the first whose payload
// passes its checksum too.
//
// Checking a payload at every offset would take quadratic time. So except at the
// segment's start, where a record must be, the next header has to agree first.
func (s *segment) recoverSalt() salt {
	used := len(bytes.TrimRight(s.body, "\x00"))
	for i := 0; i < used && i+recordHeaderSize < len(s.body); i++ {
		length := int(binary.LittleEndian.Uint32(s.body[i:]))
		next := i + recordHeaderSize + length
		if length == 0 || next > len(s.body) {
			continue
		}
		candidate := saltOf(s.body[i:], s.base+int64(i))
		plausible := i == 0 || next >= used
		if !plausible && next+recordHeaderSize <= len(s.body) {
			_, plausible = parseRecordHeader(s.body[next:], candidate, s.base+int64(next))
		}
		if plausible && recordLength(s.body[i:], candidate, s.base+int64(i)) > 0 {
			return candidate
		}
	}
	return 0 // no record is intact under any salt
}

// records yields the intact records from a position on. Past a bad one it tries
// every offset, since a damaged header may give any length.
func (s *segment) records(from int64) iter.Seq[record] {
	return func(yield func(record) bool) {
		for pos := from; pos-s.base < int64(len(s.body)); {
			rest := s.body[pos-s.base:]
			n := recordLength(rest, s.salt, pos)
			if n > 0 {
				h, _ := parseRecordHeader(rest, s.salt, pos)
				if !yield(record{pos, pos + int64(n), pos - int64(h.unsynced), rest[recordHeaderSize:n]}) {
					return
				}
			}
			pos += int64(max(n, 1))
		}
	}
}

// endOfRun returns the end of the intact records that follow each other from pos on.
func (s *segment) endOfRun(pos int64) int64 {
	for r := range s.records(pos) {
		if r.pos > pos {
			break
		}
		pos = r.end
	}
	return pos
}

// between returns what the file has of the bytes between two positions.
func (s *segment) between(from, to int64) []byte {
	size := int64(len(s.body))
	return s.body[min(from-s.base, size):min(to-s.base, size)]
}
