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
	w := rowWriter{}
	w.set(0, e.state.Epoch)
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
		appendTo(conn, windows.String(), rows, w.write))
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

const firstTagColumn = 8

// rowWriter keeps the last row, since most of the next is the same and boxing a number allocates.
type rowWriter [firstTagColumn + tagColumns]driver.Value

func (w *rowWriter) set(column int, n int64) {
	if last, ok := w[column].(int64); !ok || last != n {
		w[column] = n
	}
}

func (w *rowWriter) write(a *duckdb.Appender, s *series) error {
	event := s.event
	w.set(1, s.metric)
	w.set(2, s.window.start)
	w.set(3, s.window.stop)
	for i, id := range s.ids {
		w.set(firstTagColumn+i, id)
	}
	switch {
	case s.isCounter:
		w[4], w[5], w[6], w[7] = s.value, 0.0, 0.0, 0.0
	case event.Kind == wire.KindGauge:
		w[4], w[5], w[6], w[7] = event.Count, event.Min, event.Max, event.Sum
	default:
		for _, b := range event.Buckets {
			gt := math.NaN() // unstated
			if b.GT != nil {
				gt = *b.GT
			}
			w[4], w[5], w[6], w[7] = b.Count, gt, b.LE, 0.0
			if err := a.AppendRow(w[:]...); err != nil {
				return err
			}
		}
		return nil
	}
	return a.AppendRow(w[:]...)
}
