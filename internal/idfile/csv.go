package idfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// CSV reads one column of delimited text.
func (r *Reader) CSV(ctx context.Context, in io.Reader) error {
	s := r.scanLines(in)
	if !s.next() {
		return r.finishText(s)
	}
	return r.csv(ctx, s)
}

// Text reads text whose format nobody named, and reports whether it was CSV. It is lines, unless a
// column was asked for and the first line has columns or that name. Lines that have columns are an error.
func (r *Reader) Text(ctx context.Context, in io.Reader) (csv bool, err error) {
	s := r.scanLines(in)
	switch {
	case !s.next():
		return false, r.finishText(s)
	case r.Column == "":
	case r.Delimiter != 0, bytes.ContainsAny(s.line, delimiters), matching([]string{string(tidy(s.line))}, r.Column) != nil:
		return true, r.csv(ctx, s)
	}
	suspects := delimiters
	if r.Delimiter != 0 {
		suspects = string(r.Delimiter)
	}
	if s.oneColumn = newOneColumn(suspects, ""); !s.check() {
		return false, s.err()
	}
	return false, r.lines(s)
}

// csv reads from the scanner's current line on.
func (r *Reader) csv(ctx context.Context, s *lineScanner) error {
	delimiter := r.Delimiter
	if hint, ok := bytes.CutPrefix(s.line, []byte("sep=")); ok && len(hint) == 1 { // Excel's
		if delimiter = cmp.Or(delimiter, hint[0]); !s.next() {
			return r.finishText(s)
		}
	}
	number := s.number
	row, l, err := r.firstRow(s, delimiter)
	if err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}
	switch d := string(l.delimiter); {
	case l.columns == 1 && delimiter == 0:
		s.oneColumn = newOneColumn(delimiters, d)
	case l.columns > 1 && r.Column == "": // the others have no name, so they must have no values
		s.oneColumn = newOneColumn(d, d)
	}

	pr, pw, err := os.Pipe()
	if err != nil {
		return err
	}
	var (
		feeder sync.WaitGroup
		fed    feeding
	)
	feeder.Go(func() {
		fed = r.feed(pw, s, l, row, number)
		_ = pw.Close()
	})
	rows, err := r.parseCSV(ctx, pr, l)
	_ = pr.Close() // fails the feeder's next write
	feeder.Wait()
	if readErr := cmp.Or(fed.err, s.err()); readErr != nil {
		return readErr // the cause of whatever DuckDB made of the rest
	}
	if err != nil {
		return err
	}
	if rows < fed.lines {
		r.notef("read %d lines as %s, since quotes join lines, first at line %d; if they are plain text, "+
			"pass the column alone, as from cut -f", fed.lines, plural(rows, "row"), fed.firstOpen)
	}
	return r.finishText(s)
}

func (r *Reader) firstRow(s *lineScanner, delimiter byte) (row string, l layout, err error) {
	// Only the ids must be UTF-8, but a zero byte shows that nothing here will make sense.
	if bytes.IndexByte(s.line, 0) >= 0 {
		return "", l, checkText(s.line)
	}
	row, number := string(s.line), s.number
	for lines := 1; ; lines++ {
		d := delimiter
		if d == 0 {
			if d, err = r.findDelimiter(row); err != nil {
				return "", l, err
			}
		}
		if _, open := splitRow(row, d); !open {
			l, err = r.findLayout(number, row, d)
			return row, l, err
		}
		if lines == 100 || len(row) > maxLine || !s.next() {
			return "", l, errors.Join(errors.New("a quote is not closed"), s.err())
		}
		row += "\n" + string(s.line)
	}
}
