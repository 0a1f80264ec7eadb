package api

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func upTo(rng *rand.Rand, d time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(d))) }

func addTo(sums map[string]*big.Int, key string, n *big.Int) {
	if sums[key] == nil {
		sums[key] = new(big.Int)
	}
	sums[key].Add(sums[key], n)
}

func TestSumsEqualANaiveModel(t *testing.T) {
	r, rng := newRig(t, ""), rand.New(rand.NewPCG(4, 1))
	apps := []string{"a", "a.b", "axb", "a|b", "it's; --", "日本\n=", ""}
	var events []wire.Event
	for range 1500 {
		value := pick(rng, rng.Int64N(1000), -7, 1<<53+1, math.MaxInt64)
		events = append(events, counter("n", now.Add(-upTo(rng, 9*time.Hour)), value, "app="+pick(rng, apps...), "op="+pick(rng, "read", "write")))
	}
	r.commit(events...)
	for range 25 {
		by, x, y := pick(rng, "", "app", "op", "app, op"), pick(rng, apps...), pick(rng, apps...)
		filter := pick(rng, 0, 1, 2, 3, 4)
		params := [][]string{nil, {"where=app=" + x}, {"where=app=" + x, "where=app=" + y, "where=op=read"}, {"where_not=app=" + x, "where_not=app=" + y}, {"match=app=a.b"}}[filter]
		step := pick(rng, 0, 5*time.Minute, time.Hour)
		if params = append(params, "by="+by, fmt.Sprintf("from=-%dm", 1+rng.IntN(600))); step > 0 {
			params = append(params, fmt.Sprintf("step=%dm", step/time.Minute))
		}
		a := r.ask("/v1/sum?name=n", params...)
		key := func(tags map[string]string, at time.Time) (key string) {
			for _, tag := range strings.Split(by, ", ") {
				key += fmt.Sprintf("%q", tags[tag])
			}
			if step > 0 {
				key += fmt.Sprint(int(at.Sub(a.From) / step))
			}
			return key
		}
		want, got, total := map[string]*big.Int{}, map[string]*big.Int{}, new(big.Int)
		for _, e := range events {
			app, at := e.Tags["app"], time.UnixMilli(e.WindowStart)
			if !at.Before(a.From) && []bool{true, app == x, (app == x || app == y) && e.Tags["op"] == "read", app != x && app != y, len(app) == 3}[filter] {
				addTo(want, key(e.Tags, at), big.NewInt(e.Value))
				total.Add(total, big.NewInt(e.Value))
			}
		}
		_, records := r.csv("/v1/sum?name=n", params...)
		for i, row := range a.Rows {
			addTo(got, key(row.Tags, row.Time), row.Value)
			r.equal("the value in CSV", records[i+1][slices.Index(records[0], "value")], row.Value)
			if step == 0 && i > 0 && row.Value.Cmp(a.Rows[i-1].Value) > 0 {
				t.Errorf("%q: row %d is out of order", params, i)
			}
		}
		r.equal(fmt.Sprintf("%q", params), []any{got, len(a.Rows), a.Total, a.StepMS}, []any{want, len(want), total, step.Milliseconds()})
	}
	all, top := r.ask("/v1/sum?name=n&by=app&top=99999999999999999999"), r.ask("/v1/sum?name=n&by=app&top=2")
	r.equal("top", []any{top.Rows, top.Total}, []any{all.Rows[:2], all.Total})
}

func TestARateIsOverTheTimeThatHasPassed(t *testing.T) {
	r := newRig(t, "")
	r.commit(counter("n", now.Add(-time.Minute), 600), counter("n", now, 300), counter("n", now.Add(-25*time.Hour), 1))
	steps := r.ask("/v1/sum?name=n&from=-90s&step=1m").Rows
	r.equal("per second", []float64{steps[0].PerSecond, steps[1].PerSecond, r.ask("/v1/sum?name=n&from=-90s").Rows[0].PerSecond}, "[10 10 10]")
	r.equal("the default range", r.ask("/v1/sum?name=n").Total, 900)
	r.equal("a day up to to", r.ask("/v1/sum?name=n&to=-2h").Total, 1)
}

func TestARateIsOverTheRealLengthOfADay(t *testing.T) {
	for _, hours := range []string{"45d", "100d"} {
		t.Run(hours, func(t *testing.T) {
			r := newRig(t, "")
			r.config.Store(must(config.Parse("test", []byte("time_zone: America/New_York\nretention: {hours: "+hours+"}"))))
			first := time.Date(2026, 10, 31, 0, 0, 0, 0, r.config.Load().Location())
			var events []wire.Event
			for hour := range 24 + 25 + 24 {
				events = append(events, counter("n", first.Add(time.Duration(hour)*time.Hour), 36_000))
			}
			r.commit(events...)
			r.rollUp("n", first, first.AddDate(0, 0, 3), map[string]time.Duration{"45d": 24 * time.Hour, "100d": time.Hour}[hours])
			rates := func(params ...string) (rates []float64) {
				for _, row := range r.ask("/v1/sum?name=n&step=1d", params...).Rows {
					rates = append(rates, row.PerSecond)
				}
				return rates
			}
			r.equal("three days", rates("from=2026-10-31", "to=2026-11-03"), "[10 10 10]")
			r.equal("the long day", rates("from=2026-11-01", "to=2026-11-02")[0], 10)
		})
	}
}

