package store

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/wire"
)

// A cell is one group's sums in one step and, for a histogram, one bucket.
type cell struct {
	ids              [tagColumns]int64
	texts            []string // of the grouping tags; "" for none
	group            digest   // the same for all cells with these texts
	step, stop       int64
	value            *big.Int
	low, high, total float64
}

// bucketsPerRow is how many buckets a histogram's rows may have on average, at query.max_rows.
const bucketsPerRow = 4

// bytesPerCell is about what a cell takes until it has become a row, besides its texts.
const bytesPerCell = 300

// fetch returns the cells that a clause leaves of the sums, or the first few, and the total of all.
func (r *request) fetch(ctx context.Context, s shape, clause string, first int) (cells []cell, total *big.Int, err error) {
	limit := min(r.limits.MaxRows, 1<<40)
	if s.bounds {
		limit *= bucketsPerRow
	}
	// The driver holds the whole result before any of it can be reserved.
	room := int(r.store.MemoryBytes / 2500)
	limit = min(limit, room)
	if first == 0 || first > limit {
		first = limit + 1
	}
	c, total := cell{}, new(big.Int)
	columns, dest := "value", []any{&c.value}
	if s.step {
		columns, dest = columns+", step", append(dest, &c.step)
	}
	if s.last {
		columns, dest = columns+", stop", append(dest, &c.stop)
	}
	if r.kind == wire.KindGauge {
		columns, dest = columns+", low, high, total", append(dest, &c.low, &c.high, &c.total)
	} else if s.bounds {
		columns, dest = columns+", low, high", append(dest, &c.low, &c.high)
	}
	for _, column := range r.columns {
		dest = append(dest, &c.ids[column])
	}
	var count int
	// Past the limit, one row is enough to tell.
	query := fmt.Sprintf(`%s, kept AS MATERIALIZED (SELECT %s%s FROM (FROM sums WHERE value IS NOT NULL) %s LIMIT %d)
		SELECT *, (SELECT sum(value) FROM sums), (SELECT count(*) FROM kept) AS n FROM kept WHERE n <= %d
		UNION ALL (SELECT *, 0, %d FROM kept WHERE (SELECT count(*) FROM kept) > %[6]d LIMIT 1)`,
		r.sumsSQL(s), columns, r.eachColumn(", t%d"), clause, first, limit, limit+1)
	var refusal error
	err = eachRow(ctx, r.tx, query, append(dest, &total, &count), func() {
		if cells == nil && refusal == nil && count <= limit {
			refusal = budget.Reserve(ctx, int64(count)*int64(bytesPerCell+16*len(r.by)))
			if refusal == nil {
				cells = make([]cell, 0, count)
			}
		}
		if cells != nil {
			cells = append(cells, c)
		}
	}, r.patterns...)
	switch {
	case err != nil || refusal != nil:
		return nil, nil, cmp.Or(err, refusal)
	case count > room:
		return nil, nil, errAnswerTooLarge
	case count > limit && s.bounds:
		return nil, nil, ask.Errorf(ask.ErrLimit, "the answer has more buckets than %d times query.max_rows, which is %d; "+
			"ask for the top few, fewer tags, a longer step or a shorter range", bucketsPerRow, r.limits.MaxRows)
	case count > limit:
		return nil, nil, r.tooManyRows()
	}
	return cells, total, r.name(ctx, cells)
}

// name gives cells their texts and groups.
func (r *request) name(ctx context.Context, cells []cell) error {
	room := r.store.MemoryBytes / 16
	if room -= int64(len(cells) * len(r.by) * 16); room < 0 {
		return errAnswerTooLarge
	}
	texts := map[wordKey]string{}
	for _, column := range r.columns {
		ids := make([]int64, len(cells))
		for i := range cells {
			ids[i] = cells[i].ids[column]
		}
		slices.Sort(ids)
		// The driver holds a whole result, outside DuckDB's limit, so a result is kept small.
		places := r.placesIn(column)
		for ids := range slices.Chunk(slices.Compact(ids), (8<<10)/len(places)) {
			var key wordKey
			var text string
			var bytes int64
			query := fmt.Sprintf("SELECT place, id, text FROM %s AND %s", r.wordsSQL(places...), idsSQL("id", ids))
			if err := eachRow(ctx, r.tx, query, []any{&key.place, &key.id, &text}, func() {
				texts[key] = text
				bytes += int64(len(text))
			}); err != nil {
				return err
			}
			room -= bytes
			if room < 0 {
				return errAnswerTooLarge
			}
			r.textBytes += bytes
			if err := budget.Reserve(ctx, bytes); err != nil {
				return err
			}
		}
	}
	for i := range cells {
		c := &cells[i]
		c.texts = make([]string, len(r.by))
		for t, tag := range r.by {
			c.texts[t] = texts[wordKey{tag.place, c.ids[columnOf(tag.place)]}]
			c.group = c.group.with(r.hash(tag.place, c.texts[t]))
		}
	}
	return nil
}

// idsSQL selects the rows that have one of some ids, which are sorted, in a column.
func idsSQL(column string, ids []int64) string {
	// A short list is tested within the scan, so that only the texts that pass are decompressed.
	test := "list_contains('[%[4]s]'::BIGINT[], %[1]s)"
	if len(ids) > 64 {
		test = "%[1]s IN (SELECT unnest('[%[4]s]'::BIGINT[]))"
	}
	return fmt.Sprintf("%s BETWEEN %d AND %d AND "+test, column, ids[0], ids[len(ids)-1], numbersSQL(ids))
}

type wordKey struct {
	place int32
	id    int64
}

var errAnswerTooLarge = ask.Errorf(ask.ErrLimit, "the answer needs more memory than the store has; ask for the top few or fewer tags, or raise --query-memory")
