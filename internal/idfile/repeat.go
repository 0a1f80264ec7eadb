package idfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// noDelimiter is in no line, so it splits none.
const noDelimiter = '\n'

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
	delimiter     byte
	names, sorted []string
	alphabet      [256]bool // all that a repeat can have, which rules out most rows at their first byte
}

func newHeader(row string, delimiter byte) *header {
	h := &header{delimiter: delimiter}
	h.names = h.split(row)
	h.sorted = slices.Sorted(slices.Values(h.names))
	for _, c := range []byte(strings.ToLower(row) + strings.ToUpper(row) + " \t\"-_") {
		h.alphabet[c] = true
	}
	for c := utf8.RuneSelf; c < len(h.alphabet); c++ {
		h.alphabet[c] = true
	}
	h.alphabet[delimiter] = true
	return h
}

func (h *header) split(row string) []string {
	names, _ := splitRow(row, h.delimiter)
	for len(names) > 1 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	for i, name := range names {
		names[i] = foldName(name)
	}
	return names
}

// skipRepeat reports whether line repeats h, which is nil if the file has no header.
func (r *Reader) skipRepeat(h *header, line []byte) (bool, error) {
	if h == nil || r.Verbatim || slices.ContainsFunc(line, func(c byte) bool { return !h.alphabet[c] }) {
		return false, nil
	}
	names := h.split(string(line))
	if slices.Equal(names, h.names) {
		r.repeats++
		return true, nil
	}
	if slices.Sort(names); slices.Equal(names, h.sorted) {
		return false, fmt.Errorf("%s is the header with its columns in another order; "+
			"give the joined files one by one, or take it as a row with --verbatim", quote(string(line)))
	}
	return false, nil
}
