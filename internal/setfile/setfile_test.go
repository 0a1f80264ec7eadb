package setfile_test

// The tests of idfile are here too, since each test binary that links DuckDB is slow to build.

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2" // writes the Parquet files
	"go.uber.org/goleak"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func gzipped(content string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	must(z.Write([]byte(content)))
	must(0, z.Close())
	return b.String()
}

func parquet(t *testing.T, query string) string {
	t.Helper()
	db := must(sql.Open("duckdb", "?autoinstall_known_extensions=false"))
	defer func() { _ = db.Close() }()
	path := filepath.Join(t.TempDir(), "made.parquet")
	must(db.Exec("COPY ("+query+") TO ? (FORMAT parquet, ROW_GROUP_SIZE 4096)", path))
	return string(must(os.ReadFile(path)))
}

func setOf(typ bitmapagg.IDType, ids ...string) *bitmapagg.Set {
	s := bitmapagg.New(typ)
	must(0, s.AddAll(ids))
	return s
}

func partial(typ bitmapagg.IDType, ids ...string) string {
	var b bytes.Buffer
	must(setOf(typ, ids...).WriteTo(&b))
	return b.String()
}

// read returns the union of the files as a partial, and the notes.
func read(ctx context.Context, opts setfile.Options, names ...string) (set, notes string, err error) {
	opts.Note = func(text string) { notes += text + "\n" }
	in, err := setfile.Open(ctx, names, opts)
	if err != nil {
		return "", "", err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	src, err := in.Union(ctx)
	if err != nil {
		return "", "", err
	}
	var b bytes.Buffer
	_, err = bitmapagg.Write(ctx, &b, src, bitmapagg.Options{})
	return b.String(), notes, err
}

func wantSet(t *testing.T, opts setfile.Options, want string, names ...string) (notes string) {
	t.Helper()
	got, notes, err := read(t.Context(), opts, names...)
	if err != nil {
		t.Errorf("%q: %v", names, err)
	} else if got != want {
		t.Errorf("%q: another set than expected, of %d ids", names, must(bitmapagg.Read(strings.NewReader(got))).Count())
	}
	return notes
}

func wantError(t *testing.T, opts setfile.Options, want string, names ...string) {
	t.Helper()
	if _, _, err := read(t.Context(), opts, names...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: error %v, want %q", names, err, want)
	}
}

// options takes words such as "integer no-header column=2".
func options(words string) (o setfile.Options) {
	for word := range strings.FieldsSeq(words) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "column":
			o.Column = value
		case "format":
			o.Format = setfile.Format(value)
		case "delimiter":
			o.Delimiter = value[0]
		case "header", "no-header":
			o.Header = new(key == "header")
		case "null":
			o.Nulls = append(o.Nulls, value)
		case "skip-one":
			o.SkipLines = 1
		case "verbatim":
			o.Verbatim = true
		default:
			o.Type = must(bitmapagg.ParseIDType(key))
		}
	}
	return o
}

func TestSameSetFromEveryFormat(t *testing.T) {
	t.Chdir(t.TempDir())
	const n = 10_000
	for typ, c := range map[bitmapagg.IDType]struct{ format, sql string }{
		bitmapagg.Hash64:  {"usér-%d", "'usér-' || i"},
		bitmapagg.Integer: {"184467440737095%05d", "(18446744073709500000 + i)::UBIGINT"},
		bitmapagg.UUID:    {"abcdef00-0000-4000-8000-%012x", "printf('abcdef00-0000-4000-8000-%012x', i)::UUID"},
	} {
		var ids []string
		csv := "note,id\n"
		for i := range n {
			ids = append(ids, fmt.Sprintf(c.format, i))
		}
		csv += "\"a\nb\"," + strings.Join(ids, "\n,") + "\n"
		table := parquet(t, fmt.Sprintf("SELECT {id: 1.5, b: [1]} AS nested, %s AS id FROM range(%d) r(i)", c.sql, n))
		want, opts := partial(typ, ids...), options("column=id "+typ.String())
		for name, content := range map[string]string{"a.txt": strings.Join(ids, "\n"), "a.csv": csv, "a.parquet": table, "a.set": want} {
			wantSet(t, opts, want, write(t, name, content))
			wantSet(t, opts, want, write(t, name+".gz", gzipped(content)))
		}
	}
}

