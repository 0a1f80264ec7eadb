package idfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// FirstHeader is the first name that --header dropped from any file of a command. The flag speaks
// for all the files, so another name in its place may be the first id of a file without a header.
type FirstHeader struct{ file, name string }

// takeHeader accounts for a line that is dropped as the header of the only column.
func (r *Reader) takeHeader(line int64, name string) error {
	switch first := r.First; {
	case first == nil:
	case first.file == "":
		*first = FirstHeader{r.Name, name}
	case !sameName(first.name, name):
		return fmt.Errorf("--header would drop %s, but the header of %s is %s. If only some files have a header, "+
			"name it with --column instead; if they have different ones, build a set of each", quote(name), first.file, quote(first.name))
	}
	r.notef("took line %d, %s, as a header", line, quote(name))
	return nil
}

// A header knows itself again in the middle of joined files, however each of them spells it.
type header struct {
	names, sorted []string
	alphabet      [256]bool // all that a name can have, which rules out most ids at their first byte
}

func newHeader(names []string) *header {
	h := &header{names: foldNames(names)}
	h.sorted = slices.Sorted(slices.Values(h.names))
	all := strings.Join(names, "")
	for c := range h.alphabet {
		h.alphabet[c] = c >= utf8.RuneSelf
	}
	for _, c := range []byte(strings.ToLower(all) + strings.ToUpper(all) + " \t\"-_") {
		h.alphabet[c] = true
	}
	return h
}

func foldNames(cells []string) []string {
	names := tidyAll(cells)
	for len(names) > 1 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	for i, name := range names {
		names[i] = foldName(name)
	}
	return names
}

// skipRepeat reports whether the current row repeats the header.
func (t *table) skipRepeat(cells []string) (bool, error) {
	h := t.header
	if h == nil || slices.ContainsFunc(t.id, func(c byte) bool { return !h.alphabet[c] }) || t.literal(t.id) {
		return false, nil
	}
	if cells == nil {
		cells = []string{string(t.id)}
	}
	names := foldNames(cells)
	if slices.Equal(names, h.names) {
		t.repeats++
		return true, nil
	}
	slices.Sort(names)
	if slices.Equal(names, h.sorted) {
		return false, fmt.Errorf("%s is the header with its columns in another order; "+
			"give the joined files one by one, or take it as a row with --verbatim", quote(string(t.lines.Text)))
	}
	return false, nil
}
