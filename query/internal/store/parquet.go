package store

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/wire"
)

const parquetVersion = 1

// A slice is the rows of one file: those of a kind and tier that start in a day or, for windows, an hour.
type slice struct {
	kind wire.Kind
	tierSpan
	where string
	reach int64 // the end of its last row
}

func ofKindSQL(kind wire.Kind) string {
	return fmt.Sprintf("metric IN (SELECT metric FROM catalogue WHERE kind = '%s' AND place < 0)", kind)
}

func findSlices(ctx context.Context, tx *sql.Tx, where string, loc *time.Location) (all []*slice, err error) {
	for _, kind := range kinds {
		where := where + " AND " + ofKindSQL(kind)
		spans, err := readSpans(ctx, tx, where)
		if err != nil {
			return nil, err
		}
		found := map[tierSpan]*slice{}
		for _, s := range spans {
			key := tierSpan{s.tier, hourOf(s.start, loc)}
			if s.tier != windows {
				key.span = dayOf(s.start, loc)
			}
			if found[key] == nil {
				found[key] = &slice{kind, key, where + " AND " + key.startSQL(), s.stop}
				all = append(all, found[key])
			}
			found[key].reach = max(found[key].reach, s.stop)
		}
	}
	return all, nil
}

// bytesPerList is generous for the other tags of a row, whose lists DuckDB cannot spill to disk.
const bytesPerList = 4000

// writeParquet writes and syncs the rows that a test of spans selects. It returns the files' paths within dir.
func (s *Store) writeParquet(ctx context.Context, tx *sql.Tx, dir, prefix, where string, loc *time.Location) (files []string, rows int64, err error) {
	all, err := findSlices(ctx, tx, where, loc)
	if err != nil {
		return nil, 0, err
	}
	for _, slice := range all {
		var lists int64
		var places []int32
		var place int32
		if err := eachRow(ctx, tx, fmt.Sprintf(`SELECT DISTINCT least(place, %d), (SELECT approx_count_distinct(t%d) FROM %s WHERE %s) FROM catalogue
			WHERE metric IN (SELECT metric FROM spans WHERE %[4]s) AND place >= 0 ORDER BY 1`, len(usualTags), otherColumn, slice.tier, slice.where),
			[]any{&place, &lists}, func() { places = append(places, place) }); err != nil {
			return nil, 0, err
		}
		parts := lists/(s.db.memory/bytesPerList) + 1
		for part := range parts {
			file := filepath.Join("day="+dateOf(slice.start, loc), "kind="+string(slice.kind), fmt.Sprintf("%s-%05d.parquet", prefix, len(files)))
			n, err := writeFile(ctx, tx, filepath.Join(dir, file), slice.selectSQL(places, fmt.Sprintf("t%d %% %d = %d", otherColumn, parts, part)))
			if err != nil {
				return nil, 0, err
			}
			files, rows = append(files, file), rows+n
		}
	}
	return files, rows, nil
}

func writeFile(ctx context.Context, tx *sql.Tx, path, query string) (rows int64, err error) {
	if err := vfs.Disk.MakeDir(filepath.Dir(path)); err != nil {
		return 0, err
	}
	rows, err = execute(ctx, tx, fmt.Sprintf(`COPY (%s) TO %s (FORMAT parquet, COMPRESSION snappy, PARQUET_VERSION v1,
		ROW_GROUP_SIZE 32768, PRESERVE_ORDER false, KV_METADATA {hicam_version: '%d'})`, query, literal(path), parquetVersion))
	if err != nil {
		return 0, err
	}
	return rows, vfs.Disk.SyncDir(path) // which syncs a file as well
}

var measuresSQL = map[wire.Kind]string{
	wire.KindCounter:   "NULL::DOUBLE AS min, NULL::DOUBLE AS max, NULL::DOUBLE AS sum, NULL::DOUBLE AS gt, NULL::DOUBLE AS le",
	wire.KindGauge:     "low AS min, high AS max, total AS sum, NULL::DOUBLE AS gt, NULL::DOUBLE AS le",
	wire.KindHistogram: "NULL::DOUBLE AS min, NULL::DOUBLE AS max, NULL::DOUBLE AS sum, if(isnan(low), NULL, low) AS gt, high AS le",
}

// selectSQL gives some of the rows their names and tags. Those are a map, since
// Hive and Spark cannot tell columns apart by their case.
func (s *slice) selectSQL(places []int32, part string) string {
	rows := fmt.Sprintf("(FROM %s WHERE %s AND %s)", s.tier, s.where, part)
	words := "words WHERE " + span{s.start, s.reach}.overlapSQL()
	var joins strings.Builder
	entries, others := []string{"{k: '', v: NULL::VARCHAR}"}, ""
	for _, place := range places {
		if column := columnOf(place); column != otherColumn {
			fmt.Fprintf(&joins, " LEFT JOIN (SELECT id, text FROM %s AND place = %d AND id IN (SELECT DISTINCT t%d FROM %s)) w%[2]d ON t%[3]d = w%[2]d.id",
				words, place, column, rows)
			entries = append(entries, fmt.Sprintf("{k: '%s', v: w%d.text}", usualTags[place].name, place))
			continue
		}
		fmt.Fprintf(&joins, ` LEFT JOIN (SELECT metric, id, list({k: tag, v: text}) AS entries FROM (FROM %s AND place >= %d)
			JOIN (SELECT DISTINCT metric, t%d AS id FROM %s) USING (id) JOIN catalogue USING (metric, place) GROUP BY ALL) others
			ON r.metric = others.metric AND t%[3]d = others.id`, words, place, otherColumn, rows)
		others = " || coalesce(others.entries, [])"
	}
	return fmt.Sprintf(`SELECT name, start AS window_start, stop - start AS window_ms,
			map_from_entries(list_filter([%s], lambda e: e.v IS NOT NULL)%s) AS tags, value::DECIMAL(38, 0) AS value, %s
		FROM %s r JOIN (SELECT metric, name FROM catalogue WHERE place < 0) m ON r.metric = m.metric%s`,
		strings.Join(entries, ", "), others, measuresSQL[s.kind], rows, joins.String())
}
