package e2e

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
)

// startPrometheus starts a real one, with a history in the OpenMetrics format, and returns its URL.
func startPrometheus(t *testing.T, config, history string) string {
	t.Helper()
	addr, dir := unusedAddress(t), t.TempDir()
	for name, text := range map[string]string{"config": config, "history": history + "# EOF\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var log strings.Builder
	backfill := exec.Command("promtool", "tsdb", "create-blocks-from", "openmetrics", "history", "data")
	cmd := exec.Command("prometheus", "--config.file=config", "--storage.tsdb.path=data", "--web.listen-address="+addr)
	backfill.Dir, backfill.Stderr, cmd.Dir, cmd.Stderr = dir, &log, dir, &log
	if err := backfill.Run(); err != nil {
		t.Fatal(err, &log)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("the log of Prometheus:\n%s", &log)
		}
	})
	eventually(t, "Prometheus to be ready", func() bool {
		status, _ := answer(http.Get("http://" + addr + "/-/ready"))
		return status == http.StatusOK
	})
	return "http://" + addr
}

func TestGrafanaHealthDashboardOnARealPrometheus(t *testing.T) {
	s := startServer(t, "--flush-interval", "100ms", "--zookeeper", sharedZooKeeper(t).Addr+"/grafana")
	instance := strings.TrimPrefix(s.URL, "http://")
	url := startPrometheus(t, fmt.Sprintf("scrape_configs: [{job_name: hicam, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}]", instance), "")

	// With one server at work and nothing wrong, these are known, and those in busy are above 0.
	exact := map[string]float64{
		"Servers": 1, "Reducers in ZooKeeper": 1, "Failed reloads": 0, "Gaps in the feeds": 0, "Alerts firing": 0, "Repeats and overflow C": 0,
		"Failures": 0, "Failures B": 0, "Failures C": 0, "Failures D": 0, "Failures E": 0, "Failures F": 0,
	}
	busy := []string{
		"Intake", "Intake B", "Intake C", "Refused batches", "Repeats and overflow", "Memory", "Stores on disk",
		"Time taken, p99", "Time taken, p99 B", "Time taken, p99 C", "Time taken, p99 D",
	}
	var wrong []string
	defer func() { t.Log(strings.Join(wrong, "\n")) }()
	n := 0
	eventually(t, "every panel to show the server at work", func() bool {
		for range 2 {
			eventuallyOK(t, s, `{"id": "b%d", "counters": [{"name": "n", "value": 1}]}`, n)
		}
		n++
		s.Post("not a batch")
		s.Get("/api/v1/query?query=n")
		b := openGrafanaBoard(t, "health", url, time.Now(), 10*time.Second, time.Second)
		if wrong = []string{"no instance"}; !slices.Equal(b.loadVariables()["instance"], []string{instance}) {
			return false
		}
		wrong = slices.Concat(busy, slices.Collect(maps.Keys(exact))) // until they are met
		b.eachQuery(func(name, query string, points []grafanaPoint) {
			wrong = slices.DeleteFunc(wrong, func(w string) bool { return w == name })
			values := slices.Collect(maps.Values(points[len(points)-1].values))
			want, known := exact[name]
			if len(values) == 0 || !(slices.Min(values) >= 0) || known && slices.Max(values) != want || slices.Contains(busy, name) && slices.Max(values) == 0 {
				wrong = append(wrong, fmt.Sprint(name, ": ", query, ": ", values))
			}
		})
		return len(wrong) == 0
	})
}

