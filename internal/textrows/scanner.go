// Package textrows splits text into numbered lines, and those into rows of CSV. It lets its caller
// look at the lines to come.
package textrows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLine = 2 << 20

// A Line has no line break. The first has the number 1.
type Line struct {
	Text   []byte
	Number int64
}

// A Scanner yields the lines that are not blank, whatever ends them.
type Scanner struct {
	Line        // the current one
	Blank int64 // how many were passed

	ahead       []Line // what Peek has read
	scanner     *bufio.Scanner
	skip, total int64
}

// NewScanner reads UTF-8, or UTF-16 with a byte-order mark, and ignores the first skip lines.
func NewScanner(in io.Reader, skip int) *Scanner {
	s := bufio.NewScanner(transform.NewReader(bufio.NewReaderSize(in, 64<<10), textunicode.BOMOverride(transform.Nop)))
	s.Buffer(make([]byte, 64<<10), maxLine+len("\r\n"))
	searched := 0 // so that a long line, which comes in many reads, is searched once
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		i := searched
		for i < len(data) && (data[i] > '\r' || data[i] != '\n' && data[i] != '\r') {
			i++
		}
		searched = 0
		switch {
		case i+1 < len(data) && data[i] == '\r' && data[i+1] == '\n':
			return i + 2, data[:i], nil
		case i+1 < len(data), i < len(data) && (data[i] == '\n' || atEOF):
			return i + 1, data[:i], nil
		case atEOF && len(data) > 0:
			return len(data), data, nil
		}
		searched = i
		return 0, nil, nil
	})
	return &Scanner{scanner: s, skip: int64(skip)}
}

// Next moves to the next line, and reports whether there is one.
func (s *Scanner) Next() bool {
	if len(s.ahead) > 0 {
		s.Line, s.ahead = s.ahead[0], s.ahead[1:]
		return true
	}
	if !s.scan() {
		return false
	}
	s.Line = Line{s.scanner.Bytes(), s.total}
	return true
}

// Peek returns the next n lines, or all that are left. Slices of the current line become invalid.
func (s *Scanner) Peek(n int) []Line {
	s.Text = bytes.Clone(s.Text)
	for len(s.ahead) < n && s.scan() {
		s.ahead = append(s.ahead, Line{bytes.Clone(s.scanner.Bytes()), s.total})
	}
	return s.ahead[:min(n, len(s.ahead))]
}

func (s *Scanner) scan() bool {
	// After a failed read the scanner still yields the start of a line, which is no id.
	for s.scanner.Err() == nil && s.scanner.Scan() && s.scanner.Err() == nil {
		text := s.scanner.Bytes()
		s.total++
		switch {
		case s.total <= s.skip:
		case len(text) > 0 && text[0]-'!' <= '~'-'!', len(bytes.TrimFunc(text, IsPadding)) > 0:
			return true
		default:
			s.Blank++
		}
	}
	return false
}

// Err returns what ended the lines early, if anything.
func (s *Scanner) Err() error {
	if errors.Is(s.scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB", s.total+1, maxLine>>20)
	}
	return s.scanner.Err()
}

// IsPadding reports whether c is invisible. That includes the byte-order mark, which joining files
// leaves in the middle of one.
func IsPadding(c rune) bool { return unicode.IsSpace(c) || c == '\uFEFF' || c == '\u200B' }
