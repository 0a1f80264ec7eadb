package prom

import (
	"fmt"
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// With room for 20 rows, any query that loaded the 3,000 series would be refused.
func TestTheStoreDoesTheGrouping(t *testing.T) {
	t.Parallel()
	r := newRig(t, "query: {max_rows: 20}")
	var events []wire.Event
	for i := range 3000 {
		tags, at := []string{fmt.Sprint("app=", i%100), fmt.Sprint("op=", i%2), fmt.Sprint("path=", i)}, minutesAgo(3-i/1000)
		value := int64(i % 100)
		if i/1000 == 1 {
			value = 99 - value // so that each step has its own top
		}
		events = append(events, counter("x", at, value, tags...), gauge("g", at, []float64{float64(i)}, tags...),
			histogram("h", at, []wire.Bucket{{LE: float64(1 + i%2), Count: 1}}, tags...))
	}
	r.commit(events...)
	r.expect(ten, map[string]string{
		"sum by (op) (increase(x[5m]))":                             `{op="0"} 74000; {op="1"} 74500`,
		"sum without (app, path) (8 * x)":                           `{op="0"} 196000; {op="1"} 200000`,
		"topk(2, sum by (app) (increase(x[1m])) / 10)":              `{app="98"} 98; {app="99"} 99`,
		"sum(topk(3, increase(x[1m])))":                             "{} 297",
		"max(max_over_time(g[1h]))":                                 "{} 2999",
		"min by (op) (min_over_time(g[1h]))":                        `{op="0"} 0; {op="1"} 1`,
		"histogram_quantile(.75, sum by (le) (rate(h_bucket[1h])))": "{} 1.5",
		"absent(g)":                       "",
		`sum by (app) (x) and x{app="z"}`: "",
	})
	for query, want := range map[string]string{
		"topk(1, sum by (app) (x))": `{app="0"} 990; {app="99"} 990 990`,
		"sum by (app) (x) and topk(1, sum by (app) (increase(x[1h] @ end())))": `{app="99"} 990 0 990`,
	} {
		r.equal(query, r.over(minutesAgo(2), ten, time.Minute, query), want)
	}
	r.refuses(422, map[string]string{
		"avg(x)":                             "query.max_rows",
		"sum by (app) (x)":                   "query.max_rows",
		"max_over_time(sum(x)[30d:1m])":      "query.max_steps",
		"max_over_time(vector(1)[1000m:1m])": "600 points",
	})
	r.mentions("steps", r.over(daysAgo(1), ten, time.Second, "1"), "422 the range has 86400 steps of 1s")
	r.mentions("points", r.over(minutesAgo(300), ten, time.Minute, "1"), "422 the result has more than 200 points")
	r.mentions("series", r.post("series", "match[]=x"), "422 ", "query.max_rows")
	r.mentions("values", r.post("label/app/values"), "422 ", "query.max_rows")
	r.equal("values with a limit", string(r.post("label/app/values", "match[]=x", "limit=2").Data), `["97","98"]`)
}

func TestAHopelessTopIsGivenUpEarly(t *testing.T) {
	t.Parallel()
	r := newRig(t, "query: {max_rows: 11000, max_steps: 1000000}")
	events := make([]wire.Event, 11_001)
	for i := range events {
		events[i] = counter("x", minutesAgo(1), 1, fmt.Sprint("app=", i))
	}
	r.commit(events...)
	r.mentions("no machine asks so many questions in 30s", r.over(ten, ten.Add(300*time.Second), time.Millisecond, "topk(1, increase(x[1h]))"),
		"422 finding the top of x at each of 300001 steps", "@ end()")
}

func TestARangeThatIsNoMultipleOfTheStep(t *testing.T) {
	t.Parallel()
	r := newRig(t, "query: {max_steps: 1500}")
	r.commit(counter("x", minutesAgo(31), 1860))
	r.equal("a new server", r.over(daysAgo(30), ten, 30*time.Minute, "rate(x[31m])"), "{} 1 1")
	r.commit(counter("x", daysAgo(2), 1800))
	r.mentions("too many windows", r.over(daysAgo(30), ten, 30*time.Minute, "rate(x[31m])"), "422 ", "in steps of 1m", "use $__interval")
	r.equal("as advised", r.over(daysAgo(30), ten, 30*time.Minute, "increase(x[30m])"), "{} 1800 1860")
}

func TestAQueryPastItsTimeIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, "query: {timeout: 10ms}")
	r.commit(counter("x", minutesAgo(1), 1))
	r.opts.MetricsFeed = func() ask.Feed {
		time.Sleep(20 * time.Millisecond)
		return r.metrics
	}
	r.mount()
	r.mentions("the setting", r.at(ten, "x"), "422 the query takes more than 10ms (query.timeout)")
	r.mentions("a longer parameter", r.post("query", "query=x", "timeout=1h"), "422 the query takes more than 10ms")
	r.mentions("a shorter one", r.post("query", "query=x", "timeout=5ms"), "422 the query takes more than 5ms")
}

// BenchmarkAMillionSeries asks about an hour in which 10,000 apps read 100 paths each.
func BenchmarkAMillionSeries(b *testing.B) {
	r := newRig(b, "")
	for minute := range 50 {
		events := make([]wire.Event, 20_000)
		for i := range events {
			events[i] = counter("fs.bytes", minutesAgo(50-minute), int64(i*minute),
				fmt.Sprint("app=", minute*200+i/100), fmt.Sprint("path=hdfs://nn/t/", i), fmt.Sprint("op=", i%2))
		}
		r.commit(events...)
	}
	for _, c := range []struct {
		name, query string
		chart       bool
	}{
		{"top apps", "topk(10, sum by (app) (increase(fs_bytes[1h])))", false},
		{"all apps", "sum by (app) (increase(fs_bytes[1h]))", false},
		{"chart by op", "sum by (op) (rate(fs_bytes[4m]))", true},
		{"chart of top apps", "sum by (app) (rate(fs_bytes[1m])) and topk(10, sum by (app) (increase(fs_bytes[1h] @ end())))", true},
		{"chart of each step's top paths", "topk(10, sum by (path) (rate(fs_bytes[1m])))", true},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				var res response
				if c.chart {
					res = r.over(minutesAgo(60), ten, time.Minute, c.query)
				} else {
					res = r.at(ten, c.query)
				}
				if len(res.Data) < 400 {
					b.Fatal(res)
				}
			}
		})
	}
}
