package setfile_test

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/idfile"
)

var (
	lineEnd  = regexp.MustCompile(`[\r\n]`)
	plainish = regexp.MustCompile(`^[ -~\r\n]*$`)
	refusal  = regexp.MustCompile(`^line \d+`)
)

// FuzzText checks that text is never misread for how it arrives, that a refusal names its line,
// and that verbatim lines are those of a naive split.
func FuzzText(f *testing.F) {
	for _, text := range []string{
		"a\r\nb\rc\n\n", "\xff\xfea\x00\n\x00", "id\n a \n\"ID\"\nNULL\n", "Export\nid;n\n1;a\n",
		"sep=;\nid;n\n\"a\";\"1\n2\"\nN;ID\n", "\uFEFFid\tn\n1\t\"Bob\n2\t3\"\n",
	} {
		for _, flags := range []byte{0, 1, 2, 4, 8} {
			f.Add(text, flags)
		}
	}
	f.Fuzz(func(t *testing.T, text string, flags byte) {
		opts := idfile.Options{Verbatim: flags&1 != 0}
		if flags&6 != 0 {
			opts.Header = new(flags&2 != 0)
		}
		if flags&8 != 0 {
			opts.Column = "id"
		}
		read := func(in io.Reader, asLines bool) (ids []string, err error) {
			r := idfile.Reader{Options: opts, Type: bitmapagg.Hash64, Note: func(string) {}, Add: func(id []byte) error {
				ids = append(ids, string(id))
				return nil
			}}
			if asLines {
				err = r.Lines(in)
			} else {
				_, err = r.Text(in)
			}
			return ids, err
		}

		ids, err := read(strings.NewReader(text), false)
		again, errAgain := read(iotest.OneByteReader(strings.NewReader(text)), false)
		if (err == nil) != (errAgain == nil) || err == nil && !slices.Equal(ids, again) {
			t.Fatalf("%q, %v at once, but %q, %v byte by byte", ids, err, again, errAgain)
		}
		if err != nil && opts.Column == "" && !refusal.MatchString(err.Error()) {
			t.Fatalf("no line in the error %q", err)
		}
		if slices.ContainsFunc(ids, func(id string) bool { return id == "" || lineEnd.MatchString(id) }) {
			t.Fatalf("an id of %q is empty or has a line break", ids)
		}

		if opts = (idfile.Options{Verbatim: true}); plainish.MatchString(text) {
			want := slices.DeleteFunc(lineEnd.Split(text, -1), func(line string) bool { return strings.TrimSpace(line) == "" })
			if got, err := read(strings.NewReader(text), true); err != nil || !slices.Equal(got, want) {
				t.Fatalf("lines %q, %v; want %q", got, err, want)
			}
		}
	})
}
