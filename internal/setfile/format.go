package setfile

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hicam/hicam/bitmapagg"
)

// A Format is a kind of file, by the name that --format takes.
type Format string

// The formats.
const (
	Lines         Format = "lines"
	CSV           Format = "csv"
	Parquet       Format = "parquet"
	Partial       Format = "partial"
	Roaring32     Format = "roaring32"
	Roaring64     Format = "roaring64"
	JavaNavigable Format = "java-navigable"
	JavaART       Format = "java-art"
)

var (
	formats = []Format{Lines, CSV, Parquet, Partial, Roaring32, Roaring64, JavaNavigable, JavaART}

	roaringFormats = map[Format]bitmapagg.RoaringFormat{
		Roaring32: bitmapagg.Roaring32, Roaring64: bitmapagg.Roaring64,
		JavaNavigable: bitmapagg.JavaNavigable, JavaART: bitmapagg.JavaART,
	}
)

var startsJSON = regexp.MustCompile(`^\x{FEFF}?\s*(\{\s*"|\[\s*[{"]|\[\s*\n)`)

// UnmarshalText takes the name of a format.
func (f *Format) UnmarshalText(name []byte) error {
	if *f = Format(name); !slices.Contains(formats, *f) {
		return fmt.Errorf("unknown format %q; expected one of %s", name, formats)
	}
	return nil
}

// ByExtension returns the format that a file's name suggests, if any.
func ByExtension(name string) Format {
	ext := strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")), ".")
	switch f := Format(ext); {
	case slices.Contains(formats, f):
		return f
	case ext == "tsv":
		return CSV
	}
	return ""
}

// StartsSet reports whether head, the first 64 bytes of a file or all of it, is the start of a
// partial or of a portable Roaring bitmap.
func StartsSet(head []byte) bool {
	is := func(head []byte, want Format) bool {
		found, _ := detect(head, "", "")
		return found == want
	}
	// A 64-bit bitmap is a count of 8 bytes, then for each 32-bit one a prefix of 4 and the bitmap.
	return is(head, Partial) || is(head, Roaring32) ||
		bytes.Equal(head, make([]byte, 8)) || len(head) > 12 && head[7] == 0 && is(head[12:], Roaring32)
}

// detect returns the format of a file that starts with head, or none for text that nothing marks.
// The magic numbers of partials and Parquet outrank even the format asked for, so that one --format
// can name the rest of a mix.
func detect(head []byte, name string, asked Format) (Format, error) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	// PAR1 and ;0 can also start an id, but not with such bytes after them.
	binary := bytes.ContainsFunc(head, func(c rune) bool { return c < '\t' || c > '\r' && c < ' ' })
	byExtension := ByExtension(name)
	_, namedRoaring := roaringFormats[byExtension]
	switch {
	case len(head) > 0 && starts("\xDE\xAD\xBE\xEF"[:min(len(head), 4)]): // even if cut short
		return Partial, nil
	case starts("PAR1") && binary:
		return Parquet, nil
	case asked != "":
		return asked, nil
	case namedRoaring: // the count at the start of a 64-bit file can equal the 32-bit magic
		return byExtension, nil
	case binary && (starts(":0\x00\x00") || starts(";0")):
		return Roaring32, nil
	case starts("PK\x03\x04"):
		return "", errors.New("is a zip archive or a workbook; unpack it, or save the sheet as CSV")
	case starts("\x28\xB5\x2F\xFD"), starts("\xFD7zXZ\x00"), starts("BZh") && bytes.Contains(head, []byte("1AY&SY")):
		return "", errors.New("is compressed, but not with gzip; unpack it into a pipe and read -")
	case binary && (starts("ORC") || starts("Obj\x01") || starts("SEQ") || starts("ARROW1")):
		return "", errors.New("is ORC, Avro, Arrow or a sequence file; write the ids as Parquet or CSV")
	case byExtension == "" && (startsJSON.Match(head) || strings.HasSuffix(name, ".json")):
		return "", errors.New("is JSON; pass the ids alone, as from jq -r, or count whole lines with --format lines")
	case byExtension == "" && (starts("\x00") && len(head) == 1 || bytes.Contains(head, []byte{0, 0, 0})):
		return "", errors.New("is binary, in no format that can be told from its bytes; " +
			"for 64-bit Roaring, add --format roaring64, java-navigable or java-art")
	}
	return byExtension, nil
}
