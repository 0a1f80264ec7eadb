package api

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/billing"
	"github.com/hicam/hicam/wire"
)

// appraise runs work, whose several questions to the store share one time limit.
// The work returns its answer's Completeness, and how many rows it has.
func (r *request) appraise(by []string, from, to time.Time, work func(context.Context, billing.Traffic) (*answer.Completeness, int, error)) error {
	traffic := billing.Traffic{Store: r.Store, Config: r.config, Where: r.filters(""), From: from, To: to}
	if r.err != nil {
		return r.err
	}
	ctx, cancel := context.WithTimeout(r.ctx, time.Duration(r.config.Query.Timeout))
	defer cancel()
	feed := r.MetricsFeed()
	c, rows, err := work(ctx, traffic)
	if err != nil && ctx.Err() != nil && r.ctx.Err() == nil {
		return ask.Errorf(ask.ErrLimit, "the question takes more than %v (query.timeout); narrow it with where, or shorten the range", r.config.Query.Timeout)
	} else if err != nil {
		return r.explain(err, billing.Metric, wire.KindCounter, by, traffic.Where)
	}
	days, err := r.Store.DaysWithoutData(r.ctx, billing.Metric, c.From, c.To)
	r.complete(c, feed, days, rows == 0)
	return err
}

func (r *request) report() (reply, error) {
	var bill answer.Bill
	by := r.list("by", "user")
	from, to := r.month()
	err := r.appraise(by, from, to, func(ctx context.Context, t billing.Traffic) (_ *answer.Completeness, _ int, err error) {
		bill, err = t.Bill(ctx, by)
		if err == nil {
			err = reserveRows(r, bill.Rows, by, costBytes, func(p answer.Payer) map[string]string { return p.Tags })
		}
		return &bill.Completeness, len(bill.Rows), err
	})
	return covered(bill, bill.Completeness, bill.Table), err
}

func (r *request) datasets() (reply, error) {
	var view billing.View
	name, top, tag := r.choice("view", "hot", "hot", "cold", "remote"), cmp.Or(r.top(), 100), "dataset"
	if r.choice("by", "dataset", "dataset", "partition", "path") != "dataset" {
		tag = "path"
	}
	from, to := r.span("", last(7*24*time.Hour))
	err := r.appraise([]string{tag}, from, to, func(ctx context.Context, t billing.Traffic) (_ *answer.Completeness, _ int, err error) {
		view, err = t.Datasets(ctx, name, tag, top)
		if err == nil {
			err = reserveRows(r, view.Rows, nil, costBytes, func(d *billing.Dataset) map[string]string { return d.Tags })
		}
		return &view.Completeness, len(view.Rows), err
	})
	return covered(view, view.Completeness, func() *answer.Table { return datasetTable(view, tag) }), err
}

func datasetTable(view billing.View, tag string) *answer.Table {
	t := &answer.Table{Tags: []string{tag}, Columns: []string{
		"zone", "read_bytes", "written_bytes", "remote_read_bytes", "remote_share", "last_read", "last_write", "readers", "cost", "currency", "unpriced_bytes",
		"move_zone", "move_saving", "move_break_even_bytes", "copy_zone", "copy_saving", "copy_break_even_bytes",
	}}
	for _, d := range view.Rows {
		var readers []string
		for _, reader := range d.Readers {
			readers = append(readers, fmt.Sprintf("%s:%s", reader.Zone, reader.Bytes))
		}
		cells := []any{
			d.Zone, d.ReadBytes, d.WrittenBytes, d.RemoteReadBytes, d.RemoteShare, d.LastRead, d.LastWrite, strings.Join(readers, " "),
			d.Cost, view.Currency, d.UnpricedBytes,
		}
		for _, s := range []*billing.Saving{d.Move, d.Copy} {
			s = cmp.Or(s, &billing.Saving{})
			cells = append(cells, s.Zone, s.Saving, s.BreakEvenBytes)
		}
		t.Add(d.Tags, cells...)
	}
	return t
}
