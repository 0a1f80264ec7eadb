package prom

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func TestASubqueryTakesIdleStepsForZeros(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	// Of the four steps before ten, x has 10, 0, 2 and 0 a second, and y has 0, 0, 6 and 4.
	r.commit(counter("x", minutesAgo(18), 3000, "app=a"), counter("x", minutesAgo(8), 600, "app=b"),
		counter("y", minutesAgo(8), 1800, "app=b"), counter("y", minutesAgo(3), 1200, "app=b"),
		histogram("h", minutesAgo(8), []wire.Bucket{{LE: 2, Count: 8}}), gauge("g", minutesAgo(8), []float64{8}))
	const x, y = "sum(rate(x[5m]))", "sum(rate(y[5m]))"
	for inner, want := range map[string]string{
		x:                         "{} 3",
		"rate(x[5m])":             `{app="a"} 2.5; {app="b"} 0.5`,
		"sum(x)":                  "{} 900",
		"max(rate(x[5m]))":        "{} 3",
		"count(rate(x[5m]))":      "{} 0.5",
		"group(rate(x[5m]))":      "{} 1",
		"8 * " + x:                "{} 24",
		x + " + 1":                "{} 4",
		"10 - " + x:               "{} 7",
		x + " > 0":                "{} 6",
		x + " < 5":                "{} 0.6666666666666666",
		x + " > bool 0":           "{} 0.5",
		x + " == bool 0":          "{} 0.5",
		"clamp_min(" + x + ", 4)": "{} 5.5",
		"abs(-" + x + ")":         "{} 3",
		x + " + " + y:             "{} 5.5",
		y + " > " + x:             "{} 5",
		y + " / " + x:             "{} 1.5",
		x + " or vector(4)":       "{} 5",
		x + " or " + y:            "{} 4",
		x + " and " + y:           "{} 1",
		x + " unless " + y:        "{} 5",

		"rate(x[5m]) or vector(1)":                   `{app="a"} 2.5; {app="b"} 0.5; {} 1`,
		"rate(x[5m]) / on () group_left " + x:        `{app="a"} 0.5; {app="b"} 0.5`,
		"topk(1, rate(x[5m]))":                       `{app="a"} 10; {app="b"} 2`,
		"vector(scalar(" + x + "))":                  "{} 3",
		"absent(" + x + ")":                          "{} 1",
		"max_over_time(" + x + "[5m:5m])":            "{} 3",
		`label_replace(` + x + `, "a", "b", "", "")`: `{a="b"} 3`,
		"increase(h_count[5m])":                      "{} 2",
		"histogram_quantile(1, rate(h_bucket[5m]))":  "{} 2",
		"avg_over_time(g[5m])":                       "{} 8",
	} {
		r.equal(inner, r.at(ten, "avg_over_time(("+inner+")[20m:5m])"), want)
	}
	r.expect(ten, map[string]string{
		x + "[20m:5m]":                               "{} 10 0 2 0",
		"avg_over_time(" + x + "[2h:5m])":            "{} 0.5",
		"last_over_time(" + x + "[20m:5m])":          "{} 0",
		"avg_over_time(" + x + "[5m:5m])":            "",
		"absent_over_time(" + x + "[5m:5m])":         "{} 1",
		"avg_over_time(" + x + "[10m:5m] offset 5m)": "{} 1",
	})
	r.equal("a chart keeps its holes", r.over(minutesAgo(15), ten, 5*time.Minute, x+" + 1"), "{} 11 3")
}

func TestARangeTakesIdleWindowsForZeros(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(counter("x", minutesAgo(4), 600), counter("x", minutesAgo(2), 300), counter("steady", minutesAgo(2), 60),
		counter("steady", minutesAgo(1), 60), counter("steady", ten, 5), counter("rising", ten, 99))
	r.expect(ten, map[string]string{
		"avg_over_time(x[10m])": "{} 90", "min_over_time(x[10m])": "{} 0", "irate(x[10m])": "{} 0", "irate(x[10m] offset 1m)": "{} 5",
		"count_over_time(x[10m])": "{} 2", "last_over_time(x[10m])": "x 300",
	})
	r.expect(now, map[string]string{
		"avg_over_time(steady[2m])": "{} 60", "min_over_time(steady[2m])": "{} 60", "max_over_time(rising[2m])": "{} 99",
	})
}

