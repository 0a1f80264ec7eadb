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
		appendWindows(conn, func(a *chunkAppender) {
			for _, s := range rows {
				s.appendTo(a, e.state.Epoch)
			}
		}))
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

func (s *series) appendTo(a *chunkAppender, epoch int64) {
	row := rawRow{uint64(epoch), uint64(s.metric), uint64(s.window.start), uint64(s.window.stop)}
	for i, id := range s.ids {
		row[firstTagColumn+i] = uint64(id)
	}
	add := func(value int64, low, high, total float64) {
		row[4], row[5], row[6], row[7] = uint64(value), math.Float64bits(low), math.Float64bits(high), math.Float64bits(total)
		a.add(&row)
	}
	switch event := s.event; {
	case s.isCounter:
		add(s.value, 0, 0, 0)
	case event.Kind == wire.KindGauge:
		add(event.Count, event.Min, event.Max, event.Sum)
	default:
		for _, b := range event.Buckets {
			gt := math.NaN() // unstated
			if b.GT != nil {
				gt = *b.GT
			}
			add(b.Count, gt, b.LE, 0)
		}
	}
}
