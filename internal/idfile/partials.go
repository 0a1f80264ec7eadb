package idfile

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"github.com/hicam/hicam/bitmapagg"
)

// A binary column of Parquet may hold partials, as the Spark and Hive aggregates write them. No id
// looks like one: their magic number is not UTF-8, and no partial of UUIDs has a UUID's 16 bytes.
const partialLabel = "partial"

// idsOrPartials returns the SQL for a binary column's value and label, given that for its ids.
// Partials pass as base64, because the driver lends only text without copying it.
func (r *Reader) idsOrPartials(column, ids string) string {
	partial := column + `[1:4] = '\xDE\xAD\xBE\xEF'::BLOB`
	if r.Type == bitmapagg.UUID {
		partial += " AND octet_length(" + column + ") <> 16"
	}
	return fmt.Sprintf("CASE WHEN %[1]s THEN base64(%[2]s) ELSE %[3]s END, CASE WHEN %[1]s THEN '%[4]s' ELSE '' END",
		partial, column, ids, partialLabel)
}

func (r *Reader) takePartial(encoded []byte) error {
	set, err := bitmapagg.Read(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
	if err != nil {
		return err
	}
	if set.Type() != r.Type {
		return fmt.Errorf("its partial holds %s ids, not %s ids; sets of different types cannot be combined", set.Type(), r.Type)
	}
	if set.Count() > 0 {
		r.ids++
	}
	return r.Merge(set)
}

// PartialType returns the id type of the first value in a Parquet file's column, or 0 if that is no
// partial. If the column is binary and has no values, more is true: another file may tell. Whatever is
// wrong with the file is left for [Reader.Parquet] to report.
func (r *Reader) PartialType(ctx context.Context, f *os.File) (t bitmapagg.IDType, more bool) {
	db, err := r.openDuck(ctx)
	if err != nil {
		return 0, false
	}
	defer db.close()
	names, types, _, err := db.describeParquet(ctx, descriptorPath(f))
	if err != nil {
		return 0, false
	}
	column, err := r.findColumn(names)
	if err != nil || types[column] != "BLOB" {
		return 0, false
	}
	var first []byte
	query := fmt.Sprintf("SELECT v FROM (SELECT #%d AS v FROM read_parquet(?)) WHERE v IS NOT NULL LIMIT 1", column+1)
	if err := db.conn.QueryRowContext(ctx, query, descriptorPath(f)).Scan(&first); err != nil {
		return 0, errors.Is(err, sql.ErrNoRows)
	}
	stored, err := bitmapagg.Open(bytes.NewReader(first), int64(len(first)))
	if err != nil {
		return 0, false
	}
	return stored.Type(), false
}