func TestNamesAreOnlyNames(t *testing.T) {
	t.Chdir(t.TempDir())
	const column = `x"); DROP 'y' *`
	opts := setfile.Options{}
	opts.Column = column
	quoted := `"` + strings.ReplaceAll(column, `"`, `""`) + `"`
	for ext, file := range map[string]func(id string) string{
		".csv":     func(id string) string { return quoted + ",b\n" + id + ",1\n" },
		".parquet": func(id string) string { return parquet(t, "SELECT '"+id+"' AS "+quoted+", 1 AS b") },
	} {
		write(t, "a"+ext, file("decoy"))
		content := file("meant")
		for _, name := range []string{"*", "?", "[a]", `it's "a"`, "s3://bucket/a", "~/a", "b=2/a", `a\*`, "csv:a"} {
			wantSet(t, opts, partial(bitmapagg.Hash64, "meant"), write(t, name+ext, content))
		}
	}
	wantError(t, opts, `"\x1b[2J": no such file`, "\x1b[2J")
}

func TestTypeOfAMix(t *testing.T) {
	t.Chdir(t.TempDir())
	var bitmap bytes.Buffer
	must(bitmapagg.WriteRoaring(t.Context(), &bitmap, setOf(bitmapagg.Integer, "1", "2"), bitmapagg.RoaringOptions{}))
	write(t, "old.bin", bitmap.String())
	write(t, "old32.bin", bitmap.String()[12:]) // less the count and the high half
	write(t, "integer.set", partial(bitmapagg.Integer, "3"))
	write(t, "hash.set", partial(bitmapagg.Hash64, "3"))
	write(t, "ids.txt", "004\n")

	wantSet(t, options(""), partial(bitmapagg.Integer, "3", "4"), "ids.txt", "integer.set")
	if notes := wantSet(t, options(""), partial(bitmapagg.Integer, "1", "2"), "old32.bin"); !strings.Contains(notes, "--ids hash64") {
		t.Errorf("notes %q do not tell that the type is assumed", notes)
	}
	wantSet(t, options(""), partial(bitmapagg.Integer, "1", "2", "4"), "roaring64:old.bin", "ids.txt")
	wantSet(t, options("format=roaring64"), partial(bitmapagg.Integer, "1", "2", "3"), "old.bin", "integer.set")
	hashes := setOf(bitmapagg.Hash64, "3")
	must(0, hashes.AddHashes(1, 2))
	var want bytes.Buffer
	must(hashes.WriteTo(&want))
	if notes := wantSet(t, options("format=roaring64"), want.String(), "old.bin", "hash.set"); !strings.Contains(notes, "as hashes") {
		t.Errorf("notes %q do not tell how the bitmap was taken", notes)
	}
	wantError(t, options(""), "hash.set holds hash64 ids, but integer.set holds integer", "integer.set", "hash.set")
	wantError(t, options("uuid"), "hash.set holds hash64 ids, but --ids is uuid", "hash.set")
	wantError(t, options("uuid"), "old32.bin is a Roaring bitmap", "old32.bin")
	wantError(t, options(""), "add --format roaring64", "old.bin")
}

func TestHeaderOfAMixDropsNoID(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "one.csv", "id\na\nb")
	write(t, "bare.txt", "x\ny")
	write(t, "titled.txt", "ID\nx\ny")
	all := partial(bitmapagg.Hash64, "a", "b", "x", "y")

	wantError(t, options("header"), `bare.txt: line 1: --header would drop "x", but the header of one.csv is "id"`, "one.csv", "bare.txt")
	wantError(t, options("header"), `one.csv: line 1: --header would drop "id", but the header of bare.txt is "x"`, "bare.txt", "one.csv")
	wantError(t, options("header column=id"), `bare.txt: line 1: --header would drop "x"`, "one.csv", "bare.txt")
	wantSet(t, options("header"), all, "one.csv", "titled.txt")
	wantSet(t, options("column=id"), all, "one.csv", "bare.txt")
	wantSet(t, options("column=id"), all, "one.csv", "lines:titled.txt")
	wantError(t, options("format=lines column=id"), "--column has no use", "one.csv")
}

func TestCancelEndsAWaitOnAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	must(0, err)
	defer func() { _, _ = r.Close(), w.Close() }()
	must(w.WriteString("id\n" + strings.Repeat("a\n", 100)))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	in := must(setfile.Open(ctx, []string{fmt.Sprintf("csv:/dev/fd/%d", r.Fd())}, options("column=id")))
	defer func() { _ = in.Close() }()
	cancel()
	if _, err := in.Union(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want that of the context", err)
	}
}