func TestAPeriodWithoutMembersIsAZero(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(members("users", daysAgo(2), "a b", "region=eu"), members("users", daysAgo(1), "z", "region=eu"), members("users", minutesAgo(3), "a b c d e f", "region=us"))
	r.expect(ten, map[string]string{
		"avg_over_time(users[3d])":                               `{region="eu"} 1; {region="us"} 2`,
		"min_over_time(users:day[3d])":                           `{region="eu"} 0; {region="us"} 0`,
		"avg_over_time(sum(users:day)[3d:1d])":                   "{} 3",
		"avg_over_time(sum(count_over_time(users[5m]))[30m:5m])": "{} 1",
		// Days on which the set has nothing at all are unknown.
		"avg_over_time(users[30d])":                          `{region="eu"} 1; {region="us"} 2`,
		"avg_over_time(sum(users:day)[30d:1d])":              "{} 3",
		`avg_over_time(sum(users:day{region="us"})[30d:1d])`: "{} 2",
		// Only the twelve steps of the last hour are known.
		"avg_over_time(sum(count_over_time(users[5m]))[3h:5m])": "{} 0.5",
	})
}

// naiveStatistics are the functions over time, of values with their zeros written out.
func naiveStatistics(values []float64) map[string]float64 {
	n, sorted := float64(len(values)), slices.Sorted(slices.Values(values))
	var sum, squares float64
	for _, v := range values {
		sum, squares = sum+v, squares+v*v
	}
	rank := 0.7 * (n - 1)
	below, above := sorted[int(math.Floor(rank))], sorted[int(math.Ceil(rank))]
	return map[string]float64{
		"sum_over_time(": sum, "avg_over_time(": sum / n, "min_over_time(": sorted[0], "max_over_time(": sorted[len(sorted)-1],
		"stdvar_over_time(": squares/n - sum*sum/n/n, "quantile_over_time(0.7, ": below + (above-below)*(rank-math.Floor(rank)),
		"count_over_time(": n, "last_over_time(": values[len(values)-1],
	}
}

func TestFunctionsOverTimeAgreeWithWrittenOutZeros(t *testing.T) {
	t.Parallel()
	r, random := newRig(t, ""), rand.New(rand.NewPCG(3, 3))
	sent := map[int]float64{} // by how many minutes before ten its window ends
	var events []wire.Event
	for range 14 {
		ago, value := 5+random.IntN(40), random.Int64N(1000)-250
		sent[ago] += float64(value)
		events = append(events, counter("x", minutesAgo(ago+1), value))
	}
	r.commit(events...)
	for _, c := range []struct {
		arg        string
		span, step int
	}{{"x[9m]", 9, 1}, {"x[1h]", 60, 1}, {"sum(x)[9m:]", 9, 1}, {"increase(x[4m])[18m:4m]", 18, 4}} {
		for _, fn := range slices.Sorted(maps.Keys(naiveStatistics([]float64{0}))) {
			if c.arg[0] == 'x' && (fn == "count_over_time(" || fn == "last_over_time(") {
				continue // they ask about the stored samples
			}
			query, charted := fn+c.arg+")", map[time.Time]float64{}
			for _, p := range r.over(minutesAgo(49), ten, 7*time.Minute, query).matrix()[0].Values {
				charted[p.Timestamp.Time().UTC()] = float64(p.Value)
			}
			for ago := 0; ago <= 49; ago += 7 {
				var values []float64
				for end := ago + c.span - 1; end >= ago; end-- {
					if end%c.step == 0 {
						values = append(values, 0)
						for i := range c.step {
							values[len(values)-1] += sent[end+i]
						}
					}
				}
				got, ok := charted[minutesAgo(ago)]
				if ok != slices.ContainsFunc(values, func(v float64) bool { return v != 0 }) {
					t.Errorf("%s of %v has a sample: %v", query, values, ok)
				} else if ok {
					want := fmt.Sprintf("%.4f", naiveStatistics(values)[fn])
					r.equal(fmt.Sprint(query, " in a chart, of ", values), fmt.Sprintf("%.4f", got), want)
					r.equal(fmt.Sprint(query, " of ", values), fmt.Sprintf("%.4f", float64(r.at(minutesAgo(ago), query).matrix()[0].Values[0].Value)), want)
				}
			}
		}
	}
}
