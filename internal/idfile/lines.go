package idfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hicam/hicam/bitmapagg"
)

const maxLine = 2 << 20

// columnName matches what is more likely the title of a column of ids than an id.
var columnName = regexp.MustCompile(`^((?i:([a-z]+[ _.-])*(user|account|device|member)?(id|uuid|guid|user|e-?mail|member|key|name)s?)|[A-Za-z]*[a-z](Id|ID))$`)

// lineScanner yields the lines that are not blank, whatever ends them.
type lineScanner struct {
	scanner *bufio.Scanner
	skip    int64
	line    []byte
	number  int64
	blank   int64
}

func (r *Reader) scanLines(in io.Reader) *lineScanner {
	s := bufio.NewScanner(transform.NewReader(bufio.NewReaderSize(in, 64<<10), unicode.BOMOverride(transform.Nop)))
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
	return &lineScanner{scanner: s, skip: int64(r.SkipLines)}
}

func (s *lineScanner) next() bool {
	// After a failed read the scanner still yields the start of a line, which is no id.
	for s.scanner.Scan() && s.scanner.Err() == nil {
		s.line = s.scanner.Bytes()
		switch s.number++; {
		case s.number <= s.skip:
		case len(s.line) > 0 && s.line[0]-'!' <= '~'-'!', len(bytes.TrimFunc(s.line, isPadding)) > 0:
			return true
		default:
			s.blank++
		}
	}
	return false
}

func (s *lineScanner) err() error {
	err := s.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB", s.number+1, maxLine>>20)
	}
	return err
}

func (r *Reader) finishText(s *lineScanner) error {
	if err := s.err(); err != nil {
		return err
	}
	if s.blank > 0 {
		r.notef("skipped %s", plural(s.blank, "blank line"))
	}
	r.summarize()
	return nil
}

// Lines reads one id a line.
func (r *Reader) Lines(in io.Reader) error {
	s := r.scanLines(in)
	if !s.next() {
		return r.finishText(s)
	}
	return r.lines(s)
}

// lines reads from the scanner's current line on.
func (r *Reader) lines(s *lineScanner) error {
	if r.Header == nil || !*r.Header {
		first := string(tidy(s.line))
		if err := r.take(s.line, true); err != nil {
			if r.Type != bitmapagg.Hash64 && checkText(s.line) == nil && !float.MatchString(first) {
				err = fmt.Errorf("%w; if the line is a header, add --header", err)
			}
			return fmt.Errorf("line %d: %w", s.number, err)
		}
		switch {
		case r.Header != nil:
		case bytes.ContainsAny(tidy(s.line), delimiters):
			r.notef("took whole lines, such as %s, as ids; if the file is a table, name a --column", quote(first))
		case columnName.MatchString(first):
			r.notef("took line %d, %s, as an id; if it is a header, add --header", s.number, quote(first))
		}
	}
	for s.next() {
		if err := r.take(s.line, true); err != nil {
			return fmt.Errorf("line %d: %w", s.number, err)
		}
	}
	return r.finishText(s)
}
