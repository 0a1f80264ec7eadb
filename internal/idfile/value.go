package idfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/hicam/hicam/bitmapagg"
)

var (
	// wasFloat is how spreadsheets, printf and pandas write an integer that they held as a float.
	// Unlike 12e45, it is no hex id.
	wasFloat = regexp.MustCompile(`^-?(\d([.,]\d+)?[eE]\+\d+|\d+\.0)$`)
	float    = regexp.MustCompile(`^[-+]?\d+([.,]\d+)?[eE][-+]?\d+$|^[-+]?\d+\.\d+$`)
)

// take tidies one value and adds it, unless it stands for no id. A value from a text file is also
// checked for signs that the file was misread.
func (r *Reader) take(value []byte, fromText bool) error {
	id := value
	if !r.Verbatim {
		id = tidy(value)
	}
	switch {
	case len(id) == 0:
		r.empty++
		return nil
	case fromText && !r.Verbatim && (string(id) == "NULL" || string(id) == "null" || string(id) == `\N`):
		r.nullWords++
		return nil
	case r.Nulls != nil && slices.ContainsFunc(r.Nulls, func(null string) bool { return null == string(id) }):
		r.namedNulls++
		return nil
	case !r.Verbatim && mayBeNull(id):
		if r.Type != bitmapagg.Hash64 {
			return fmt.Errorf("%q is no %s; if it marks a missing id, add --null '%[1]s'", id, r.Type)
		}
		return fmt.Errorf("%q may be an id or mark a missing one; skip it with --null '%[1]s', or count it with --verbatim", id)
	case len(id) != len(value):
		r.trimmed++
	}
	r.ids++
	if r.Type == bitmapagg.Hash64 {
		if err := r.checkHashed(id, fromText); err != nil {
			return err
		}
	}
	err := r.Add(id)
	if err == nil || fits(r.Type, string(id)) {
		return err
	}
	if textErr := checkText(id); textErr != nil && fromText {
		return textErr
	}
	if float.Match(id) {
		return floatError(id)
	}
	return err
}

// mayBeNull knows how pandas, Python, R and spreadsheets write a missing value. Unlike NULL, some
// of these are also names or codes.
func mayBeNull(id []byte) bool {
	switch string(id) {
	case "NaN", "nan", "None", "Null", "NA", "<NA>", "N/A", "n/a", "#N/A":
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
	if !r.Verbatim && (bytes.IndexByte(id, '+') > 0 || bytes.HasSuffix(id, []byte(".0"))) && wasFloat.Match(id) {
		return fmt.Errorf("%w, or take it as text with --verbatim", floatError(id))
	}
	if (len(id) == 32 || len(id) == 36 && id[8] == '-') && bytes.ContainsAny(id, "ABCDEF") && len(bytes.TrimLeft(id, "0123456789ABCDEFabcdef-")) == 0 {
		r.upperUUIDs++
	}
	return nil
}

func fits(t bitmapagg.IDType, id string) bool { return bitmapagg.New(t).Add(id) == nil }

func floatError(id []byte) error {
	return fmt.Errorf("id %s is written as a floating-point number, which may have lost digits; "+
		"export the ids again as text or integers", quote(string(id)))
}

// tidy removes the padding around a value, and one pair of double quotes.
func tidy(v []byte) []byte {
	if n := len(v); n == 0 || v[0] > '"' && v[0] < utf8.RuneSelf && v[n-1] > ' ' && v[n-1] < utf8.RuneSelf {
		return v
	}
	v = bytes.TrimFunc(v, isPadding)
	if n := len(v); n >= 2 && v[0] == '"' && v[n-1] == '"' {
		v = bytes.TrimFunc(v[1:n-1], isPadding)
		if bytes.IndexByte(v, '"') >= 0 {
			v = bytes.ReplaceAll(v, []byte(`""`), []byte(`"`))
		}
	}
	return v
}

// isPadding includes the byte-order mark, which joining files leaves in the middle of one.
func isPadding(c rune) bool { return unicode.IsSpace(c) || c == '\uFEFF' || c == '\u200B' }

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
