package idfile

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/hicam/hicam/internal/textrows"
)

// A table is a text file whose first row has been seen. Lines are a table without a delimiter.
type table struct {
	*Reader
	lines *textrows.Scanner

	csv             *textrows.CSV // nil for lines
	columns, column int           // how many, and which has the ids, from 0
	header          *header       // nil if there is none

	// suspects are delimiters that no row may have outside quotes, since the text is read as a
	// single column only because nothing said otherwise. A table's rows must not pass as ids.
	suspects string
	printed  bool // it has a rule, so it was printed for a screen
	spaced   bool // an id has had a space in it
	id       []byte
}

// Lines reads one id a line, whatever delimiters it has.
func (r *Reader) Lines(in io.Reader) error {
	return r.readText(in, (*table).startLines)
}

// CSV reads one column of delimited text.
func (r *Reader) CSV(in io.Reader) error {
	return r.readText(in, func(t *table) error {
		if err := t.skipTitle(); err != nil {
			return err
		}
		return t.startCSV()
	})
}

// Text reads text whose format nobody named, and reports whether it was CSV. It is lines, unless a
// column was asked for and the first row has columns or that name. Lines that have columns are an error.
func (r *Reader) Text(in io.Reader) (csv bool, err error) {
	err = r.readText(in, func(t *table) error {
		if err := t.skipTitle(); err != nil {
			return err
		}
		first := string(t.lines.Text)
		csv = r.Column != "" && (r.Delimiter != 0 || strings.ContainsAny(first, delimiters) || t.headerCells(first) != nil)
		if csv {
			return t.startCSV()
		}
		if r.Column != "" && matching(strings.Fields(first), r.Column) != nil {
			return fmt.Errorf("%s seems to be columns split by spaces; add --delimiter ' ' if there is one between each two, "+
				"or pass the column alone, as from awk", quote(first))
		}
		t.suspects = r.delimiters()
		return t.startLines()
	})
	return csv, err
}

// readText calls start at the first row, and then takes the rest.
func (r *Reader) readText(in io.Reader, start func(*table) error) error {
	t := &table{Reader: r, lines: textrows.NewScanner(in, r.SkipLines), columns: 1}
	started := false
	for t.lines.Next() {
		decoration, err := t.skipDecoration()
		switch {
		case decoration || err != nil:
		case started:
			err = t.readRow()
		default:
			started, err = true, start(t)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", t.rowStart(), err)
		}
	}
	if err := t.lines.Err(); err != nil {
		return err
	}
	if t.csv != nil && t.csv.Joined > 0 {
		r.notef("quotes join lines in %s, first at line %d; if they are plain text, pass the column alone, as from cut -f",
			plural(t.csv.Joined, "row"), t.csv.FirstJoined)
	}
	if t.lines.Blank > 0 {
		r.notef("skipped %s", plural(t.lines.Blank, "blank line"))
	}
	r.summarize()
	return nil
}

// rowStart returns the number of the line on which the current row began.
func (t *table) rowStart() int64 {
	if t.csv != nil {
		return t.csv.RowStart()
	}
	return t.lines.Number
}

// readRow takes the row that starts at the current line.
func (t *table) readRow() error {
	if err := t.checkOneColumn(); err != nil {
		return err
	}
	if t.csv == nil {
		t.id = append(t.id[:0], t.lines.Text...)
		return t.takeRow(nil)
	}
	columns := t.columns
	if t.Verbatim {
		columns = 0
	}
	cells, err := t.csv.Parse(columns)
	if err != nil {
		return err
	}
	return t.takeCells(cells)
}

func (t *table) takeCells(cells []string) error {
	if len(cells) > t.columns && filled(cells[t.columns:]) > 0 {
		return fmt.Errorf("the row has more fields than the %d of the first; a value with %q in it needs quotes", t.columns, t.csv.Delimiter)
	}
	t.id = t.id[:0]
	if t.column < len(cells) {
		t.id = append(t.id, cells[t.column]...)
	}
	return t.takeRow(cells)
}

// takeRow takes t.id, unless its row is no data. Lines have no cells.
func (t *table) takeRow(cells []string) error {
	if repeat, err := t.skipRepeat(cells); repeat || err != nil {
		return err
	}
	if footer, err := t.skipFooter(cells); footer || err != nil {
		return err
	}
	if cells != nil && len(cells) < t.columns {
		return fmt.Errorf("the row has fewer fields than the %d of the first", t.columns)
	}
	if err := t.checkTop(); err != nil {
		return err
	}
	return t.take(t.id, true)
}

func (t *table) checkOneColumn() error {
	if !containsAnyByte(t.lines.Text, t.suspects) {
		return nil
	}
	row := bytes.TrimFunc(t.lines.Text, textrows.IsPadding)
	if t.csv != nil { // a spreadsheet pads its rows
		row = bytes.TrimRight(row, string(t.csv.Delimiter))
	}
	for _, d := range []byte(t.suspects) {
		if bytes.IndexByte(row, d) < 0 || len(textrows.Split(string(row), d)) == 1 {
			continue
		}
		if bytes.IndexByte(row, 0) >= 0 {
			return checkText(row)
		}
		return fmt.Errorf("%s may be one id or a row of columns split by %q. For a table, name a --column; "+
			"for whole lines, add --format lines", quote(string(row)), d)
	}
	return nil
}

// containsAnyByte is several times as quick as bytes.ContainsAny, which builds a table at each call.
func containsAnyByte(text []byte, set string) bool {
	for i := range len(set) {
		if bytes.IndexByte(text, set[i]) >= 0 {
			return true
		}
	}
	return false
}
