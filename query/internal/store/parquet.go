package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/wire"
)

const parquetVersion = 1

// Export writes the rows that touch a range, from one snapshot, into a directory
// that is empty or absent.
func (s *Store) Export(ctx context.Context, dir string, from, to time.Time) error {
	dir, err := emptyDir(dir)
	if err != nil {
		return err
	}
	err = s.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, _, err := writeParquet(ctx, tx, dir, "part", between(from, to).overlapSQL(), s.Config().Location())
		return err
	})
	if err != nil {
		return fmt.Errorf("exporting to %s: %w", dir, err)
	}
	// As Hadoop's jobs do, to tell a whole export from one that was cut short.
	return vfs.WriteFile(vfs.Disk, filepath.Join(dir, "_SUCCESS"), nil)
}

// emptyDir returns an absolute path, in which DuckDB finds no URL and no home directory.
func emptyDir(dir string) (string, error) {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return dir, vfs.Disk.MakeDir(dir)
}

// A slice is the rows of one file: those of a kind and tier that start in a day or, for windows, an hour.
type slice struct {
	kind wire.Kind
	tierSpan
}

// writeParquet writes and syncs the rows that a test of spans selects. It returns the files' paths within dir.
func writeParquet(ctx context.Context, tx *sql.Tx, dir, prefix, where string, loc *time.Location) (files []string, rows int64, err error) {
	var all []slice
	reach := map[slice]int64{} // how far its rows go on
	for _, kind := range kinds {
		spans, err := readSpans(ctx, tx, fmt.Sprintf("%s AND metric IN (SELECT metric FROM catalogue WHERE kind = '%s')", where, kind))
		if err != nil {
			return nil, 0, err
		}
		for _, s := range spans {
			part := slice{kind, tierSpan{s.tier, hourOf(s.start, loc)}}
			if s.tier != windows {
				part.span = dayOf(s.start, loc)
			}
			if _, ok := reach[part]; !ok {
				all, reach[part] = append(all, part), s.stop
			}
			reach[part] = max(reach[part], s.stop)
		}
	}
	for i, part := range all {
		file := filepath.Join("day="+dateOf(part.start, loc), "kind="+string(part.kind), fmt.Sprintf("%s-%05d.parquet", prefix, i))
		path := filepath.Join(dir, file)
		if err := vfs.Disk.MakeDir(filepath.Dir(path)); err != nil {
			return nil, 0, err
		}
		query, err := part.selectSQL(ctx, tx, where, reach[part])
		if err != nil {
			return nil, 0, err
		}
		n, err := execute(ctx, tx, fmt.Sprintf(`COPY (%s) TO %s (FORMAT parquet, COMPRESSION snappy, PARQUET_VERSION v1,
			ROW_GROUP_SIZE 32768, PRESERVE_ORDER false, KV_METADATA {hicam_version: '%d'})`, query, literal(path), parquetVersion))
		if err != nil {
			return nil, 0, err
		}
		if err := vfs.Disk.SyncDir(path); err != nil { // it syncs a file too
			return nil, 0, err
		}
		files, rows = append(files, file), rows+n
	}
	return files, rows, nil
}

// selectSQL gives each row its name and its tags, as a map, since Hive and Spark
// cannot tell columns apart by their case.
func (s slice) selectSQL(ctx context.Context, tx *sql.Tx, where string, reach int64) (string, error) {
	metrics := fmt.Sprintf("SELECT metric FROM catalogue WHERE kind = '%s'", s.kind)
	rows := fmt.Sprintf("(FROM %s WHERE %s AND %s AND metric IN (%s))", s.tier, where, s.startSQL(), metrics)
	var used [tagColumns]bool
	dest := make([]any, tagColumns)
	for i := range dest {
		dest[i] = &used[i]
	}
	if err := tx.QueryRowContext(ctx, "SELECT "+eachColumn("coalesce(max(t%d), 0) > 0", ", ")+" FROM "+rows).Scan(dest...); err != nil {
		return "", err
	}
	var joins, keys strings.Builder
	entries, shared := []string{"{k: '', v: NULL::VARCHAR}"}, ""
	for column, isUsed := range used {
		words := fmt.Sprintf("words WHERE %s AND id IN (SELECT DISTINCT t%d FROM %s)", span{s.start, reach}.overlapSQL(), column, rows)
		switch {
		case !isUsed:
		case column < sharedColumn:
			fmt.Fprintf(&keys, ", any_value(tag) FILTER (place = %d) AS k%[1]d", column)
			fmt.Fprintf(&joins, " LEFT JOIN (SELECT id, text FROM %s AND place = %d) w%[2]d ON t%[2]d = w%[2]d.id", words, column)
			entries = append(entries, fmt.Sprintf("{k: k%d, v: w%[1]d.text}", column))
		default:
			fmt.Fprintf(&joins, ` LEFT JOIN (SELECT metric, id, list({k: tag, v: text}) AS entries FROM (FROM %s AND place >= %d)
				JOIN (SELECT DISTINCT metric, t%[2]d AS id FROM %s) USING (id) JOIN catalogue USING (metric, place) GROUP BY ALL) shared
				ON r.metric = shared.metric AND t%[2]d = shared.id`, words, column, rows)
			shared = " || coalesce(shared.entries, [])"
		}
	}
	measures := map[wire.Kind]string{
		wire.KindCounter:   "NULL::DOUBLE AS min, NULL::DOUBLE AS max, NULL::DOUBLE AS sum, NULL::DOUBLE AS gt, NULL::DOUBLE AS le",
		wire.KindGauge:     "low AS min, high AS max, total AS sum, NULL::DOUBLE AS gt, NULL::DOUBLE AS le",
		wire.KindHistogram: "NULL::DOUBLE AS min, NULL::DOUBLE AS max, NULL::DOUBLE AS sum, if(isnan(low), NULL, low) AS gt, high AS le",
	}
	return fmt.Sprintf(`SELECT name, start AS window_start, stop - start AS window_ms,
			map_from_entries(list_filter([%s], lambda e: e.v IS NOT NULL)%s) AS tags, value::DECIMAL(38, 0) AS value, %s
		FROM %s r JOIN (SELECT metric, name%s FROM catalogue GROUP BY metric, name) m ON r.metric = m.metric%s`,
		strings.Join(entries, ", "), shared, measures[s.kind], rows, keys.String(), joins.String()), nil
}