func TestAnUnknownNameComesWithItsLikelyCause(t *testing.T) {
	r := newRig(t, "")
	refusal := func(target string) string {
		_, body := r.get(target)
		return string(body)
	}
	r.mentions("an empty server", refusal("/v1/sum?name=fs.bytes"), "nothing is stored yet")
	r.commit(counter("fs.bytes", now, 1, "app=a"))
	r.mentions("no zones", refusal("/v1/sum?name=fs.bytes&where=src_zone=gcp"), "under zones")
	r.mentions("no owners", refusal("/v1/report?by=owner"), "under owners")
	r.feed.Store(&ask.Feed{})
	r.mentions("a feed that is behind", refusal("/v1/sum?name=other"), "not have been read yet")
}

func TestGauges(t *testing.T) {
	r := newRig(t, "")
	gauge := func(at time.Time, app string, low, high, sum float64, count int64) wire.Event {
		e := event(wire.KindGauge, "g", at, "app="+app)
		e.Min, e.Max, e.Sum, e.Count = low, high, sum, count
		return e
	}
	const huge = math.MaxFloat64
	before := now.Add(-time.Minute)
	r.commit(gauge(before, "a", -1, 4, 6, 3), gauge(now, "a", 2, 2, 2, 1), gauge(before, "b", huge, huge, huge, 1), gauge(now, "b", huge, huge, huge, 1))
	rows := r.ask("/v1/gauge?name=g&by=app").Rows
	r.equal("a", []any{*rows[0].Min, *rows[0].Max, *rows[0].Mean, *rows[0].Sum, rows[0].Count}, "[-1 4 2 8 4]")
	r.equal("past a float", []any{*rows[1].Max, rows[1].Mean, rows[1].Sum}, []any{huge, nil, nil})
	_, records := r.csv("/v1/gauge?name=g&where=app=a&step=1m&from=-90s")
	r.equal("CSV", records, "[[time min max mean sum count] [2026-12-25T09:59:00+05:30 -1 4 2 6 3] [2026-12-25T10:00:00+05:30 2 2 2 2 1]]")
}

func TestQuantilesAreNearThoseOfTheObservations(t *testing.T) {
	r, rng := newRig(t, ""), rand.New(rand.NewPCG(4, 2))
	var observed []float64
	var events []wire.Event
	for i := range 3000 {
		x := math.Exp(rng.NormFloat64() - 4)
		// Two kinds of sender, whose buckets overlap.
		perDoubling := float64(pick(rng, 16, 11))
		n := math.Ceil(math.Log2(x) * perDoubling)
		e := event(wire.KindHistogram, "h", now.Add(-time.Duration(i)*time.Second), "call=open")
		e.Buckets = []wire.Bucket{{GT: new(math.Exp2((n - 1) / perDoubling)), LE: math.Exp2(n / perDoubling), Count: 1}}
		observed, events = append(observed, x), append(events, e)
	}
	slow := event(wire.KindHistogram, "h", now, "call=list")
	slow.Buckets = []wire.Bucket{{LE: 1, Count: 2}, {LE: math.Inf(1), Count: 2}}
	r.commit(append(events, slow)...)
	slices.Sort(observed)
	rows := r.ask("/v1/quantiles?name=h&by=call").Rows
	for name, q := range map[string]float64{"0.5": 0.5, "0.9": 0.9, "0.99": 0.99} {
		if got, want := *rows[0].Quantiles[name], observed[int(q*3000)-1]; math.Abs(got/want-1) > 0.065 {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	r.equal("counts and bounds", []any{rows[0].Count, rows[0].AtLeast, rows[1].AtLeast}, "[3000 [] [0.9 0.99]]")
	_, records := r.csv("/v1/quantiles?name=h&where=call=list&q=0.25,1")
	r.equal("CSV", records, "[[count 0.25 1 at_least] [4 0.5 1 1]]")
}

func TestQuantilesAtTheEdges(t *testing.T) {
	inf := math.Inf(1)
	for want, buckets := range map[string][]wire.Bucket{
		"0 2 4":            {{LE: 4, Count: 2}},
		"2 3 4":            {{LE: 2}, {LE: 4, Count: 2}, {LE: inf}},
		"1 2 9":            {{GT: new(1.0), LE: 2, Count: 1}, {GT: new(8.0), LE: 9, Count: 1}},
		"-3 -3 1":          {{GT: new(-inf), LE: -3, Count: 1}, {LE: 1, Count: 1}},
		"0 3 4":            {{GT: new(0.0), LE: 4, Count: 4}, {GT: new(3.0), LE: 4, Count: 2}},
		"≥5 ≥5 ≥5":         {{LE: 5}, {LE: inf, Count: 3}},
		"0 ≥1 ≥4":          {{GT: new(0.0), LE: 4, Count: 4}, {GT: new(1.0), LE: inf, Count: 2}},
		"NaN NaN NaN":      {{LE: inf, Count: 3}},
		"-1e+308 0 1e+308": {{GT: new(-1e308), LE: 1e308, Count: 2}},
	} {
		var got []string
		for _, q := range []float64{0, 0.5, 1} {
			x, atLeast := newDistribution(buckets).quantile(q)
			got = append(got, map[bool]string{true: "≥"}[atLeast]+fmt.Sprint(x))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
