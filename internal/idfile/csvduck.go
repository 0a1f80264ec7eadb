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
)

// A feeding is what went to DuckDB.
type feeding struct {
	lines     int64
	firstOpen int64 // the first line that ends inside quotes
	err       error
}

// feed writes the rows for DuckDB, each line with its number as a first column, because DuckDB
// cannot tell a value's line. Inside a quoted field of several lines the number is mere text, which
// harms nothing: such a field is never an id. A write fails only once DuckDB has.
func (r *Reader) feed(pipe io.Writer, s *lineScanner, l layout, first string, number int64) (fed feeding) {
	w := bufio.NewWriterSize(pipe, 64<<10)
	write := func(number int64, line []byte) bool {
		if fed.lines++; fed.firstOpen == 0 && endsInQuotes(line, l.delimiter) {
			fed.firstOpen = number
		}
		b := append(strconv.AppendInt(w.AvailableBuffer(), number, 10), l.delimiter)
		_, err := w.Write(append(append(b, line...), '\n'))
		return err == nil
	}
	var h *header
	if l.header {
		h = newHeader(first, l.delimiter)
	}
	ok := l.header || write(number, []byte(first))
	for ok && s.next() {
		line := bytes.TrimPrefix(s.line, []byte("\uFEFF"))
		if repeat, err := r.skipRepeat(h, line); err != nil {
			ok, fed.err = false, fmt.Errorf("line %d: %w", s.number, err)
		} else if !repeat {
			ok = write(s.number, line)
		}
	}
	_ = w.Flush()
	return fed
}

func (r *Reader) parseCSV(ctx context.Context, pipe *os.File, l layout) (rows int64, err error) {
	db, err := r.openDuck(ctx)
	if err != nil {
		return 0, err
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
		rows++
		if err := r.take(value, true); err != nil {
			return fmt.Errorf("line %s: %w", line, err)
		}
		return nil
	}, descriptorPath(pipe), string(l.delimiter))
	return rows, explainCSV(err, l)
}

var (
	badLine    = regexp.MustCompile(`Original Line: \s*(\d+)`)
	fieldCount = regexp.MustCompile(`(?m)^Expected Number of Columns: \d+ Found: (\d+)`)
)

// explainCSV rewords DuckDB's errors, which count rows, not lines, and advise options that our user has not.
func explainCSV(err error, l layout) error {
	duckErr, ok := errors.AsType[duckError](err)
	if !ok {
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