// Given the same samples, all but rate and increase should mean what they do in Prometheus.
func TestPromQLAgreesWithARealPrometheus(t *testing.T) {
	s, end := startServer(t, "--flush-interval", "200ms"), time.Now().Truncate(time.Minute).Add(-time.Hour)
	random, history := rand.New(rand.NewPCG(5, 5)), map[string]string{}
	for minute := -20; minute < 0; minute++ {
		window := end.Add(time.Duration(minute) * time.Minute)
		record := func(name, labels string, value any) {
			history[name] += fmt.Sprintf("%s{%s} %v %d\n", name, labels, value, window.Unix()+60)
		}
		var gauges, histograms []string
		for i := range 9 {
			app, op, value := string(rune('a'+i/2)), []string{"r", "w"}[i%2], float64(random.IntN(1e6)-2e5)/100
			if random.IntN(3) > 0 && minute+20 > 2*i-8 && minute+20 < 2*i+6 {
				gauges = append(gauges, fmt.Sprintf(`{"name": "x", "value": %v, "tags": {"app": %q, "op": %q}}`, value, app, op))
				record("x", fmt.Sprintf("app=%q,op=%q", app, op), value)
			}
			if i%3 > 0 {
				continue
			}
			low, middle, high := random.IntN(9), random.IntN(4), random.IntN(2)
			gauges = append(gauges, fmt.Sprintf(`{"name": "y", "value": %d, "tags": {"app": %q, "team": "t%d"}}`, middle, app, i%2))
			histograms = append(histograms, fmt.Sprintf(`{"name": "h", "tags": {"app": %q}, "buckets":
				[{"le": 0.5, "count": %d}, {"le": 2, "count": %d}, {"le": "+Inf", "count": %d}]}`, app, low+1, middle, high))
			record("y", fmt.Sprintf(`app=%q,team="t%d"`, app, i%2), middle)
			for le, count := range map[string]int{"0.5": low + 1, "2": low + 1 + middle, "+Inf": low + 1 + middle + high} {
				record("h_bucket", fmt.Sprintf("app=%q,le=%q", app, le), count)
			}
		}
		eventuallyOK(t, s, `{"id": "b%d", "time": %q, "gauges": [%s], "histograms": [%s]}`,
			minute, window.Format(time.RFC3339), strings.Join(gauges, ","), strings.Join(histograms, ","))
	}
	s.AwaitDelivery()
	s.AwaitFeeds()
	ours := &grafanaBoard{t: t, api: promClient(t, s.URL)}
	theirs := &grafanaBoard{t: t, api: promClient(t, startPrometheus(t, "", history["x"]+history["y"]+history["h_bucket"]))}

	// Between the samples, since ranges were closed on the left before Prometheus 3.
	steps := promv1.Range{Start: end.Add(-1230 * time.Second), End: end.Add(7 * time.Minute), Step: time.Minute}
	for query := range strings.Lines(strings.TrimSpace(promQLExamples)) {
		got, want := ours.chart(query, steps), theirs.chart(query, steps)
		if !slices.ContainsFunc(want, func(p grafanaPoint) bool { return len(p.values) > 0 }) {
			t.Errorf("%s has no result to compare", query)
		}
		for i := range want {
			if !maps.EqualFunc(got[i].values, want[i].values, func(a, b float64) bool { return nearlyEqual(a, b) || math.Abs(a-b) < 1e-6 }) {
				t.Errorf("%s at step %d:\n got %v\nwant %v", query, i, got[i].values, want[i].values)
				break
			}
		}
	}
}

