package prom

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
)

func (e *evaluation) instantQuery(req *http.Request) (any, error) {
	t, err := timeParam(req, "time", e.now)
	if err != nil {
		return nil, err
	}
	if err := checkTime("time", t); err != nil {
		return nil, err
	}
	e.asked = e.instant(t)
	return e.query(req)
}

func (e *evaluation) rangeQuery(req *http.Request) (any, error) {
	var ends [2]int64
	for i, name := range []string{"start", "end"} {
		var err error
		if req.Form.Get(name) == "" {
			return nil, invalid("%s: it is missing", name)
		}
		if ends[i], err = timeParam(req, name, 0); err != nil {
			return nil, err
		}
		if err := checkTime(name, ends[i]); err != nil {
			return nil, err
		}
	}
	if ends[1] < ends[0] {
		return nil, invalid("end: it is before start")
	}
	step, err := durationParam(req, "step")
	if err != nil {
		return nil, err
	}
	if e.asked, err = e.newGrid(ends[0], ends[1], step); err != nil {
		return nil, err
	}
	return e.query(req)
}

type queryData struct {
	ResultType string `json:"resultType"`
	Result     any    `json:"result"`
}

type seriesData struct {
	Metric map[string]string `json:"metric"`
	Value  json.RawMessage   `json:"value,omitempty"`
	Values json.RawMessage   `json:"values,omitempty"`
}

func (e *evaluation) query(req *http.Request) (any, error) {
	limit, err := limitParam(req)
	if err != nil {
		return nil, err
	}
	expr, err := parse(req.Form.Get("query"))
	if err != nil {
		return nil, err
	}
	var r result
	g := e.asked
	if ranged, ok := expr.(*metricsql.RollupExpr); ok && ranged.Window != nil && g.instant {
		r, g, err = e.samplesOf(ranged)
	} else {
		r, err = e.eval(expr, g, hint{})
	}
	if err != nil {
		return nil, err
	}
	if g.instant && r.scalar {
		return queryData{"scalar", json.RawMessage(appendPoint(nil, g.start, r.steps[0][0].value))}, nil
	}
	points, err := e.encodePoints(r, g)
	if err != nil {
		return nil, err
	}
	list := []seriesData{}
	if g.instant {
		for _, s := range r.steps[0] { // in the order that topk or sort gave them
			list = append(list, seriesData{Metric: s.values, Value: points[s.labels].text[1:]})
		}
		return queryData{"vector", truncate(e, list, limit)}, nil
	}
	for _, l := range slices.SortedFunc(maps.Keys(points), compareLabels) {
		points[l].text[0] = '['
		list = append(list, seriesData{Metric: l.values, Values: append(points[l].text, ']')})
	}
	return queryData{"matrix", truncate(e, list, limit)}, nil
}

// samplesOf answers a query that is a range, such as x[5m], with its samples.
func (e *evaluation) samplesOf(expr *metricsql.RollupExpr) (result, grid, error) {
	at, err := e.shift(expr, e.asked)
	if err != nil {
		return result{}, grid{}, err
	}
	span, err := rangeOf(expr, at)
	if err != nil {
		return result{}, grid{}, err
	}
	g, err := e.innerGrid(expr, at, span)
	metric, plain := expr.Expr.(*metricsql.MetricExpr)
	if plain = plain && !expr.ForSubquery(); plain && e.rangeEnd(at.start) > at.start {
		g.n++ // the open window
	}
	if err != nil || g.n == 0 {
		return result{}, g, err
	}
	var r result
	if plain {
		r, err = e.read(metric, rollup{fn: "last_over_time", span: e.window}, g, hint{})
	} else {
		r, err = e.eval(expr.Expr, g, hint{})
		if err == nil {
			err = e.fillIdle(&r, g)
		}
	}
	return r, g, err
}

// encoded is a series' points in JSON, each after a comma.
type encoded struct {
	text     []byte
	lastStep int
}

func (e *evaluation) encodePoints(r result, g grid) (map[*labels]*encoded, error) {
	points, n := map[*labels]*encoded{}, 0
	for i, samples := range r.steps {
		if n += len(samples); n/repliedPerRow > e.limits.MaxRows {
			return nil, ask.Errorf(ask.ErrLimit, "the result has more than %d points (%d times query.max_rows); use a longer step, or aggregate",
				e.limits.MaxRows*repliedPerRow, repliedPerRow)
		}
		var bytes int64
		for _, s := range samples {
			p := points[s.labels]
			if p == nil {
				bytes += labelsBytes + budget.EncodedBytes(s.values)
				p = &encoded{}
				points[s.labels] = p
			} else if p.lastStep == i {
				return nil, invalid("the result has two series with the labels %.300v; select one metric, or aggregate", s.values)
			}
			before := len(p.text)
			p.text, p.lastStep = appendPoint(append(p.text, ','), g.at(i), s.value), i
			bytes += 3 * int64(len(p.text)-before) // here, and in the encoder's buffer
		}
		if !e.reserve(bytes) {
			return nil, e.refusal
		}
	}
	return points, nil
}

func appendPoint(b []byte, t int64, value float64) []byte {
	b = strconv.AppendFloat(append(b, '['), float64(t)/1000, 'f', -1, 64)
	format := byte('f')
	if size := max(value, -value); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return append(strconv.AppendFloat(append(b, `,"`...), value, format, -1, 64), `"]`...)
}
