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
	MemoryBytes int64 // for DuckDB's buffers

	ids, repeats, empty, nulls, nullWords, namedNulls, trimmed, upperUUIDs, decomposed int64
}

func (r *Reader) notef(format string, args ...any) { r.Note(fmt.Sprintf(format, args...)) }

// summarize tells what became of the values that were not taken as they stood.
func (r *Reader) summarize() {
	if r.ids == 0 {
		r.notef("has no ids")
	}
	if r.empty > 0 {
		r.notef("skipped %s", plural(r.empty, "blank value"))
	}
	if r.nulls > 0 {
		r.notef("skipped %s", plural(r.nulls, "NULL"))
	}
	if r.nullWords > 0 {
		r.notef(`skipped %s written NULL, null or \N; --verbatim takes them as ids`, plural(r.nullWords, "value"))
	}
	if r.namedNulls > 0 {
		r.notef("skipped %s given with --null", plural(r.namedNulls, "value"))
	}
	if r.repeats > 0 {
		r.notef("skipped %s of the header; --verbatim takes them as rows", plural(r.repeats, "repeat"))
	}
	if r.Type != bitmapagg.Hash64 {
		return
	}
	if r.trimmed > 0 {
		r.notef("removed spaces or quotes around %s; --verbatim keeps them", plural(r.trimmed, "id"))
	}
	if r.decomposed > 0 {
		r.notef("found %s not in Unicode's form NFC; an accent written apart from its letter makes another id", plural(r.decomposed, "id"))
	}
	if r.upperUUIDs > 0 {
		r.notef("found %s in upper case, which hash64 tells from lower case; --ids uuid does not", plural(r.upperUUIDs, "UUID"))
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