// Prometheus has a sample for every window, and HiCam none for those in which a counter was idle.
func TestPromQLTakesIdleWindowsAsPrometheusTakesZeros(t *testing.T) {
	s, end := startServer(t, "--flush-interval", "200ms"), time.Now().Truncate(time.Minute).Add(-time.Hour)
	random, history := rand.New(rand.NewPCG(6, 6)), ""
	for _, series := range [][2]string{{"reads", "a"}, {"reads", "b"}, {"writes", "a"}, {"writes", "b"}} {
		for minute := -40; minute < 0; minute++ {
			window, value := end.Add(time.Duration(minute)*time.Minute), 0
			if minute == -10 || random.IntN(6) == 0 {
				value = 1 + random.IntN(900)
				eventuallyOK(t, s, `{"time": %q, "counters": [{"name": %q, "value": %d, "tags": {"app": %q}}]}`,
					window.Format(time.RFC3339), series[0], value, series[1])
			}
			history += fmt.Sprintf("%s{app=%q} %d %d\n", series[0], series[1], value, window.Unix()+60)
		}
	}
	s.AwaitDelivery()
	s.AwaitFeeds()
	at := end.Add(-30 * time.Second) // between the samples, as above
	ours := &grafanaBoard{t: t, api: promClient(t, s.URL), to: at}
	theirs := &grafanaBoard{t: t, api: promClient(t, startPrometheus(t, "", history)), to: at}

	// The offset keeps the ends of these ranges between the samples too.
	const reads, writes = "sum_over_time(reads[2m] offset 10s)", "sum_over_time(writes[2m] offset 10s)"
	for _, arg := range []string{
		"reads[30m]", reads + "[30m:1m]", "sum(" + reads + ")[30m:2m]", "max(" + reads + ")[30m:1m]", "(" + reads + " + 1)[30m:1m]",
		"(" + reads + " < 400)[30m:1m]", "(" + reads + " > bool 0)[30m:1m]", "(" + reads + " - " + writes + ")[30m:1m]",
		"sum(" + reads + " + " + writes + ")[30m:1m]", "clamp_min(" + reads + ", 50)[30m:1m]", "avg_over_time(sum(" + reads + ")[4m30s:1m])[30m:1m]",
	} {
		for _, function := range []string{"avg_over_time(", "min_over_time(", "max_over_time(", "sum_over_time(", "stddev_over_time(", "quantile_over_time(0.9, "} {
			query := function + arg + ")"
			got, want := ours.instant(query)[0].values, theirs.instant(query)[0].values
			if len(want) == 0 || !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
				t.Errorf("%s:\n got %v\nwant %v", query, got, want)
			}
		}
	}
}

const promQLExamples = `
x
x{app=~"a|c|e", op!="w"} offset 3m
{__name__=~"x|y", app!~"b.*"}
sum by (app) (x)
avg without (app) (x)
count(x) + min(x) * max(x) - group(x)
stddev by (op) (x) + quantile by (op) (0.3, x)
sum by (__name__) ({app="a", __name__=~"x|y"})
topk(2, x)
bottomk by (op) (1, x)
sum by (op) (sum_over_time(x[4m]))
max(max_over_time(x[4m])) - min(min_over_time(x[2m] offset -1m))
avg_over_time(x[3m]) * count_over_time(x[7m])
last_over_time(x[2m])
stddev_over_time(x[6m]) + quantile_over_time(0.8, x[6m]) + present_over_time(x[1m])
max_over_time(sum(last_over_time(x[90s]))[6m:1m])
-y ^ 2 % 3 + 2 ^ -1 * 3
y / y
1000 < x <= 5000
y != bool 2
x{op="r"} > ignoring (op, team) y
x{op="r"} > on (app) y
x{op="r"} >= bool on (app) y
x / on (app) group_left (team) y
y < on (app) group_right (team) x
y - ignoring (op, team) group_right x
x and on (app) y > 1
x unless ignoring (op, team) y
sum by (app) (x) or on (app) y or vector(time())
x and topk(1, x)
round(abs(x), 0.1) + ceil(x) + floor(x) + clamp(x, 0, 900)
sqrt(x) + ln(clamp_min(x, 1))
x * scalar(sum(y))
absent(x{app="e"}) or absent_over_time(x{app="a", op=~"r"}[2m])
label_replace(x, "id", "$1-$1", "app", "([ab])")
histogram_quantile(0.5, sum_over_time(h_bucket[3m]))
histogram_quantile(0.9, sum by (le) (sum_over_time(h_bucket[5m])))
sum(sum_over_time(h_bucket{le="2"}[5m]))
`
