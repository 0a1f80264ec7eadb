package setfile_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
)

const uuid = "abcdef00-0000-4000-8000-00000000000a"

func TestFilesAsSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ name, options, content, ids, note string }{
		{"ends.txt", "", "a\r\nb\rc\nd", "a|b|c|d", ""},
		{"bom.txt", "", "\uFEFFa\n\uFEFFb\n", "a|b", "around 1 id"},
		{"utf16.txt", "", "\xff\xfea\x00\r\x00\n\x00b\x00", "a|b", ""},
		{"blank.txt", "", "\na\n \t\n\nb\n", "a|b", "skipped 3 blank lines"},
		{"padded.txt", "", " a\u00a0\n\"b\"\n\"\"\n", "a|b", "around 2 ids"},
		{"null.txt", "integer", "1\nNULL\n\\N\n", "1", "skipped 2 values written NULL"},
		{"verbatim.txt", "verbatim", " a\nNULL\n1E+3\n12.0\nNone\n", " a|NULL|1E+3|12.0|None", ""},
		{"upper.txt", "uuid", strings.ToUpper(uuid), uuid, ""},
		{"upper-hash.txt", "", strings.ToUpper(uuid), strings.ToUpper(uuid), "--ids uuid"},
		{"header.txt", "header", "user_id\na\n", "a", `took line 1, "user_id", as a header`},
		{"joined.txt", "header", "id\na\nid\nb\n\"ID\" \n", "a|b", "2 repeats of the header"},
		{"joined-integers.txt", "integer header", "id\n1\nid\n2\n", "1|2", "1 repeat of the header"},
		{"respelled.csv", "column=id", "id,n\na,1\nID,N\nb,2\n\"id\",\"n\"\n id, n,\ndi,n\n", "a|b|di", "3 repeats of the header"},
		{"upper-plain.txt", "", strings.Repeat("AB", 16), strings.Repeat("AB", 16), "--ids uuid"},
		{"no-uuid.txt", "", strings.Repeat("AZ", 16), strings.Repeat("AZ", 16), ""},
		{"pandas.txt", "null=NaN null=None", "a\nNaN\nNone\n1.05\n", "a|1.05", "skipped 2 values given with --null"},
		{"sep-overruled.csv", "column=id delimiter=,", "sep=;\nid,n\na;b,1\n", "a;b", ""},
		{"trailing.csv", "column=id", "id,n\na,1,,\n", "a", ""},
		{"verbatim.csv", "verbatim column=id", "id,n\n\" a\",1\n", " a", ""},
		{"verbatim-bare.csv", "verbatim column=id", "n,id\n\"x \", a\n", " a", ""},
		{"padded-quotes.csv", "column=id", "n, id\n\"x\" , \"a, b\"\n", "a, b", ""},
		{"quoted-comma.txt", "", "\"a,b\"\n", "a,b", "around 1 id"},
		{"one-delimited.csv", "no-header delimiter=,", "a\nb;c\n", "a|b;c", ""},
		{"no-header.txt", "no-header", "user_id\na\n", "user_id|a", ""},
		{"table.txt", "format=lines", "a,b\n", "a,b", ""},
		{"table-by-column.txt", "column=id", "n\tid\n1\ta\n", "a", ""},
		{"like-magic.txt", "", "PAR1\n12e45\n", "PAR1|12e45", ""},
		{"like-roaring.csv", "no-header column=2", ";0\n", "0", ""},
		{"nfd.txt", "", "e\u0301\né\n", "e\u0301|é", "1 id not in Unicode's form NFC"},
		{"words.csv", "column=user_id", "n,User Id\n1,a\n", "a", ""},
		{"empty.txt", "", "", "", "has no ids"},
		{"empty.csv", "column=id", "", "", "has no ids"},
		{"header-only.csv", "column=id", "id,n\n", "", "has no ids"},
		{"excel.csv", "column=id", "\uFEFFn,m; ID \r\n1,5;a\r\n\r\n2;\"b;c\"\n;\r\n", "a|b;c", "skipped 1 blank value"},
		{"sep.csv", "column=id", "sep=:\nn:id\n1:a\n", "a", ""},
		{"tabs.tsv", "column=id", "\tid\n\ta\n", "a", ""},
		{"padded.csv", "column=id", "n, \"id\"\n1, \"a\"\n2,   \"b\"  \n  \n3, c \n", "a|b|c", "skipped 1 blank line"},
		{"exact-case.csv", "column=ID", "id,ID\na,b\n", "b", ""},
		{"joined.csv", "column=id", "id,n\na,1\n\uFEFFid,n\nb,2\n", "a|b", "1 repeat of the header"},
		{"wrapped.csv", "column=id", "id,\"x\ny\"\na,\"1\n\n2\"\n", "a", "quotes join lines in 2 rows, first at line 1"},
		{"latin1-elsewhere.csv", "column=id", "id,caf\xe9\na,caf\xe9\n", "a", ""},
		{"title.csv", "skip-one column=id", "Report\nid,n\na,1\n", "a", ""},
		{"position.csv", "no-header column=2", "1,a\n2,b\n", "a|b", ""},
		{"one.csv", "integer", "user id\n9007199254740993\n", "9007199254740993", "as a header"},
		{"one-bare.csv", "integer", "1\n2\n", "1|2", ""},
		{"one-trailing.csv", "header", "id;\na;\n", "a", "as a header"},
		{"nulls.parquet", "", parquet(t, "FROM (VALUES ('a'), (NULL), (''), ('NULL'))"), "a|NULL", "skipped 1 NULL"},
		{"signed.parquet", "", parquet(t, "SELECT -9007199254740993"), "-9007199254740993", ""},
		{"decimal.parquet", "integer", parquet(t, "SELECT 9007199254740993::DECIMAL(38,0)"), "9007199254740993", ""},
		{"bytes.parquet", "", parquet(t, "SELECT encode('é')"), "é", ""},
		{"uuid-bytes.parquet", "uuid", parquet(t, "SELECT unhex(replace('"+uuid+"', '-', ''))"), uuid, ""},
		{"case.parquet", "column=ID", strings.ReplaceAll(parquet(t, "SELECT 'a' AS id, 'b' AS QZ"), "QZ", "ID"), "b", ""},
	} {
		opts := options(c.options)
		ids := strings.FieldsFunc(c.ids, func(c rune) bool { return c == '|' })
		notes := wantSet(t, opts, partial(cmp.Or(opts.Type, bitmapagg.Hash64), ids...), write(t, c.name, c.content))
		if !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: notes %q, want %q", c.name, notes, c.note)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	const titled = "Export\nid;name\n1;a\n1;b\n2;c"
	many := strings.Repeat("1,x\n", 50_000)
	table, packed, set := parquet(t, "SELECT 1"), gzipped("id,n\n"+many), partial(bitmapagg.Hash64, "a")
	for _, c := range []struct{ name, options, content, want string }{
		{"a.txt", "integer", "1\r\n\r\nx\r\n", `line 3: id "x" is not an integer`},
		{"range.txt", "integer", "1\n18446744073709551616\n", "line 2: id"},
		{"header.txt", "uuid", "id\n", `line 1: id "id" is not a uuid`},
		{"utf16.txt", "", "a\x00\n\x00", `line 1: "a\x00" has a zero byte`},
		{"utf16.csv", "column=a", "a\x00\n\x00", `line 1: "a\x00" has a zero byte`},
		{"latin1.txt", "", "a\n\xe9\n", `line 2: "\xe9" is not UTF-8`},
		{"latin1.csv", "column=id", "id\n\n\xe9\n", `line 3: "\xe9" is not UTF-8`},
		{"long.txt", "", "a\n" + strings.Repeat("x", 3<<20), "line 2 is longer than 2 MiB"},
		{"lines.csv", "integer column=id", "id,n\n\n1,\"a\nb\"\n" + many + "x,1\n" + many, `line 50005: id "x"`},
		{"float.csv", "integer column=id", "id\n1.23E+18\n", `line 2: id "1.23E+18" is written as a floating-point`},
		{"float-hash.csv", "column=id", "id;n\n1,23E+18;1\n", `line 2: id "1,23E+18" is written as a floating-point`},
		{"float-first.csv", "integer", "1.23E+18\n", `line 1: id "1.23E+18" is written as a floating-point`},
		{"bad-first.csv", "uuid", uuid[:35] + "\n", "line 1: id"},
		{"which.csv", "", "a,b\n", `line 1: which column has the ids? Choose with --column from "a", "b"`},
		{"absent.csv", "column=c", "a,b\n", `line 1: no column is named "c"; found "a", "b"`},
		{"twice.csv", "column=a", "a,a\n", `line 1: columns 1 and 2 are both named "a"`},
		{"one.csv", "", "alice\nbob\n", `line 1: "alice" may be a header or an id`},
		{"delimiters.csv", "no-header column=1", "a,b;c\n", "line 1: both ',' and ';'"},
		{"short.csv", "column=id", "id,n\n\na\nb,1\n", "line 3: the row has fewer fields than the 2"},
		{"wide.csv", "column=id", "id,n\n\na,1,2\n", "line 3: the row has more fields than the 2"},
		{"quote.csv", "column=id", "id,n\na,\"1\nb,2\n", "line 2: a quote is not closed"},
		{"quotes.csv", "column=id", "id\n\"a\nb\"\n", `line 2: "a" goes on in the next line`},
		{"cut.csv.gz", "column=id", packed[:len(packed)/2], "cannot unpack gzip"},
		{"plain.gz", "", "a\n", "is not a gzip file"},
		{"book.xlsx", "", "PK\x03\x04", "is a zip archive"},
		{"list.parquet", "", parquet(t, "SELECT [1] AS id"), `column "id" is a list`},
		{"row.parquet", "integer", parquet(t, "SELECT if(i = 9000, 'x', '1') FROM range(9999) r(i)"), `row 9001: id "x"`},
		{"cut.parquet", "", table[:len(table)-1], "not a whole Parquet file"},
		{"cut.set", "", set[:len(set)-1], "invalid partial: truncated"},
		{"stub.set", "", set[:2], "invalid partial: truncated after 2 bytes"},
		{"empty.partial", "", "", "invalid partial: truncated after 0 bytes"},
		{"flipped.set", "", set[:len(set)-1] + string([]byte{^set[len(set)-1]}), "invalid partial: frame 0 at byte 7: checksum mismatch"},
		{"table.txt", "", "a,b\n", `line 1: "a,b" may be one id or a row of columns split by ','`},
		{"table-header.txt", "header", "id,name\n1,a\n1,b\n2,c", `line 1: "id,name" may be one id or a row`},
		{"table-no-header.txt", "no-header", "1\ta\n", `line 1: "1\ta" may be one id or a row`},
		{"title.txt", "", titled, `line 2: "id;name" may be one id or a row`},
		{"title.csv", "header", titled, `line 2: "id;name" may be one id or a row`},
		{"title-no-header.csv", "no-header", titled, `line 2: "id;name" may be one id or a row`},
		{"title-padded.csv", "header", "Export;\nid;name\n1;a\n", `line 2: "id;name" may be one id or a row`},
		{"reordered.csv", "column=id", "id,n\na,1\nN,ID\n2,b\n", `line 3: "N,ID" is the header with its columns in another order`},
		{"none.txt", "", "a\nNone\n", `line 2: "None" may be an id or mark a missing one; skip it with --null='None', or count it with --keep='None'`},
		{"nan.csv", "integer column=id", "id\n1\nNaN\n", `line 3: "NaN" is no integer; if it marks a missing id, add --null='NaN'`},
	} {
		wantError(t, options(c.options), c.name+": "+c.want, write(t, c.name, c.content))
	}
}
