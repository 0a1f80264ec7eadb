package idfile

// This file knows what stands around the data in a report: a title, rules, totals and a footer.
// What cannot be an id is skipped with a note. What might be one is an error that offers both readings.

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/textrows"
)

const (
	lookAhead = 30 // lines that a title may take
	edgeRows  = 4  // rows at either end in which a stray header or a footer is looked for
)

var (
	// These are printed by psql, mysql, Beeline, Spark's show() and the like. A remark is a count of
	// rows, a time, or Markdown's fence.
	rule      = regexp.MustCompile(`^[ |+:]*(---|===)[-=|+: ]*$|^[┌├└╭╰┏╔─]\PL*──\PL*$`)
	spaceRule = regexp.MustCompile(`- +-|─`) // whose columns have no delimiter that we know
	remark    = regexp.MustCompile(`^\(\d+ [\pL ()]+\)$|^\d+ rows? (in set|selected)\b|^Time( taken)?: \d|^\x60{3}\w*$`)

	// columnName matches what is more likely the title of a column of ids than an id.
	columnName = regexp.MustCompile(`^((?i:([a-z]+[ _.-])*(user|account|device|member)?(id|uuid|guid|user|e-?mail|member|key|name)s?)|[A-Za-z]*[a-z](Id|ID))$`)
)

// skipDecoration reports whether the current line is a rule or a remark.
func (t *table) skipDecoration() (bool, error) {
	text := t.lines.Text
	if !t.printed && strings.IndexByte("-+|=(`\xE2", text[0]) < 0 || t.literal(text) {
		return false, nil
	}
	switch {
	case rule.Match(text) && spaceRule.Match(text):
		return false, errors.New("this is a table laid out for a screen; export it as CSV, or pass the ids alone, as from awk")
	case rule.Match(text):
		t.printed = true
	case bytes.HasPrefix(text, []byte("only showing top ")):
		return false, errors.New("the table was printed without all its rows; export it as CSV or Parquet")
	case !remark.Match(text):
		return false, nil
	}
	t.decorations++
	return true, nil
}

// underlined reports whether a rule follows the current line, which makes that a header.
func (t *table) underlined() bool {
	next := t.lines.Peek(1)
	return !t.Verbatim && len(next) == 1 && rule.Match(next[0].Text)
}

// headerCells returns the cells of a line that names the column, or else nil.
func (t *table) headerCells(text string) []string {
	for _, d := range []byte(t.delimiters()) {
		if cells := tidyAll(textrows.Split(text, d)); matching(cells, t.Column) != nil {
			return cells
		}
	}
	return nil
}

// skipTitle moves on to the header that names the column, if only a title is above it.
func (t *table) skipTitle() error {
	if t.Column == "" || t.Header != nil && !*t.Header || bytes.HasPrefix(t.lines.Text, []byte("sep=")) {
		return nil
	}
	below := t.lines.Peek(lookAhead)
	top := append([]textrows.Line{t.lines.Line}, below...)
	at := slices.IndexFunc(top, func(l textrows.Line) bool { return t.headerCells(string(l.Text)) != nil })
	if at <= 0 || bytes.Count(top[0].Text, []byte(`"`))%2 == 1 { // or the header has a line break
		return nil
	}
	names := filled(t.headerCells(string(top[at].Text)))
	for _, l := range top[:at] {
		if !rule.Match(l.Text) && !t.isTitle(string(l.Text), names) {
			return fmt.Errorf("%s is above line %d, which names the column. If all above that is a title, add --skip-lines %d; "+
				"if the file has only ids, name it as lines:FILE", quote(string(top[0].Text)), top[at].Number, top[at].Number-1)
		}
	}
	t.notef("took what is above line %d as a title", top[at].Number)
	for range at {
		t.lines.Next()
	}
	return nil
}

// isTitle reports whether a line has words, and is no row of a table with so many names.
func (t *table) isTitle(text string, names int) bool {
	cells := filled(strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(t.delimiters(), c) }))
	prose := cells == 1 && strings.Contains(strings.TrimSpace(text), " ")
	return cells == 0 || strings.ContainsFunc(text, unicode.IsLetter) && (cells < names || prose)
}

