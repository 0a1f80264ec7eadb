package textrows

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// CSV lends the scanner's lines to encoding/csv one by one, so it knows where each row starts.
//
// Quotes are lazy, since exports have them inside bare fields, as in 5" or ="007". That would also
// let a quote that is never closed swallow the rows below, so checkQuotes refuses such a field.
type CSV struct {
	Delimiter           byte
	Joined, FirstJoined int64 // how many rows had several lines, and where the first began

	lines   *Scanner
	reader  *csv.Reader
	padding *regexp.Regexp // between a closing quote and the field's end

	row         []byte // its lines so far
	starts      []int  // of those lines in row
	lent        int    // how much of row the reader has
	first, last int64  // the numbers of its lines
}

// NewCSV reads rows from the lines.
func NewCSV(lines *Scanner, delimiter byte) *CSV {
	p := &CSV{lines: lines, Delimiter: delimiter}
	p.padding = regexp.MustCompile(`([^"](?:"")*") +(` + regexp.QuoteMeta(string(delimiter)) + `|$)`)
	p.reader = newCSVReader(p, delimiter)
	return p
}

func newCSVReader(in io.Reader, delimiter byte) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = rune(delimiter), -1, true, true
	return r
}

// hasPaddedQuote reports whether the reader must trim fields to see a quote that opens one. It
// cannot where that would trim delimiters too.
func hasPaddedQuote(row []byte, delimiter byte) bool {
	for delimiter != '\t' && delimiter != ' ' {
		before, after, found := bytes.Cut(row, []byte(` "`))
		if !found {
			break
		}
		before = bytes.TrimRight(before, " ")
		if len(before) == 0 || before[len(before)-1] == delimiter {
			return true
		}
		row = after
	}
	return false
}

// Parse returns the cells of the row that starts at the current line, in a table of so many columns.
// Unless that is 0, it refuses whole rows of tab-separated text that two stray quotes have joined.
func (p *CSV) Parse(columns int) ([]string, error) {
	p.row, p.starts, p.lent, p.first = p.row[:0], p.starts[:0], 0, p.lines.Number
	p.addLine()
	quoted := bytes.IndexByte(p.row, '"') >= 0
	p.reader.TrimLeadingSpace = quoted && hasPaddedQuote(p.row, p.Delimiter)
	cells, err := p.reader.Read()
	if err != nil || !quoted {
		return cells, err
	}
	if len(p.starts) > 1 {
		if p.Delimiter == '\t' && columns > 1 && p.eachLineHas(columns-1) {
			return nil, fmt.Errorf("a quote joins %d lines that each have a whole row's tabs; if it is plain text, "+
				"pass the column alone, as from cut -f, and if it is meant, add --verbatim", len(p.starts))
		}
		if p.Joined == 0 {
			p.FirstJoined = p.first
		}
		p.Joined++
	}
	return cells, p.checkQuotes(cells)
}

func (p *CSV) eachLineHas(delimiters int) bool {
	for line := range bytes.Lines(p.row) {
		if bytes.Count(line, []byte{p.Delimiter}) != delimiters {
			return false
		}
	}
	return true
}

// RowStart returns the number of the line on which the row of the current line began.
func (p *CSV) RowStart() int64 {
	if p.last == p.lines.Number {
		return p.first
	}
	return p.lines.Number
}

func (p *CSV) addLine() {
	text := bytes.TrimPrefix(p.lines.Text, []byte("\uFEFF"))
	if p.Delimiter != ' ' && bytes.Contains(text, []byte(`" `)) {
		text = p.padding.ReplaceAll(text, []byte("$1$2"))
	}
	p.starts = append(p.starts, len(p.row))
	p.row = append(append(p.row, text...), '\n')
	p.last = p.lines.Number
}

// Read is for the csv.Reader, which asks for another line only inside quotes.
func (p *CSV) Read(buffer []byte) (int, error) {
	if p.lent == len(p.row) {
		if len(p.row) > maxLine {
			return 0, fmt.Errorf("the row is longer than %d MiB; is a quote not closed?", maxLine>>20)
		}
		if !p.lines.Next() {
			return 0, cmp.Or(p.lines.Err(), errQuote)
		}
		p.addLine()
	}
	n := copy(buffer, p.row[p.lent:])
	p.lent += n
	return n, nil
}

var errQuote = errors.New("a quote is not closed, or text follows it")

// checkQuotes requires that a cell which starts with a quote was written as CSV would write it.
func (p *CSV) checkQuotes(cells []string) error {
	firstLine, _ := p.reader.FieldPos(0)
	for i, cell := range cells {
		if !strings.Contains(cell, `"`) {
			continue
		}
		line, column := p.reader.FieldPos(i)
		written, quoted := bytes.CutPrefix(p.row[p.starts[line-firstLine]+column-1:], []byte(`"`))
		if quoted && !bytes.HasPrefix(written, []byte(strings.ReplaceAll(cell, `"`, `""`)+`"`)) {
			return errQuote
		}
	}
	return nil
}

// Split returns the cells of one line, to see whether a delimiter suits it.
func Split(row string, delimiter byte) []string {
	reader := newCSVReader(strings.NewReader(strings.TrimPrefix(row, "\uFEFF")), delimiter)
	reader.TrimLeadingSpace = hasPaddedQuote([]byte(row), delimiter)
	cells, _ := reader.Read() // with lazy quotes, only an empty row is an error
	return cells
}
