package setfile_test

import (
	"cmp"
	"encoding/csv"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
)

// Each file has the ids 1, 2 and 123, and must give them with no more than --column.
func TestExportsGiveTheIDsOfAPlainList(t *testing.T) {
	t.Chdir(t.TempDir())
	numbers := func(typ string) string {
		return parquet(t, "SELECT v::"+typ+" AS id FROM (VALUES (1), (2), (NULL), (123)) t(v)")
	}
	for name, content := range map[string]string{
		"formula.csv":        "id,x\n\"=\"\"1\"\"\",a\n\"=\"\"2\"\"\",a\n\"=\"\"123\"\"\",a\n",
		"bare-formula.csv":   "x,id\n\"Lee, Ann\",=\"1\"\n5\",=\"2\"\n\"a\nb\",=\"123\"\n",
		"formula.txt":        "=\"1\"\n\"=\"\"2\"\"\"\n123\n",
		"pandas.csv":         "id,x\n1.0,1\n2.0,1\n123.0,1\n,1\n",
		"printf.txt":         "1.00\n2.000000\n1.23E2\n",
		"psql.txt":           " id  \n-----\n   1\n   2\n 123\n(3 rows)\n\nTime: 0.3 ms\n",
		"psql-wide.txt":      " n | id  \n---+-----\n a |   1\n b |   2\n c | 123\n(3 Zeilen)\n",
		"psql-unaligned.txt": "id|n\n1|a\n2|b\n123|c\n(3 rows)\n",
		"mysql.txt":          "+-----+\n| id  |\n+-----+\n|   1 |\n|   2 |\n| 123 |\n+-----+\n3 rows in set (0.00 sec)\n",
		"markdown.txt":       "| n | id |\n| --- | --: |\n| a | 1 |\n| b | 2 |\n| c | 123 |\n",
		"title.csv":          "Users\nExported on,2026-12-25\n,,\nid,n,m\n1,a,b\n2,a,b\n123,a,b\n",
		"fenced.csv":         "```csv\nn,id\na,1\nb,2\nc,123\n```\n",
		"title.txt":          "All our users\nid\n1\n2\n123\n",
		"short-total.csv":    "id,n,m\n1,a,b\n2,a,b\n123,a,b\nTotal,3\n",
		"total-no-id.csv":    "n,id\na,1\nb,2\nc,123\nTotal,\n",
		"wrapped-name.csv":   "\"first\nname\";id\na;1\nb;2\nc;123\n",
		"double.parquet":     numbers("DOUBLE"),
		"float.parquet":      numbers("FLOAT"),
		"decimal9.parquet":   numbers("DECIMAL(9,2)"),
		"decimal18.parquet":  numbers("DECIMAL(18,4)"),
		"decimal38.parquet":  numbers("DECIMAL(38,10)"),
	} {
		for _, typ := range []bitmapagg.IDType{bitmapagg.Hash64, bitmapagg.Integer} {
			wantSet(t, options("column=id "+typ.String()), partial(typ, "1", "2", "123"), write(t, name, content))
		}
	}
	wantSet(t, options(""), partial(bitmapagg.Hash64, "1", "2", "123"), "psql.txt")
	wantSet(t, options("integer column=id"), partial(bitmapagg.Integer, "1"), write(t, "total.csv", "id,n\n1,5\n1 Total,5\nGrand Total,5\n"))
}

func TestNumbersAtTheEdgeOfTheirType(t *testing.T) {
	t.Chdir(t.TempDir())
	for value, want := range map[string]string{
		"9007199254740991::DOUBLE":              "9007199254740991",
		"-16777215::FLOAT":                      "-16777215",
		"-9007199254740993::DECIMAL(38,10)":     "-9007199254740993",
		"4294967295::UINTEGER":                  "4294967295",
		"unnest(['nan'::DOUBLE, 7])":            "7",
		"18446744073709551615::DECIMAL(38, 10)": "18446744073709551615",
	} {
		wantSet(t, options(""), partial(bitmapagg.Hash64, want), write(t, "a.parquet", parquet(t, "SELECT "+value)))
	}
	for value, want := range map[string]string{
		"9007199254740992::DOUBLE": "may have lost digits",
		"16777216::FLOAT":          "may have lost digits",
		"'inf'::DOUBLE":            "may have lost digits",
		"1.5::DOUBLE":              "1.5 is not a whole number",
		"1.5::DECIMAL(38,10)":      "1.5 is not a whole number",
		"DATE '2026-12-25'":        "is of type Date",
	} {
		wantError(t, options(""), want, write(t, "a.parquet", parquet(t, "SELECT "+value)))
	}
	wantSet(t, options("integer"), partial(bitmapagg.Integer, "9007199254740991"), write(t, "a.txt", "9007199254740991.0"))
	wantError(t, options("integer"), "may have lost digits", write(t, "a.txt", "9007199254740992.0"))
}

func TestBinaryIDs(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "uuids.parquet", parquet(t, "SELECT unhex(replace('"+uuid+"', '-', ''))"))
	wantSet(t, options(""), partial(bitmapagg.Hash64, uuid), "uuids.parquet")
	wantSet(t, options(""), partial(bitmapagg.Hash64, "sixteen letters!"), write(t, "text.parquet", parquet(t, "SELECT 'sixteen letters!'::BLOB")))
	write(t, "digest.parquet", parquet(t, "SELECT unhex('ff00')"))
	wantError(t, options(""), "--verbatim", "digest.parquet")
	wantSet(t, options("verbatim"), partial(bitmapagg.Hash64, "\xff\x00"), "digest.parquet")
}