// checkTop refuses a header or a title that nothing named, and that hash64 would count as an id.
func (t *table) checkTop() error {
	if t.ids >= edgeRows || t.Type != bitmapagg.Hash64 || t.Column != "" && t.header != nil || t.literal(t.id) {
		return nil
	}
	id := tidy(t.id)
	title := t.ids == 0 && bytes.IndexByte(id, ' ') >= 0 && len(t.lines.Peek(2)) == 2 && !slices.ContainsFunc(t.lines.Peek(lookAhead)[1:], hasSpace)
	switch {
	case !title && !columnName.Match(id), listed(t.Nulls, id), t.Header != nil && !*t.Header:
		return nil
	case t.ids == 0 && t.header == nil:
		return headerOrID(string(id))
	}
	return fmt.Errorf("%s may be an id, or a title or a header; name the --column, or %s", quote(string(id)), skipOrKeep(id))
}

func hasSpace(l textrows.Line) bool { return bytes.IndexByte(tidy(l.Text), ' ') >= 0 }

// skipFooter reports whether the current row is a total or a footer. The signs of one are:
//   - a word for "total" as the id of any row in a table, where subtotals are;
//   - in the last rows, such a word as the first value, too few cells, or the first id with a space in it.
func (t *table) skipFooter(cells []string) (bool, error) {
	id := tidy(t.id)
	if t.printed && bytes.HasSuffix(id, []byte("...")) && !t.literal(id) {
		return false, fmt.Errorf("%s was cut to fit a screen; export the table as CSV or Parquet", quote(string(id)))
	}
	short := cells != nil && len(cells) < t.columns
	firstSpaced := !t.spaced && bytes.IndexByte(id, ' ') >= 0
	label := id
	switch {
	case len(id) == 0 && !short:
		return false, nil
	case isTotal(id) && (t.columns > 1 || t.nearEnd()):
	case cells != nil && (short || t.column > 0 && isTotal(firstValue(cells))) && t.nearEnd():
		label = []byte(firstValue(cells))
	case firstSpaced && t.ids > 0 && t.nearEnd() && !slices.ContainsFunc(t.lines.Peek(edgeRows), func(l textrows.Line) bool { return !hasSpace(l) }):
	default:
		t.spaced = t.spaced || firstSpaced
		return false, nil
	}
	switch {
	case len(label) == 0:
		t.empty++
		return true, nil
	case listed(t.Nulls, label):
		t.namedNulls++
		return true, nil
	case t.literal(label):
		t.spaced = t.spaced || firstSpaced
		return false, nil
	case isTotal(label) && (short || isTotal(id) && t.Type != bitmapagg.Hash64):
		t.totals++
		return true, nil
	case short:
		return false, fmt.Errorf("the row has fewer fields than the %d of the first; if it is a footer, skip it with --null=%s", t.columns, shellWord(label))
	case t.Type != bitmapagg.Hash64 && bytes.Equal(label, id):
		return false, fmt.Errorf("%s is no %s; if it is a footer, skip it with --null=%s", quote(string(id)), t.Type, shellWord(id))
	}
	return false, fmt.Errorf("the row with %s may be data, or a total or a footer; %s", quote(string(label)), skipOrKeep(label))
}

func (t *table) nearEnd() bool { return len(t.lines.Peek(edgeRows)) < edgeRows }

func firstValue(cells []string) string {
	for _, cell := range cells {
		if value := strings.TrimSpace(cell); value != "" {
			return value
		}
	}
	return ""
}

// isTotal knows the labels that spreadsheets and pandas give to a row of totals.
func isTotal[T string | []byte](label T) bool {
	switch string(label) {
	case "Total", "Total:", "TOTAL", "TOTAL:", "total", "Totals", "Subtotal", "Sum", "SUM", "All", "Grand total", "GRAND TOTAL",
		"Summe", "Gesamt", "Gesamtergebnis", "Total général", "Total general", "Totale", "Totaal", "Итого", "合计", "合計":
		return true
	}
	return string(label[max(0, len(label)-len(" Total")):]) == " Total"
}
