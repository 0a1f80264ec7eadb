// Package idfile streams the ids out of lines, CSV and Parquet, as people and their tools save them.
//
// All three go through one tidying step, so that the same ids give the same set from each. Whatever
// is left out or assumed on the way is told in a note.
package idfile

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/hicam/hicam/bitmapagg"
)

// Options say where in a file the ids are. Errors name them by the flags of hicam distinct.
type Options struct {
	Column    string   // a name, or a position from 1 if there is no header
	Header    *bool    // whether the first line is a header; nil if nobody said
	Delimiter byte     // of CSV; 0 to take it from the first line
	SkipLines int      // before the header or the first id
	Verbatim  bool     // keep spaces, quotes and the text NULL
	Nulls     []string // more ways in which a missing id is written
	Keep      []string // ids to take as they stand, though they look like something else
}

// A Reader reads one file.
type Reader struct {
	Options
	Name        string       // of the file, safe to print
	First       *FirstHeader // shared by the files of one command; nil for a file by itself
	Type        bitmapagg.IDType
	Add         func(id []byte) error      // must refuse an id that is not of Type, and not keep id
	Merge       func(*bitmapagg.Set) error // takes a partial in Parquet
	Note        func(text string)
	MemoryBytes int64 // for Parquet's pages

	ids, repeats, decorations, totals, empty, nulls, nullWords, namedNulls int64
	trimmed, wholes, fractions, upperUUIDs, decomposed                     int64
}

func (r *Reader) notef(format string, args ...any) { r.Note(fmt.Sprintf(format, args...)) }

// summarize tells what became of the values that were not taken as they stood.
func (r *Reader) summarize() {
	if r.ids == 0 {
		r.notef("has no ids")
	}
	tell := func(n int64, noun, format string) {
		if n > 0 {
			r.notef(format, plural(n, noun))
		}
	}
	tell(r.empty, "blank value", "skipped %s")
	tell(r.nulls, "NULL", "skipped %s")
	tell(r.nullWords, "value", `skipped %s written NULL, null or \N; --verbatim takes them as ids`)
	tell(r.namedNulls, "value", "skipped %s given with --null")
	tell(r.repeats, "repeat", "skipped %s of the header; --verbatim takes them as rows")
	tell(r.decorations, "line", "skipped %s around a printed table")
	tell(r.totals, "row", "skipped %s of totals")
	if r.Type == bitmapagg.Hash64 {
		tell(r.trimmed, "id", "removed spaces or quotes around %s; --verbatim keeps them")
		tell(r.wholes, "id", "took %s such as 12.0 as 12; --verbatim keeps them as they are")
		tell(r.decomposed, "id", "found %s not in Unicode's form NFC; an accent written apart from its letter makes another id")
		tell(r.upperUUIDs, "UUID", "found %s in upper case, which hash64 tells from lower case; --ids uuid does not")
	}
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// quote makes a user's text short and safe to print.
func quote(text string) string {
	if utf8.RuneCountInString(text) > 60 {
		return fmt.Sprintf("%.60q...", text)
	}
	return strconv.Quote(text)
}