// Where a value may be an id or not, the error offers a flag for each reading, and each must work.
func TestBothRemediesOfAnAmbiguityWork(t *testing.T) {
	t.Chdir(t.TempDir())
	remedies := regexp.MustCompile(`skip it with --null='(.*)', or count it with --keep='(.*)'`)
	for _, c := range []struct{ name, options, content, doubtful string }{
		{"total.csv", "column=id", "id,amount\n1,5\n2,7\nTotal,12\n", "Total"},
		{"subtotal.csv", "column=id", "id,n\n1,5\nSubtotal,5\n" + strings.Repeat("2,7\n", 9), "Subtotal"},
		{"label.csv", "integer column=id", "name,id\na,1\nb,2\nTotal,3\n", "3"},
		{"total.txt", "", "1\n2\nGrand Total\n", "Grand Total"},
		{"footer.csv", "column=id", "id,n\n1,5\n2,7\nMade on 25 December,\n", "Made on 25 December"},
		{"header-below.txt", "header", "Report\nuser_id\n1\n2\n", "user_id"},
		{"second-title.csv", "header", "Report\nOur users\n1\n2\n2\n", "Our users"},
		{"dash.txt", "", "1\n-\nNULL\n2\n", "-"},
	} {
		opts := options(c.options)
		typ := cmp.Or(opts.Type, bitmapagg.Hash64)
		_, _, err := read(t.Context(), opts, write(t, c.name, c.content))
		if err == nil || !remedies.MatchString(err.Error()) {
			t.Errorf("%s: error %v", c.name, err)
			continue
		}
		offered := remedies.FindStringSubmatch(err.Error())
		skipping, keeping := opts, opts
		skipping.Nulls, keeping.Keep = offered[1:2], offered[2:]
		wantSet(t, skipping, partial(typ, "1", "2"), c.name)
		wantSet(t, keeping, partial(typ, "1", "2", c.doubtful), c.name)
	}
}

// The ids and the other cells are made of all that CSV must quote.
func TestWhatACSVWriterWroteIsReadBack(t *testing.T) {
	t.Chdir(t.TempDir())
	random := rand.New(rand.NewPCG(3, 3))
	text := func(alphabet string) (s string) {
		for range random.IntN(7) {
			s += string(alphabet[random.IntN(len(alphabet))])
		}
		return s
	}
	for _, delimiter := range ",;\t|" {
		var (
			content strings.Builder
			ids     []string
		)
		w := csv.NewWriter(&content)
		w.Comma = delimiter
		rows := [][]string{{"before", "id", "after"}}
		for range 2000 {
			id := "x" + text(`ab" `+string(delimiter)) + "y"
			ids = append(ids, id)
			rows = append(rows, []string{text("c\" \n" + string(delimiter)), id, text("c\" \n" + string(delimiter))})
		}
		must(0, w.WriteAll(rows))
		wantSet(t, options("verbatim column=id"), partial(bitmapagg.Hash64, ids...), write(t, "a.csv", content.String()))
	}
}

func TestWhatWouldBeMisreadIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ name, options, content, want string }{
		{"header.txt", "", "user_id\na\n", `line 1: "user_id" may be a header or an id; add --header or --no-header`},
		{"title.txt", "", "Our best customers\na\nb\n", "may be a header or an id"},
		{"rows-above.csv", "column=id", "1,a\n\nid,n\n2,b\n", "add --skip-lines 2"},
		{"inches.tsv", "column=id", "id\tname\n1\t\"Bob\n2\tx\n3\t5 ft 3\"\n4\ty", "line 2: a quote joins 3 lines"},
		{"stray.csv", "column=id", "id,n\n1,\"Bob\" Lee\n2,\"x\"\n", "line 2: a quote is not closed, or text follows it"},
		{"runaway.csv", "column=id", "id,n\n1,\"Bob\n" + strings.Repeat("2,x\n", 600_000), "line 2: the row is longer than 2 MiB"},
		{"show.txt", "column=id", "+---+\n| id|\n+---+\n|  1|\n+---+\nonly showing top 1 row\n", "without all its rows"},
		{"cut.txt", "column=id", "+---+\n| id|\n+---+\n|abcdef00-0000-400...|\n", "cut to fit a screen"},
		{"sqlite.txt", "", "n    m\n---  ---\n1    a\n", "laid out for a screen"},
		{"box.txt", "", "┌────┐\n│ id │\n", "laid out for a screen"},
		{"spaces.txt", "column=id", "id n\n1 a\n", "split by spaces"},
		{"thousands.txt", "integer", "12.000\n", "separator of thousands"},
		{"versions.txt", "", "1.0\n1.1\n", "--verbatim"},
		{"rows.jsonl", "column=id", `{"id":1}`, "is JSON"},
		{"part-0.orc", "", "ORC\x00\x01", "is ORC"},
	} {
		wantError(t, options(c.options), c.want, write(t, c.name, c.content))
	}
}
