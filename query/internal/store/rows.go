package store

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/wire"
)

type group struct {
	cells []*cell
	value big.Int
}

// rowBytes is about what the rows made of some cells take, without their tags' texts.
func (r *request) rowBytes(cells []cell) int64 {
	const perRow, perBucket = 220, 48
	type rowKey struct {
		group digest
		step  int64
	}
	rows, groups := map[rowKey]bool{}, map[digest]bool{}
	for i := range cells {
		rows[rowKey{cells[i].group, cells[i].step}] = true
		groups[cells[i].group] = true
	}
	bytes := int64(len(rows))*perRow + int64(len(groups))*budget.MapBytes(len(r.by))
	if r.kind == wire.KindHistogram {
		bytes += int64(len(cells)) * perBucket
	}
	return bytes
}

// rows puts cells in the answer's order, and a histogram's buckets into their rows.
func (r *request) rows(cells []cell) []Row {
	var groups []*group
	found := map[digest]*group{}
	for i := range cells {
		c := &cells[i]
		g := found[c.group]
		if g == nil {
			g = &group{}
			found[c.group], groups = g, append(groups, g)
		}
		g.cells = append(g.cells, c)
		g.value.Add(&g.value, c.value)
	}
	slices.SortFunc(groups, func(a, b *group) int {
		if order := b.value.Cmp(&a.value); order != 0 {
			return order
		}
		return slices.Compare(a.cells[0].texts, b.cells[0].texts)
	})
	var rows []Row
	times := map[int64]int64{}
	for _, g := range groups {
		tags := map[string]string{}
		for i, text := range g.cells[0].texts {
			if text != "" {
				tags[r.by[i].name] = text
			}
		}
		slices.SortFunc(g.cells, func(a, b *cell) int {
			return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low))
		})
		for i, c := range g.cells {
			if i == 0 || c.step != g.cells[i-1].step {
				if _, ok := times[c.step]; !ok {
					times[c.step] = r.steps.begin(c.step)
				}
				rows = append(rows, Row{Tags: tags, Time: utc(times[c.step]), Step: c.step, Value: new(big.Int), Last: utc(c.stop)})
			}
			rows[len(rows)-1].add(r.kind, c)
		}
	}
	return rows
}

func (row *Row) add(kind wire.Kind, c *cell) {
	row.Value.Add(row.Value, c.value)
	if last := utc(c.stop); last.After(row.Last) {
		row.Last = last
	}
	switch kind {
	case wire.KindGauge:
		row.Min, row.Max, row.Sum = c.low, c.high, c.total
	case wire.KindHistogram:
		bucket := wire.Bucket{LE: c.high, Count: math.MaxInt64} // Value stays exact past that
		if c.value.IsInt64() {
			bucket.Count = c.value.Int64()
		}
		if !math.IsNaN(c.low) {
			bucket.GT = new(c.low)
		}
		row.Buckets = append(row.Buckets, bucket)
	}
}
