package prom

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func TestAnAppThatReportedOnceShowsItsFullBytes(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(counter("fs.bytes", minutesAgo(10), 6000, "app=once"), counter("fs.bytes", ten, 1<<53-1, "app=now"))

	// Its window ends nine minutes before ten.
	for at, want := range map[time.Time]string{
		minutesAgo(9).Add(-time.Millisecond): "", minutesAgo(9): `{app="once"} 6000`,
		minutesAgo(4).Add(-time.Millisecond): `{app="once"} 6000`, minutesAgo(4): "",
	} {
		r.equal(at.String(), r.at(at, "increase(fs_bytes[5m])"), want)
	}
	r.expect(minutesAgo(9), map[string]string{
		"rate(fs_bytes[5m])":  `{app="once"} 20`,
		"rate(fs_bytes[15s])": `{app="once"} 100`,
		"fs_bytes":            `fs_bytes{app="once"} 6000`,
		`{"fs.bytes"}`:        `fs_bytes{app="once"} 6000`,
		"fs_bytes[1h]":        `fs_bytes{app="once"} 6000`,
		"fs_bytes offset 1m":  "",
	})
	for _, step := range []time.Duration{time.Minute, 90 * time.Second, 7 * time.Minute} {
		r.equal("a bare counter", r.over(minutesAgo(21), ten, step, "fs_bytes"), `fs_bytes{app="once"} 6000`)
		r.equal("ranges that tile", r.over(minutesAgo(21), ten, step, fmt.Sprintf("increase(fs_bytes[%v])", step)), `{app="once"} 6000`)
	}
	r.equal("a sample's time", r.at(ten, "fs_bytes[1h]").matrix()[0].Values[0].Timestamp.Time().UTC(), minutesAgo(9))
	r.mentions("a short range", r.at(ten, "increase(fs_bytes[10s])").Warnings, "shorter than a window")
	r.equal("the open window", r.at(now, "increase(fs_bytes[5m])"), `{app="now"} 9007199254740991`)
	r.equal("no time", r.post("query", "query=sum(fs_bytes)"), "{} 9007199254740991")
}

func TestTheOpenWindowShowsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	events := []wire.Event{
		counter("first", ten, 6000), counter("steady", ten, 300), counter("steady", daysAgo(2), 7),
		histogram("lat", ten, []wire.Bucket{{LE: 2, Count: 4}, {LE: math.Inf(1), Count: 1}}),
	}
	for i := range 10 {
		events = append(events, counter("steady", minutesAgo(i+1), 600))
	}
	r.commit(events...)
	r.commit(members("users", ten, "a b"))
	r.expect(now, map[string]string{
		"rate(first[5m])": "{} 20", "first[5m]": "first 6000", "first[10s]": "first 6000", "rate(first[5m] offset 1m)": "",
		"rate(steady[5m])": "{} 10", "rate(steady[1m])": "{} 10", "irate(steady[5m])": "{} 10",
		"histogram_quantile(.4, sum by (le) (rate(lat_bucket[5m])))": "{} 1",
	})
	r.equal("no talk of roll-ups", r.at(now, "rate(steady[5m])").Warnings, "[]")
	for query, want := range map[string]string{
		"increase(first[1m])": "{} 6000", "steady": "steady 600 600 900", "rate(steady[1m])": "{} 10 10 10",
		"topk(1, steady)": "steady 600 600 900", `sum({__name__=~"first|steady"})`: "{} 600 600 6900", "count_over_time(users[5m])": "{} 2",
	} {
		r.equal("up to now: "+query, r.over(now.Add(-2*time.Minute), now, time.Minute, query), want)
	}
	r.equal("past now", r.over(now, now.Add(time.Minute), time.Minute, "steady"), "steady 600 300")
	r.equal("long steps", r.over(now.AddDate(0, 0, -30), now, 24*time.Hour, "steady"), "steady 7 6300")
}

func TestGauges(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(gauge("open", minutesAgo(4), []float64{1, 9, 2}, "app=a"), gauge("open", minutesAgo(3), []float64{8}, "app=a"),
		gauge("open", minutesAgo(1), []float64{3}, "app=b"))
	r.expect(ten, map[string]string{
		"open":                                       `open{app="a"} 8; open{app="b"} 3`,
		"sum(open)":                                  "{} 11",
		"open offset 3m":                             `open{app="a"} 4`,
		"open offset -3m":                            `open{app="b"} 3`,
		"max(max_over_time(open[1h]))":               "{} 9",
		`avg_over_time(open{app="a"}[1h])`:           `{app="a"} 5`,
		`stddev_over_time(open{app="a"}[1h])`:        `{app="a"} 2`,
		`quantile_over_time(.25, open{app="a"}[1h])`: `{app="a"} 5`,
		"max_over_time(sum(open)[10m:1m])":           "{} 11",
		"sum(open)[2m:]":                             "{} 8 11",
	})
	r.equal("by window", r.over(minutesAgo(4), ten, time.Minute, "sum(open)"), "{} 4 8 8 11")
	r.equal("a step's mean", r.over(minutesAgo(10), ten, 10*time.Minute, `open{app="a"}`), `open{app="a"} 5`)
	r.refuses(400, map[string]string{"rate(open[5m])": "open is a gauge"})
}

