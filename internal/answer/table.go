package answer

import (
	"encoding/csv"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Money is a decimal.
type Money string

// Table is an answer as a spreadsheet: a column for each tag, then the others.
type Table struct {
	Tags, Columns []string
	rows          [][]any
}

// Add appends a row. A string is text; a nil pointer is an empty cell.
func (t *Table) Add(tags map[string]string, cells ...any) {
	row := make([]any, 0, len(t.Tags)+len(cells))
	for _, tag := range t.Tags {
		row = append(row, tags[tag])
	}
	t.rows = append(t.rows, append(row, cells...))
}

// WriteCSV passes all text through clean, unless that is nil, and keeps it from
// becoming a formula.
func (t *Table) WriteCSV(w io.Writer, clean func(string) string) error {
	var header []any
	for _, tag := range t.Tags {
		if slices.Contains(t.Columns, tag) {
			tag = "tag:" + tag
		}
		header = append(header, tag)
	}
	for _, column := range t.Columns {
		header = append(header, column)
	}
	out := csv.NewWriter(w)
	var record []string
	for _, row := range slices.Concat([][]any{header}, t.rows) {
		record = record[:0]
		for _, value := range row {
			if text, ok := value.(string); ok && clean != nil {
				value = clean(text)
			}
			record = append(record, cell(value))
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func cell(value any) string {
	if v := reflect.ValueOf(value); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return ""
	}
	switch v := value.(type) {
	case string:
		return inert(v)
	case *Money:
		return string(*v)
	case *float64:
		return cell(*v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case *time.Time:
		return cell(*v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

// A spreadsheet that splits at semicolons or tabs ignores our quotes, so a cell
// can also start within ours.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([\s\pZ\pC"]*)([=+\-@＝＋－＠])`)

func inert(text string) string {
	if text != "" && (text[0] == '\t' || text[0] == '\r') {
		text = "'" + text
	}
	return formula.ReplaceAllString(text, "$1$2'$3")
}
