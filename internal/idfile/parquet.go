package idfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/hicam/hicam/bitmapagg"
)

// exactText matches DuckDB's types whose text is the id, digit for digit.
var exactText = regexp.MustCompile(`^(VARCHAR|UUID|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)|"?NULL"?)$`)

// Parquet reads one column of f, and now and then tells progress what part of it is done.
func (r *Reader) Parquet(ctx context.Context, f *os.File, progress func(fraction float64)) error {
	db, err := r.openDuck(ctx)
	if err != nil {
		return err
	}
	defer db.close()
	path := descriptorPath(f)
	names, types, rows, err := db.describeParquet(ctx, path)
	if err != nil {
		return fmt.Errorf("not a whole Parquet file: %w", duckError(strings.ReplaceAll(err.Error(), " '"+path+"'", "")))
	}
	column, err := r.findColumn(names)
	if err != nil {
		return err
	}
	position := fmt.Sprintf("#%d", column+1)
	ids, err := r.asText(position, types[column])
	if err != nil {
		return fmt.Errorf("column %s %w", quote(names[column]), err)
	}
	expressions := ids + ", ''"
	if types[column] == "BLOB" {
		expressions = r.idsOrPartials(position, ids)
	}
	var row int64
	var hasIDs, hasPartials bool
	err = db.scan(ctx, expressions, "read_parquet(?)", func(value, label []byte, null bool) (err error) {
		if row++; row%(1<<16) == 0 || hasPartials {
			progress(float64(row) / float64(rows))
		}
		partial := string(label) == partialLabel
		hasIDs, hasPartials = hasIDs || !null && !partial, hasPartials || partial
		switch {
		case null:
			r.nulls++
		case hasIDs && hasPartials: // an old bitmap among partials would count as one id
			err = errors.New("the column holds both partials and other values; convert those to partials, or put them in a file of their own")
		case partial:
			err = r.takePartial(value)
		default:
			err = r.take(value, false)
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		return nil
	}, path)
	if err == nil {
		r.summarize()
	}
	return err
}

// asText returns the SQL for the ids in a column of the given type.
func (r *Reader) asText(column, typ string) (string, error) {
	switch {
	case exactText.MatchString(typ):
		return column + "::VARCHAR", nil
	case typ == "BLOB" && r.Type == bitmapagg.UUID:
		return fmt.Sprintf("CASE WHEN octet_length(%[1]s) = 16 THEN hex(%[1]s) ELSE %[1]s::VARCHAR END", column), nil
	case typ == "BLOB": // older writers do not mark text as such
		return "decode(" + column + ")", nil
	case typ == "DOUBLE" || typ == "FLOAT":
		return "", fmt.Errorf("is %s, a floating-point type, in which long ids lose digits; export the ids again as text or integers", typ)
	}
	return "", fmt.Errorf("is of type %s; ids must be text, integers or UUIDs", quote(typ))
}

// describeParquet takes the names from the file's own schema, because a query renames those that
// differ only in letter case.
func (d *duck) describeParquet(ctx context.Context, path string) (names, types []string, rows int64, err error) {
	var schema, described []any
	err = d.conn.QueryRowContext(ctx, `SELECT
		(SELECT list({name: name, children: coalesce(num_children, 0)::BIGINT}) FROM parquet_schema($1)),
		(SELECT list(column_type) FROM (DESCRIBE FROM read_parquet($1))),
		(SELECT num_rows FROM parquet_file_metadata($1))`, path).Scan(&schema, &described, &rows)
	if err != nil {
		return nil, nil, 0, err
	}
	var nested int64
	for _, element := range schema[1:] { // the tree in pre-order, less its root
		fields, _ := element.(map[string]any)
		name, _ := fields["name"].(string)
		children, _ := fields["children"].(int64)
		if nested == 0 {
			names = append(names, name)
		} else {
			nested--
		}
		nested += children
	}
	for _, typ := range described {
		types = append(types, fmt.Sprint(typ))
	}
	if len(names) != len(types) || len(names) == 0 {
		return nil, nil, 0, errors.New("its schema does not match its columns")
	}
	return names, types, rows, nil
}