func TestHistogramsWithDifferentBuckets(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(
		histogram("lat", minutesAgo(2), []wire.Bucket{{LE: 1, Count: 6}, {LE: math.Inf(1), Count: 1}}, "call=open", "app=a"),
		histogram("lat", minutesAgo(1), []wire.Bucket{{LE: 2, Count: 3}}, "call=open", "app=b"),
		histogram("lat", minutesAgo(1), []wire.Bucket{{GT: new(64.0), LE: 68, Count: 4}}, "call=list", "app=b"))
	r.expect(ten, map[string]string{
		`sum by (le) (increase(lat_bucket{call="open"}[5m]))`:               `{le="+Inf"} 10; {le="1"} 6; {le="2"} 9`,
		`sum by (le) (abs(increase(lat_bucket{call="open"}[5m])))`:          `{le="+Inf"} 10; {le="1"} 6; {le="2"} 9`,
		`sum(increase(lat_bucket{le="2.0"}[5m]))`:                           "{} 9",
		`sum(increase(lat_bucket{le=~".Inf"}[5m]))`:                         "{} 14",
		`sum by (app) (increase(lat_count[5m]))`:                            `{app="a"} 7; {app="b"} 7`,
		`histogram_quantile(.75, sum by (le, call) (rate(lat_bucket[2m])))`: `{call="list"} 67; {call="open"} 1.5`,
		`histogram_quantile(.5, increase(lat_bucket{call="list"}[5m]))`:     `{app="b", call="list"} 66`,
		`histogram_quantile(1, increase(lat_bucket{app="a"}[5m]))`:          `{app="a", call="open"} 1`,
		`histogram_quantile(2, increase(lat_bucket{app="a"}[5m]))`:          `{app="a", call="open"} +Inf`,
	})
	res := r.at(ten, `sum(increase(lat_bucket{le="1.5"}[5m]))`)
	r.mentions("no such bound", []any{res, res.Warnings}, "{} 6", "ends at 1.5")
	r.mentions("no le", r.at(ten, "histogram_quantile(.5, sum(rate(lat_bucket[5m])))").Warnings, "keep le")
	r.mentions("no sum", r.at(ten, "rate(lat_sum[5m])").Warnings, `no metric named "lat_sum", only lat_bucket, lat_count`)
}

func TestOperatorsAndFunctions(t *testing.T) {
	t.Parallel()
	r, at := newRig(t, ""), minutesAgo(1)
	r.commit(counter("x", at, 6, "app=a", "op=r"), counter("x", at, 2, "app=a", "op=w"), counter("x", at, 9, "app=b", "op=r"),
		counter("y", at, 4, "app=a", "team=t"), counter("y", at, 0, "app=c", "team=u"))
	r.expect(ten, map[string]string{
		"1+1":                                 "scalar 2",
		"time() - 1h":                         fmt.Sprint("scalar ", ten.Unix()-3600),
		"scalar(x)":                           "scalar NaN",
		"-y ^ 2":                              `{app="a", team="t"} -16; {app="c", team="u"} 0`,
		"y / y":                               `{app="a", team="t"} 1; {app="c", team="u"} NaN`,
		"5 < x":                               `x{app="a", op="r"} 6; x{app="b", op="r"} 9`,
		"y >= bool 4":                         `{app="a", team="t"} 1; {app="c", team="u"} 0`,
		`x{op="r"} > ignoring (op, team) y`:   `x{app="a"} 6`,
		`x{op="r"} - on (app) y`:              `{app="a"} 2`,
		"x * on (app) group_left (team) y":    `{app="a", op="r", team="t"} 24; {app="a", op="w", team="t"} 8`,
		"y / on (app) group_right x":          `{app="a", op="r"} 0.6666666666666666; {app="a", op="w"} 2`,
		"sum by (app) (x) or on (app) y":      `y{app="c", team="u"} 0; {app="a"} 8; {app="b"} 9`,
		"topk by (op) (1, x)":                 `x{app="a", op="w"} 2; x{app="b", op="r"} 9`,
		"bottomk(1, x)":                       `x{app="a", op="w"} 2`,
		"topk(0, x)":                          "",
		`topk(1, sum by (app) ({app=~".+"}))`: `{app="a"} 12`,
		`sum by (__name__) ({app="a"})`:       "x 8; y 4",
		"quantile(.75, x)":                    "{} 7.5",
		"stdvar(y)":                           "{} 4",
		"round(sum(x) / 7, .1)":               "{} 2.4",
		"sum(clamp(x, 3, 7))":                 "{} 16",
		`absent(x{app="z", op=~"r"})`:         `{app="z"} 1`,
		"absent_over_time(x[1h])":             "",
		`label_replace(sum by (app) (y > 0), "id", "<$1>", "app", "(.)")`: `{app="a", id="<a>"} 4`,
	})
	r.equal("order", r.at(ten, "sort_desc(sum by (app) (x))").lines(), `[{app="b"} 9 {app="a"} 8]`)
	r.equal("@", r.over(minutesAgo(2), ten, time.Minute, "sum(x @ end())"), "{} 17 17 17")
	r.equal("a number over time", r.over(minutesAgo(1), ten, time.Minute, "3"), "{} 3 3")
	r.refuses(400, map[string]string{
		"x / on (app) y":            "several series on the left of /",
		"y / on (app) x":            "several series on the right of /",
		"sum(1)":                    "sum takes a vector",
		"topk(x, x)":                "topk takes a number",
		"topk(x)":                   "too few arguments",
		"rate(x)":                   "rate takes a range",
		"sum(x[5m])":                "x[5m] is a range",
		"rate(sum(x)[5m])":          "only a selector takes a range",
		`{app=~".*"}`:               "selects everything",
		"sum(x":                     "cannot be parsed",
		"rate(x[$__rate_interval])": "only Grafana fills in",
		"x offset 1000y":            "longer than 100 years",
		" ":                         "empty",
	})
}

func TestWhatIsNotSupportedIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	for query, name := range map[string]string{
		"predict_linear(x[1h], 60)": "the function predict_linear", "delta(x[1h])": "the function delta",
		`count_values("v", x)`: "the aggregation count_values", "x default 0": "the operator default",
		"rate(sum(x)[1h:])": "rate of a subquery", `x{a="1" or b="2"}`: `"or" inside braces`, "sum(x) limit 3": "limit",
		"WITH # a comment\n (f(a) = a+a) f(x)": "MetricsQL's WITH", "ru(1, ru(1, x))": "MetricsQL's ru", `r\x75(1, x)`: "a backslash",
		"abs(x) keep_metric_names": "keep_metric_names", "x + fill(0) x": "fill", `"text"`: `"text"`, "(x, x)": "a list",
	} {
		r.refuses(400, map[string]string{query: "HiCam does not support " + name})
	}
	r.equal("the same words in quotes", r.at(ten, `x{path="with (a) \" ru($"}`), "")
}

func TestRolledUpDataKeepTheirTotalsAndRates(t *testing.T) {
	t.Parallel()
	r, start := newRig(t, ""), daysAgo(5)
	var events []wire.Event
	for i := range 6 * 60 {
		events = append(events, counter("x", start.Add(time.Duration(i)*time.Minute), 600))
	}
	r.commit(events...)
	end := start.Add(6 * time.Hour)
	r.rollUp("x", end.Add(-time.Minute), time.Hour)

	res := r.over(start, end, 30*time.Minute, "increase(x[30m])")
	r.equal("increase", res, "{} 36000 36000 36000 36000 36000 36000")
	r.mentions("increase", res.Warnings, "rolled up", "steps of 1h")
	r.equal("rate", r.over(start.Add(3*time.Hour), end, 30*time.Minute, "rate(x[31m])"), "{} 10 10 10 10 10 10 10")
	r.equal("a rate of two hours or one", r.over(start.Add(3*time.Hour), end, 30*time.Minute, "rate(x[90m])"), "{} 10 10 10 10 10 10 10")
	res = r.at(start.Add(10*time.Minute), "increase(x[5m])")
	r.equal("an instant", res, "{} 36000")
	r.mentions("an instant", res.Warnings, "from 2026-12-20T10:00:00Z to 2026-12-20T11:00:00Z")
	r.equal("its rate", r.at(start.Add(10*time.Minute), "rate(x[5m])"), "{} 10")
	res = r.at(now, "increase(x[30d])")
	r.mentions("a month", []any{res, len(res.Warnings), res.Infos}, "{} 216000 0", "x has no data for 30 days")
}

func FuzzQuery(f *testing.F) {
	r := newRig(f, "query: {max_steps: 100, max_rows: 1000}")
	r.commit(counter("c", minutesAgo(1), 1, "a=b"), gauge("g", minutesAgo(1), []float64{1}), histogram("h", minutesAgo(1), []wire.Bucket{{LE: 1, Count: 1}}))
	r.commit(members("s", minutesAgo(1), "u"))
	for _, query := range []string{
		`topk(1, sum by (a) (rate(c{a=~"b"}[5m] offset 1m))) / on () group_left g`, `histogram_quantile(.5, h_bucket @ start())`,
		`max_over_time(sum(s:day)[2d:1d]) or count_over_time(s[5m])`, `label_replace(absent(g), "a", "$1", "b", "(.*)")`,
		`c[1ms:1h]`, `count_over_time(s[99y] offset 99y)`, `s:week[5m]`, `label_replace(c, "a", "", "a", "\\Q")`,
	} {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		for _, res := range []response{r.at(now, query), r.over(minutesAgo(3), ten, time.Minute, query)} {
			if res.Code >= 500 {
				t.Error(res)
			}
		}
	})
}
