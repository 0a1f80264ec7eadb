package api

import (
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/folded"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// A group is what every row starts with.
type group struct {
	Tags map[string]string `json:"tags"`
	Time *time.Time        `json:"time,omitempty"`
}

func (r *request) group(tags map[string]string, start time.Time, timed bool) group {
	g := group{Tags: tags}
	if tags == nil {
		g.Tags = map[string]string{}
	}
	if timed {
		g.Time = new(r.local(start))
	}
	return g
}

func (g group) addTo(t *answer.Table, cells ...any) {
	if g.Time != nil {
		cells = slices.Insert(cells, 0, any(g.Time))
	}
	t.Add(g.Tags, cells...)
}

func groupTable(by []string, timed bool, columns ...string) *answer.Table {
	if timed {
		columns = slices.Insert(columns, 0, "time")
	}
	return &answer.Table{Tags: by, Columns: columns}
}

// A measure is the store's answer about a counter, a gauge or a histogram.
type measure struct {
	store.Answer
	by           []string
	timed        bool
	completeness answer.Completeness
}

func (r *request) measure(kind wire.Kind) (m measure, err error) {
	q := store.Question{Name: r.required("name"), Kind: kind, Where: r.filters(""), By: r.list("by"), Step: r.step(), Calendar: true, Top: r.top()}
	if q.From, q.To = r.span("", last(24*time.Hour)); r.err != nil {
		return m, r.err
	}
	feed := r.MetricsFeed()
	if m.Answer, err = r.Store.Ask(r.ctx, q); err != nil {
		return m, r.explain(err, q.Name, kind, q.By, q.Where)
	}
	if err := reserveRows(r, m.Rows, q.By, measureBytes, func(row store.Row) map[string]string { return row.Tags }); err != nil {
		return m, err
	}
	m.by, m.timed = q.By, q.Step > 0
	m.completeness = answer.Completeness{From: m.From, To: m.To}
	if m.timed {
		m.completeness.StepMS = m.Step.Milliseconds()
	}
	q.From, q.To = m.From, m.To
	unplaced, err := folded.InMetric(r.ctx, r.Store, q)
	if err != nil {
		return m, err
	}
	m.completeness.AddFolded(unplaced...)
	days, err := r.Store.DaysWithoutData(r.ctx, q.Name, m.From, m.To)
	r.complete(&m.completeness, feed, days, len(m.Rows) == 0)
	return m, err
}

func (r *request) sum() (reply, error) {
	m, err := r.measure(wire.KindCounter)
	if err != nil {
		return reply{}, err
	}
	stepEnds := map[int64]time.Time{}
	type row struct {
		group
		Value     *big.Int `json:"value"`
		PerSecond float64  `json:"per_second"`
	}
	rows := make([]row, len(m.Rows))
	for i, in := range m.Rows {
		start, end := m.From, m.To
		if m.timed {
			if _, known := stepEnds[in.Step]; !known {
				stepEnds[in.Step] = m.StepStart(in.Step + 1)
			}
			start = in.Time
			if stepEnds[in.Step].Before(end) {
				end = stepEnds[in.Step]
			}
		}
		if start.Before(r.now) && r.now.Before(end) {
			end = r.now
		}
		value, _ := in.Value.Float64()
		seconds := float64(end.UnixMilli()-start.UnixMilli()) / 1000 // a Duration ends at 292 years
		rows[i] = row{r.group(in.Tags, in.Time, m.timed), in.Value, value / max(seconds, min(1, m.To.Sub(m.From).Seconds()))}
	}
	return covered(struct {
		answer.Completeness
		Total *big.Int `json:"total"`
		Rows  []row    `json:"rows"`
	}{m.completeness, m.Total, rows}, m.completeness, func() *answer.Table {
		t := groupTable(m.by, m.timed, "value", "per_second")
		for _, row := range rows {
			row.addTo(t, row.Value, row.PerSecond)
		}
		return t
	}), nil
}

func (r *request) gauge() (reply, error) {
	m, err := r.measure(wire.KindGauge)
	if err != nil {
		return reply{}, err
	}
	type row struct {
		group
		Min   *float64 `json:"min"`
		Max   *float64 `json:"max"`
		Mean  *float64 `json:"mean"`
		Sum   *float64 `json:"sum"`
		Count *big.Int `json:"count"`
	}
	rows := make([]row, len(m.Rows))
	for i, in := range m.Rows {
		count, _ := in.Value.Float64()
		rows[i] = row{r.group(in.Tags, in.Time, m.timed), finite(in.Min), finite(in.Max), finite(in.Sum / count), finite(in.Sum), in.Value}
	}
	return covered(struct {
		answer.Completeness
		Rows []row `json:"rows"`
	}{m.completeness, rows}, m.completeness, func() *answer.Table {
		t := groupTable(m.by, m.timed, "min", "max", "mean", "sum", "count")
		for _, row := range rows {
			row.addTo(t, row.Min, row.Max, row.Mean, row.Sum, row.Count)
		}
		return t
	}), nil
}

// finite gives nil for what JSON cannot hold.
func finite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}
