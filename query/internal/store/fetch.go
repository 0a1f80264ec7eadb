package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// A cell is one group's sums in one step and, for a histogram, one bucket.
type cell struct {
	ids              []int64
	texts            []string     // of the grouping tags; "" for none
	group            xxh3.Uint128 // the same for all cells with these texts
	step, stop       int64
	value            *big.Int
	low, high, total float64
}

// bucketsPerRow is how many buckets a histogram's rows may have on average, at query.max_rows.
const bucketsPerRow = 4

// fetch returns the cells that a clause leaves of the sums, or the first few, and the total of all.
func (r *request) fetch(ctx context.Context, s shape, clause string, first int) (cells []cell, total *big.Int, err error) {
	limit := min(r.limits.MaxRows, 1<<40)
	if s.bounds {
		limit *= bucketsPerRow
	}
	if first == 0 || first > limit {
		first = limit + 1
	}
	c, total := cell{ids: make([]int64, len(r.by))}, new(big.Int)
	columns, dest := "step, value", []any{&c.step, &c.value}
	if s.last {
		columns, dest = columns+", stop", append(dest, &c.stop)
	}
	if r.kind == wire.KindGauge {
		columns, dest = columns+", low, high, total", append(dest, &c.low, &c.high, &c.total)
	} else if s.bounds {
		columns, dest = columns+", low, high", append(dest, &c.low, &c.high)
	}
	for i := range c.ids {
		dest = append(dest, &c.ids[i])
	}
	var count int
	// Past the limit, one row is enough to tell.
	query := fmt.Sprintf(`%s, kept AS MATERIALIZED (SELECT %s%s FROM (FROM sums WHERE value IS NOT NULL) %s LIMIT %d)
		SELECT *, (SELECT sum(value) FROM sums), (SELECT count(*) FROM kept) AS n FROM kept WHERE n <= %d
		UNION ALL (SELECT *, 0, %d FROM kept WHERE (SELECT count(*) FROM kept) > %[6]d LIMIT 1)`,
		r.sumsSQL(s), columns, r.eachTag(", id%[1]d"), clause, first, limit, limit+1)
	err = eachRow(ctx, r.tx, query, append(dest, &total, &count), func() {
		cells = append(cells, c)
		cells[len(cells)-1].ids = slices.Clone(c.ids)
	}, r.patterns...)
	switch {
	case err != nil:
		return nil, nil, err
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
	for i := range cells {
		cells[i].texts = make([]string, len(r.by))
	}
	room := r.store.MemoryBytes / 16
	for t, tag := range r.by {
		texts := map[int64]string{}
		for _, c := range cells {
			texts[c.ids[t]] = ""
		}
		delete(texts, 0)
		if len(texts) == 0 {
			continue
		}
		if err := r.readTexts(ctx, tag.place, texts, &room); err != nil {
			return err
		}
		for _, c := range cells {
			c.texts[t] = texts[c.ids[t]]
		}
	}
	var key []byte
	for i, c := range cells {
		key = key[:0]
		for _, text := range c.texts {
			key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
		}
		cells[i].group = xxh3.Hash128Seed(key, r.seed)
	}
	return nil
}

// readTexts fills in the texts of ids, and takes their bytes from room.
func (r *request) readTexts(ctx context.Context, place int32, texts map[int64]string, room *int64) error {
	// The driver holds a whole result, outside DuckDB's limit, so a result is kept small.
	const most = 8 << 10
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(texts)), most) {
		list := strings.ReplaceAll(fmt.Sprint(ids), " ", ",")
		query := fmt.Sprintf(`SELECT id, text FROM %s AND id BETWEEN %d AND %d AND id IN (SELECT unnest('%s'::BIGINT[]))`,
			r.wordsSQL(place), ids[0], ids[len(ids)-1], list)
		var id int64
		var text string
		if err := eachRow(ctx, r.tx, query, []any{&id, &text}, func() { texts[id], *room = text, *room-int64(len(text)) }); err != nil {
			return err
		}
		if *room < 0 {
			return ask.Errorf(ask.ErrLimit, "the answer's tags need more memory than the store has; ask for the top few or fewer tags, or raise --query-memory")
		}
	}
	return nil
}
