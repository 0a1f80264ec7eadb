package idfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hicam/hicam/bitmapagg"
)

const (
	delimiters = ",;\t|"
	maxColumns = 16384 // a spreadsheet's limit
)

// words matches what can be taken for a header where a number or a UUID would be an id.
var words = regexp.MustCompile(`^[\pL_][\pL\pM _.#()-]*\d{0,2}$`)

var joiners = strings.NewReplacer(" ", "", "-", "", "_", "")

// foldName removes what tools change in a column's name: letter case, spaces, hyphens and underscores.
func foldName(name string) string { return strings.ToLower(joiners.Replace(name)) }

func sameName(a, b string) bool { return foldName(a) == foldName(b) }

// A layout is what the first row tells of a CSV file.
type layout struct {
	delimiter byte
	columns   int
	column    int // of the ids, from 0
	header    bool
}

// walkRow calls split at each delimiter outside quotes, and reports whether the row ends inside them.
func walkRow[T string | []byte](row T, delimiter byte, split func(at int)) (open bool) {
	quoted, blank := false, true
	for i := range len(row) {
		switch c := row[i]; {
		case c == '"' && (quoted || blank):
			quoted, open = true, !open
		case c == delimiter && !open:
			split(i)
			quoted, blank = false, true
		case c != ' ':
			blank = false
		}
	}
	return open
}

// splitRow returns the tidied fields of a row, and whether it ends inside quotes.
func splitRow(row string, delimiter byte) (fields []string, open bool) {
	start := 0
	open = walkRow(row, delimiter, func(at int) {
		fields, start = append(fields, string(tidy([]byte(row[start:at])))), at+1
	})
	return append(fields, string(tidy([]byte(row[start:])))), open
}

func endsInQuotes(line []byte, delimiter byte) bool {
	return bytes.IndexByte(line, '"') >= 0 && walkRow(line, delimiter, func(int) {})
}

// findDelimiter returns the one delimiter that splits the first row, or that reveals the column.
func (r *Reader) findDelimiter(row string) (byte, error) {
	var splitting, revealing []byte
	for _, d := range []byte(delimiters) {
		if fields, _ := splitRow(row, d); len(fields) > 1 {
			splitting = append(splitting, d)
			if r.Column != "" && len(matching(fields, r.Column)) > 0 {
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

func (r *Reader) findLayout(number int64, row string, delimiter byte) (l layout, err error) {
	fields, _ := splitRow(row, delimiter)
	if len(fields) > maxColumns {
		return l, fmt.Errorf("%d columns are more than the limit of %d", len(fields), maxColumns)
	}
	l = layout{delimiter: delimiter, columns: len(fields), header: r.Header == nil || *r.Header}
	if !l.header && r.Column != "" {
		n, err := strconv.Atoi(r.Column)
		if l.column = n - 1; err != nil || n < 1 || n > len(fields) {
			return l, fmt.Errorf("with --no-header, --column is a position from 1 to %d, not %s", len(fields), quote(r.Column))
		}
		return l, nil
	}
	if l.column, err = r.findColumn(fields); err != nil {
		return l, fmt.Errorf("%w. If the header is further down, add --skip-lines N; if there is none, --no-header --column POSITION", err)
	}
	switch first := fields[l.column]; {
	case r.Column != "", !l.header:
	case r.Header != nil:
		return l, r.takeHeader(number, first)
	case r.Type != bitmapagg.Hash64 && words.MatchString(first) && len(first) < 32:
		r.notef("took line %d, %s, as a header, since it is no %s", number, quote(first), r.Type)
	case r.Type != bitmapagg.Hash64:
		l.header = false
	default:
		return l, fmt.Errorf("%s may be a header or an id; add --header or --no-header", quote(first))
	}
	return l, nil
}

// findColumn returns the position of the column asked for, or else of the only one.
func (r *Reader) findColumn(names []string) (int, error) {
	if r.Column == "" {
		if slices.ContainsFunc(names[1:], func(name string) bool { return name != "" }) {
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
