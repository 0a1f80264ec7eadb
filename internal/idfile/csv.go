package idfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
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
// column was asked for and the first line has columns or that name.
func (r *Reader) Text(ctx context.Context, in io.Reader) (csv bool, err error) {
	s := r.scanLines(in)
	switch {
	case !s.next():
		return false, r.finishText(s)
	case r.Column == "":
	case r.Delimiter != 0, bytes.ContainsAny(s.line, delimiters), matching([]string{string(tidy(s.line))}, r.Column) != nil:
		return true, r.csv(ctx, s)
	default:
		r.notef("read as lines, since line %d has no column %s", s.number, quote(r.Column))
	}
	return false, r.lines(s)
}

// csv reads from the scanner's current line on.
func (r *Reader) csv(ctx context.Context, s *lineScanner) error {
	delimiter := r.Delimiter
	if hint, ok := bytes.CutPrefix(s.line, []byte("sep=")); ok && len(hint) == 1 { // Excel's
		if delimiter = hint[0]; !s.next() {
			return r.finishText(s)
		}
	}
	number := s.number
	row, l, err := r.firstRow(s, delimiter)
	if err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}

	pr, pw, err := os.Pipe()
	if err != nil {
		return err
	}
	var (
		feeder  sync.WaitGroup
		repeats int64
	)
	feeder.Go(func() {
		repeats = r.feed(pw, s, l, row, number)
		_ = pw.Close()
	})
	err = r.parseCSV(ctx, pr, l)
	_ = pr.Close() // fails the feeder's next write
	feeder.Wait()
	if readErr := s.err(); readErr != nil {
		return readErr // the cause of whatever DuckDB made of the rest
	}
	if err != nil {
		return err
	}
	if repeats > 0 {
		r.notef("skipped %s of the header; --verbatim takes them as rows", plural(repeats, "repeat"))
	}
	return r.finishText(s)
}

func (r *Reader) firstRow(s *lineScanner, delimiter byte) (row string, l layout, err error) {
	// Only the ids must be UTF-8, but a zero byte shows that nothing here will make sense.
	if bytes.IndexByte(s.line, 0) >= 0 {
		return "", l, checkText(s.line)
	}
	row = string(s.line)
	for lines := 1; ; lines++ {
		d := delimiter
		if d == 0 {
			if d, err = r.findDelimiter(row); err != nil {
				return "", l, err
			}
		}
		if _, open := splitRow(row, d); !open {
			l, err = r.findLayout(row, d)
			return row, l, err
		}
		if lines == 100 || len(row) > maxLine || !s.next() {
			return "", l, errors.Join(errors.New("a quote is not closed"), s.err())
		}
		row += "\n" + string(s.line)
	}
}

// feed writes the rows for DuckDB, each line with its number as a first column, because DuckDB
// cannot tell a value's line. Inside a quoted field of several lines the number is mere text, which
// harms nothing: such a field is never an id. A write fails only once DuckDB has.
func (r *Reader) feed(pipe io.Writer, s *lineScanner, l layout, first string, number int64) (repeats int64) {
	w := bufio.NewWriterSize(pipe, 64<<10)
	write := func(number int64, line []byte) bool {
		b := append(strconv.AppendInt(w.AvailableBuffer(), number, 10), l.delimiter)
		_, err := w.Write(append(append(b, line...), '\n'))
		return err == nil
	}
	ok := l.header || write(number, []byte(first))
	for ok && s.next() {
		line := bytes.TrimPrefix(s.line, []byte("\uFEFF"))
		if l.header && !r.Verbatim && string(line) == first {
			repeats++
		} else {
			ok = write(s.number, line)
		}
	}
	_ = w.Flush()
	return repeats
}

func (r *Reader) parseCSV(ctx context.Context, pipe *os.File, l layout) error {
	db, err := r.openDuck(ctx)
	if err != nil {
		return err
	}
	defer db.close()
	columns := make([]string, 1+l.columns)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d: 'VARCHAR'", i)
	}
	from := fmt.Sprintf(`read_csv(?, delim = ?, columns = {%s}, auto_detect = false, header = false, quote = '"', escape = '"',
		new_line = '\n', compression = 'none', strict_mode = true, max_line_size = %d, buffer_size = %d)`,
		strings.Join(columns, ", "), maxLine+64, 2*maxLine)
	err = db.scan(ctx, fmt.Sprintf("c%d, c0", 1+l.column), from, func(value, line []byte, _ bool) error {
		if err := r.take(value, true); err != nil {
			return fmt.Errorf("line %s: %w", line, err)
		}
		return nil
	}, descriptorPath(pipe), string(l.delimiter))
	return explainCSV(err, l)
}

var (
	badLine    = regexp.MustCompile(`Original Line: \s*(\d+)`)
	fieldCount = regexp.MustCompile(`(?m)^Expected Number of Columns: \d+ Found: (\d+)`)
)

// explainCSV rewords DuckDB's errors, which count rows, not lines, and advise options that our user has not.
func explainCSV(err error, l layout) error {
	var duckErr duckError
	if !errors.As(err, &duckErr) {
		return err
	}
	text := string(duckErr)
	line := badLine.FindStringSubmatch(text)
	if line == nil {
		return err
	}
	cause := "the row is not valid CSV"
	if m := fieldCount.FindStringSubmatch(text); m != nil {
		found, _ := strconv.Atoi(m[1])
		cause = fmt.Sprintf("the row has fewer fields than the %d of the first", l.columns)
		if found > 1+l.columns {
			cause = fmt.Sprintf("the row has more fields than the %d of the first; a value with %q in it needs quotes", l.columns, l.delimiter)
		}
	} else if strings.Contains(text, "unterminated quote") {
		cause = "a quote is not closed, or text follows it"
	} else if strings.Contains(text, "Invalid unicode") {
		cause = "the row is not UTF-8; save the file as UTF-8"
	} else if strings.Contains(text, "Maximum line size") {
		cause = fmt.Sprintf("the row is longer than %d MiB; is a quote not closed?", maxLine>>20)
	}
	return fmt.Errorf("line %s: %s", line[1], cause)
}
