package idfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/textrows"
)

const (
	delimiters = ",;\t|\x01" // the last is Hive's
	maxColumns = 16384       // a spreadsheet's limit
)

// words matches what can be taken for a header where a number or a UUID would be an id.
var words = regexp.MustCompile(`^[\pL_][\pL\pM _.#()-]*\d{0,2}$`)

var joiners = strings.NewReplacer(" ", "", "\u00A0", "", "-", "", "_", "")

// foldName removes what tools change in a column's name: letter case, spaces, hyphens and underscores.
func foldName(name string) string { return strings.ToLower(joiners.Replace(name)) }

func sameName(a, b string) bool { return foldName(a) == foldName(b) }

// delimiters returns those that the file may have.
func (r *Reader) delimiters() string {
	if r.Delimiter != 0 {
		return string(r.Delimiter)
	}
	return delimiters
}

// startLines takes the current line as the header or as the first id.
func (t *table) startLines() error {
	if err := t.checkOneColumn(); err != nil {
		return err
	}
	first := string(tidy(t.lines.Text))
	named := t.Column != "" && sameName(first, t.Column)
	if t.Header == nil && (named || t.underlined()) || t.Header != nil && *t.Header {
		if t.Column != "" && !named {
			return fmt.Errorf("--header would drop %s, which is not the column %s; if it is an id, leave out --header", quote(first), quote(t.Column))
		}
		t.header = newHeader([]string{first})
		return t.takeHeader(t.lines.Number, first)
	}
	if t.Column != "" {
		t.notef("read as lines, since line %d has no column %s", t.lines.Number, quote(t.Column))
	}
	err := t.readRow()
	if err != nil && t.Type != bitmapagg.Hash64 && words.MatchString(first) {
		return fmt.Errorf("%w; if the line is a header, add --header", err)
	}
	return err
}

// startCSV takes the row at the current line as the header or as the first data.
func (t *table) startCSV() error {
	delimiter := t.Delimiter
	if hint, ok := bytes.CutPrefix(t.lines.Text, []byte("sep=")); ok && len(hint) == 1 { // Excel's
		delimiter = cmp.Or(delimiter, hint[0])
		if !t.lines.Next() {
			return nil
		}
	}
	// Only the ids must be UTF-8, but a zero byte shows that nothing here will make sense.
	if bytes.IndexByte(t.lines.Text, 0) >= 0 {
		return checkText(t.lines.Text)
	}
	found, err := t.findDelimiter(delimiter)
	if err != nil {
		return err
	}
	t.csv = textrows.NewCSV(t.lines, found)
	cells, err := t.csv.Parse(0)
	if err != nil {
		return err
	}
	t.columns = len(cells)
	switch {
	case t.columns > maxColumns:
		return fmt.Errorf("%d columns are more than the limit of %d", t.columns, maxColumns)
	case t.columns == 1 && delimiter == 0:
		t.suspects = delimiters
	case t.columns > 1 && t.Column == "": // the others have no name, so they must have no values
		t.suspects = string(found)
	}
	names := tidyAll(cells)
	isHeader, err := t.chooseColumn(names)
	if err != nil {
		return err
	}
	if !isHeader {
		return t.takeCells(cells)
	}
	t.header = newHeader(names)
	return nil
}

// findDelimiter returns the given delimiter, or else the one that splits the first row or reveals the column.
func (t *table) findDelimiter(given byte) (byte, error) {
	if given != 0 {
		return given, nil
	}
	row := string(t.lines.Text)
	for _, next := range t.lines.Peek(lookAhead) { // a name may have a line break
		if strings.Count(row, `"`)%2 == 1 {
			row += "\n" + string(next.Text)
		}
	}
	var splitting, revealing []byte
	for _, d := range []byte(delimiters) {
		if cells := tidyAll(textrows.Split(row, d)); len(cells) > 1 {
			splitting = append(splitting, d)
			if t.Column != "" && matching(cells, t.Column) != nil {
				revealing = append(revealing, d)
			}
		}
	}
	switch {
	case len(revealing) == 1:
		return revealing[0], nil
	case len(splitting) == 1:
		return splitting[0], nil
	case len(splitting) == 0:
		return ',', nil
	}
	return 0, fmt.Errorf("both %q and %q may separate the columns of %s; choose with --delimiter", splitting[0], splitting[1], quote(row))
}

// chooseColumn sets t.column from the first row, and reports whether that row is a header.
func (t *table) chooseColumn(names []string) (isHeader bool, err error) {
	isHeader = t.Header == nil || *t.Header
	if !isHeader && t.Column != "" {
		position, err := strconv.Atoi(t.Column)
		if err != nil || position < 1 || position > len(names) {
			return false, fmt.Errorf("with --no-header, --column is a position from 1 to %d, not %s", len(names), quote(t.Column))
		}
		t.column = position - 1
		return false, nil
	}
	if t.column, err = t.findColumn(names); err != nil {
		return false, fmt.Errorf("%w. If the header is further down, add --skip-lines N; if there is none, --no-header --column POSITION", err)
	}
	first := names[t.column]
	switch {
	case t.Column != "", !isHeader:
		return isHeader, nil
	case t.Header != nil, t.underlined():
		return true, t.takeHeader(t.rowStart(), first)
	case t.Type == bitmapagg.Hash64:
		return false, headerOrID(first)
	case words.MatchString(first) && len(first) < 32:
		t.notef("took line %d, %s, as a header, since it is no %s", t.rowStart(), quote(first), t.Type)
		return true, nil
	}
	return false, nil
}

func headerOrID(first string) error {
	return fmt.Errorf("%s may be a header or an id; add --header or --no-header", quote(first))
}

// findColumn returns the position of the column asked for, or else of the only one.
func (r *Reader) findColumn(names []string) (int, error) {
	if r.Column == "" {
		if filled(names[1:]) > 0 {
			return 0, errors.New("which column has the ids? Choose with --column from " + list(names))
		}
		return 0, nil
	}
	switch found := matching(names, r.Column); len(found) {
	case 0:
		return 0, fmt.Errorf("no column is named %s; found %s", quote(r.Column), list(names))
	case 1:
		return found[0], nil
	default:
		return 0, fmt.Errorf("columns %d and %d are both named %s", found[0]+1, found[1]+1, quote(r.Column))
	}
}

// matching returns the positions of want, folding the names only if it must.
func matching(names []string, want string) []int {
	var exact, loose []int
	for i, name := range names {
		if name == want {
			exact = append(exact, i)
		} else if sameName(name, want) {
			loose = append(loose, i)
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

func list(names []string) string {
	const shown = 30
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}
