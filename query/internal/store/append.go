package store

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"math"
	"slices"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/hicam/hicam/wire"
)

// appendAll writes rows, and the words, spans and catalogue entries that they were the first to use.
func (e *encoder) appendAll(conn driver.Conn, rows []*series) error {
	slices.SortFunc(e.newWords, func(a, b word) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.id, b.id)) })
	err := errors.Join(
		appendTo(conn, "catalogue", e.newEntries, func(a *duckdb.Appender, r catalogueRow) error {
			return a.AppendRow(r.metric.id, r.metric.name, string(r.metric.kind), r.tag, r.place)
		}),
		appendTo(conn, "spans", e.newSpans, func(a *duckdb.Appender, s metricSpan) error {
			return a.AppendRow(int8(windows), e.state.Epoch, s.metric, s.start, s.stop)
		}),
		appendTo(conn, "words", e.newWords, func(a *duckdb.Appender, w word) error {
			return a.AppendRow(w.day.start, w.day.stop, w.place, w.id, e.hash(w.place, w.text).number(), w.text)
		}),
		appendWindows(conn, func(a *chunkAppender) { appendRows(a, rows, e.state.Epoch) }))
	e.newEntries, e.newSpans, e.newWords = e.newEntries[:0], e.newSpans[:0], e.newWords[:0]
	return err
}

func appendTo[T any](conn driver.Conn, table string, items []T, write func(*duckdb.Appender, T) error) error {
	if len(items) == 0 {
		return nil
	}
	a, err := duckdb.NewAppender(conn, "hicam", "main", table)
	if err != nil {
		return err
	}
	for _, item := range items {
		if err = write(a, item); err != nil {
			break
		}
	}
	return errors.Join(err, a.Close())
}

// appendRows puts together the buckets that have the same bounds. Those then take
// almost no space, where they would take more than the rest of the row.
func appendRows(a *chunkAppender, rows []*series, epoch int64) {
	type bucketKey struct {
		metric, start int64
		gt, le        uint64
	}
	type bucket struct {
		*series
		count int64
	}
	var keys []bucketKey
	var alike [][]bucket
	places := map[bucketKey]int{}
	for _, s := range rows {
		switch event := s.event; {
		case s.isCounter:
			a.add(s.row(epoch, s.value, 0, 0, 0))
		case event.Kind == wire.KindGauge:
			a.add(s.row(epoch, event.Count, math.Float64bits(event.Min), math.Float64bits(event.Max), math.Float64bits(event.Sum)))
		default:
			for _, b := range event.Buckets {
				gt := math.NaN() // unstated
				if b.GT != nil {
					gt = *b.GT
				}
				key := bucketKey{s.metric, s.window.start, math.Float64bits(gt), math.Float64bits(b.LE)}
				i, ok := places[key]
				if !ok {
					i, places[key] = len(keys), len(keys)
					keys, alike = append(keys, key), append(alike, nil)
				}
				alike[i] = append(alike[i], bucket{s, b.Count})
			}
		}
	}
	for i, key := range keys {
		for _, b := range alike[i] {
			a.add(b.row(epoch, b.count, key.gt, key.le, 0))
		}
	}
}

// row takes low, high and total as the bits of floats.
func (s *series) row(epoch, value int64, low, high, total uint64) *rawRow {
	row := rawRow{uint64(epoch), uint64(s.metric), uint64(s.window.start), uint64(s.window.stop), uint64(value), low, high, total}
	for i, id := range s.ids {
		row[firstTagColumn+i] = uint64(id)
	}
	return &row
}
