package api

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/wire"
)

func (r *request) quantiles() (reply, error) {
	names, fractions := r.list("q", "0.5", "0.9", "0.99"), map[string]float64{}
	for _, name := range names {
		q, err := strconv.ParseFloat(name, 64)
		if fractions[name] = q; err != nil || !(q >= 0 && q <= 1) {
			r.fail("q: %.60q is not a quantile from 0 to 1, such as 0.99", name)
		}
	}
	m, err := r.measure(wire.KindHistogram)
	if err != nil {
		return reply{}, err
	}
	type row struct {
		group
		Count     *big.Int            `json:"count"`
		Quantiles map[string]*float64 `json:"quantiles"`
		AtLeast   []string            `json:"at_least,omitempty"`
	}
	perRow := budget.MapBytes(len(names))
	for _, name := range names {
		perRow += 64 + 2*budget.EncodedTextBytes(name)
	}
	if err := budget.Reserve(r.ctx, perRow*int64(len(m.Rows))); err != nil {
		return reply{}, err
	}
	rows := make([]row, len(m.Rows))
	for i, in := range m.Rows {
		if err := r.ctx.Err(); err != nil {
			return reply{}, err
		}
		rows[i] = row{group: r.group(in.Tags, in.Time, m.timed), Count: in.Value, Quantiles: map[string]*float64{}}
		d := newDistribution(in.Buckets)
		for _, name := range names {
			estimate, atLeast := d.quantile(fractions[name])
			if rows[i].Quantiles[name] = finite(estimate); atLeast {
				rows[i].AtLeast = append(rows[i].AtLeast, name)
			}
		}
	}
	return covered(struct {
		answer.Completeness
		Rows []row `json:"rows"`
	}{m.completeness, rows}, m.completeness, func() *answer.Table {
		t := groupTable(m.by, m.timed, slices.Concat([]string{"count"}, names, []string{"at_least"})...)
		for _, row := range rows {
			cells := []any{row.Count}
			for _, name := range names {
				cells = append(cells, row.Quantiles[name])
			}
			row.addTo(t, append(cells, strings.Join(row.AtLeast, " "))...)
		}
		return t
	}), nil
}
