package idfile

import (
	"bufio"
	"bytes"
	"cmp"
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

	oneColumn *oneColumn // if set, a line with more is an error
	failure   error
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
			return s.check()
		default:
			s.blank++
		}
	}
	return false
}

// check reports whether the current line can be used.
func (s *lineScanner) check() bool {
	if s.oneColumn != nil {
		if err := s.oneColumn.check(s.line); err != nil {
			s.failure = fmt.Errorf("line %d: %w", s.number, err)
		}
	}
	return s.failure == nil
}

func (s *lineScanner) err() error {
	err := cmp.Or(s.failure, s.scanner.Err())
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

// Lines reads one id a line, whatever delimiters it has.
func (r *Reader) Lines(in io.Reader) error {
	s := r.scanLines(in)
	if !s.next() {
		return r.finishText(s)
	}
	return r.lines(s)
}

// lines reads from the scanner's current line on.
func (r *Reader) lines(s *lineScanner) error {
	h, err := r.firstLine(s)
	if err != nil {
		return fmt.Errorf("line %d: %w", s.number, err)
	}
	for s.next() {
		repeat, err := r.skipRepeat(h, s.line)
		if err == nil && !repeat {
			err = r.take(s.line, true)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", s.number, err)
		}
	}
	return r.finishText(s)
}

// firstLine takes the current line as an id, or else returns it as the header.
func (r *Reader) firstLine(s *lineScanner) (*header, error) {
	first := string(tidy(s.line))
	named := r.Column != "" && sameName(first, r.Column)
	if r.Header == nil && named || r.Header != nil && *r.Header {
		if r.Column != "" && !named {
			return nil, fmt.Errorf("--header would drop %s, which is not the column %s; if it is an id, leave out --header", quote(first), quote(r.Column))
		}
		return newHeader(string(s.line), noDelimiter), r.takeHeader(s.number, first)
	}
	if err := r.take(s.line, true); err != nil {
		if r.Type != bitmapagg.Hash64 && checkText(s.line) == nil && !float.MatchString(first) {
			err = fmt.Errorf("%w; if the line is a header, add --header", err)
		}
		return nil, err
	}
	if r.Column != "" {
		r.notef("read as lines, since line %d has no column %s", s.number, quote(r.Column))
	}
	if r.Header == nil && columnName.MatchString(first) {
		r.notef("took line %d, %s, as an id; if it is a header, add --header", s.number, quote(first))
	}
	return nil, nil
}
