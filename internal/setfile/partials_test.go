package setfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
)

// blobs returns a Parquet file whose column ids has a NULL and then the values.
func blobs(t *testing.T, values ...string) string {
	t.Helper()
	rows := "(0, NULL::BLOB)"
	for i, v := range values {
		rows += fmt.Sprintf(", (%d, unhex('%x'))", i+1, v)
	}
	return parquet(t, "FROM (VALUES "+rows+") t(slice, ids)")
}

func TestPartialsInParquetAreMergedAndGiveTheirType(t *testing.T) {
	t.Chdir(t.TempDir())
	var ids []string
	for i := range 9000 {
		ids = append(ids, fmt.Sprintf("%032d", i*7919))
	}
	for _, typ := range []bitmapagg.IDType{bitmapagg.Hash64, bitmapagg.UUID, bitmapagg.Integer} {
		wantSet(t, options("column=ids"), partial(typ, ids...),
			write(t, "none.parquet", blobs(t)),
			write(t, "a.parquet.gz", gzipped(blobs(t, partial(typ), partial(typ, ids[:10]...)))),
			write(t, "b.parquet", blobs(t, partial(typ, ids[5:8000]...), partial(typ, ids[7000:]...))))
	}
}

func TestAUUIDThatStartsLikeAPartialIsAnID(t *testing.T) {
	t.Chdir(t.TempDir())
	wantSet(t, options("column=ids uuid"), partial(bitmapagg.UUID, "deadbeef010201"+strings.Repeat("0", 18)),
		write(t, "a.parquet", blobs(t, "\xDE\xAD\xBE\xEF\x01\x02\x01"+strings.Repeat("\x00", 9))))
}

func TestBadPartialsInParquetAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	good := partial(bitmapagg.Integer, "1", "2")
	wantError(t, options("column=ids"), "cut.parquet: row 3: invalid partial: truncated",
		write(t, "cut.parquet", blobs(t, good, good[:len(good)-1])))
	for _, values := range [][2]string{{partial(bitmapagg.Hash64, "a"), "text"}, {"text", partial(bitmapagg.Hash64, "a")}} {
		wantError(t, options("column=ids"), "both partials and other values", write(t, "both.parquet", blobs(t, values[0], values[1])))
	}
	wantError(t, options("column=ids"), "mixed.parquet: row 3: its partial holds hash64 ids, not integer ids",
		write(t, "mixed.parquet", blobs(t, good, partial(bitmapagg.Hash64, "a"))))
	wantError(t, options("column=ids uuid"), "good.parquet holds integer ids, but --ids is uuid",
		write(t, "good.parquet", blobs(t, good)))
}
