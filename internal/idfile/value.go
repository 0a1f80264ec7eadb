package idfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/textrows"
	"github.com/hicam/hicam/internal/uuidcase"
)

// take tidies one value and adds it, unless it stands for no id. A value from a text file is also
// checked for signs that the file was misread.
func (r *Reader) take(value []byte, fromText bool) (err error) {
	id := value
	if !r.Verbatim {
		id = tidy(value)
	}
	switch {
	case len(id) == 0:
		r.empty++
		return nil
	case listed(r.Nulls, id):
		r.namedNulls++
		return nil
	case r.literal(id):
	case fromText && (string(id) == "NULL" || string(id) == "null" || string(id) == `\N`):
		r.nullWords++
		return nil
	case mayBeNull(id) && r.Type != bitmapagg.Hash64:
		return fmt.Errorf("%q is no %s; if it marks a missing id, add --null=%s", id, r.Type, shellWord(id))
	case mayBeNull(id):
		return fmt.Errorf("%q may be an id or mark a missing one; %s", id, skipOrKeep(id))
	default:
		if len(id) != len(value) {
			r.trimmed++
		}
		if id, err = r.wholeNumber(id); err != nil {
			return err
		}
	}
	r.ids++
	if r.Type == bitmapagg.Hash64 {
		if err := r.checkHashed(id, fromText); err != nil {
			return err
		}
	}
	err = r.Add(id)
	if err != nil && fromText {
		return cmp.Or(checkText(id), err)
	}
	return err
}

// literal reports whether the user has said that id is no more than it reads.
func (r *Reader) literal(id []byte) bool {
	return r.Verbatim || r.Keep != nil && listed(r.Keep, tidy(id))
}

func listed(values []string, id []byte) bool {
	return slices.ContainsFunc(values, func(value string) bool { return value == string(id) })
}

func skipOrKeep(value []byte) string {
	return fmt.Sprintf("skip it with --null=%s, or count it with --keep=%[1]s", shellWord(value))
}

// shellWord quotes a value for a flag, unless it is too long or not safe to print.
func shellWord(value []byte) string {
	if len(value) > 200 || bytes.ContainsFunc(value, func(c rune) bool { return !unicode.IsGraphic(c) || c == utf8.RuneError }) {
		return "TEXT"
	}
	return "'" + strings.ReplaceAll(string(value), "'", `'\''`) + "'"
}

// mayBeNull knows how programs, logs and spreadsheets write a missing value. Unlike NULL, some of
// these are also names or codes.
func mayBeNull(id []byte) bool {
	switch string(id) {
	case "NaN", "nan", "None", "Null", "NA", "<NA>", "N/A", "n/a", "-", "undefined", "(null)", "[NULL]", "(blank)",
		"#N/A", "#REF!", "#VALUE!", "#NAME?":
		return true
	}
	return false
}

// checkHashed looks for what Add would not notice, since any bytes have a hash.
func (r *Reader) checkHashed(id []byte, fromText bool) error {
	if !printableASCII(id) {
		if err := checkText(id); err != nil && fromText {
			return err
		}
		if !norm.NFC.IsNormal(id) {
			r.decomposed++
		}
	}
	if uuidcase.IsUpper(id) {
		r.upperUUIDs++
	}
	return nil
}

// tidy removes the padding around a value, and one pair of double quotes. Those may be a formula's,
// as in ="007", with which exports keep a spreadsheet from reading an id as a number.
func tidy(v []byte) []byte {
	if n := len(v); n == 0 || v[0] > '"' && v[0] < utf8.RuneSelf && v[n-1] > '"' && v[n-1] < utf8.RuneSelf {
		return v
	}
	v = bytes.TrimFunc(v, textrows.IsPadding)
	if n := len(v); n >= 3 && v[0] == '=' && v[1] == '"' && v[n-1] == '"' {
		v = v[1:]
	}
	if n := len(v); n >= 2 && v[0] == '"' && v[n-1] == '"' {
		v = bytes.TrimFunc(v[1:n-1], textrows.IsPadding)
		if bytes.IndexByte(v, '"') >= 0 {
			v = bytes.ReplaceAll(v, []byte(`""`), []byte(`"`))
		}
		if bytes.HasPrefix(v, []byte(`="`)) { // a formula inside CSV's quotes
			return tidy(v)
		}
	}
	return v
}

func tidyAll(cells []string) (tidied []string) {
	for _, cell := range cells {
		tidied = append(tidied, string(tidy([]byte(cell))))
	}
	return tidied
}

// filled counts the cells that are not blank.
func filled(cells []string) (n int) {
	for _, cell := range tidyAll(cells) {
		if cell != "" {
			n++
		}
	}
	return n
}

func printableASCII(text []byte) bool {
	for _, c := range text {
		if c-' ' > '~'-' ' {
			return false
		}
	}
	return true
}

func checkText(text []byte) error {
	var cause string
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		cause = "has a zero byte: the file is binary, or UTF-16 without a byte-order mark; " +
			"save it as UTF-8, or name a set file's --format"
	case !utf8.Valid(text):
		cause = "is not UTF-8; save the file as UTF-8"
	case bytes.IndexByte(text, '\n') >= 0:
		first, _, _ := strings.Cut(string(text), "\n")
		text, cause = []byte(first), "goes on in the next line; is a quote not closed?"
	case bytes.ContainsFunc(text, func(c rune) bool { return c < ' ' && c != '\t' }):
		cause = "has a control character; is the file text?"
	default:
		return nil
	}
	return fmt.Errorf("%s %s", quote(string(text)), cause)
}
