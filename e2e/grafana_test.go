package e2e

import (
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestGrafanaDashboardsShowWhatWasSent(t *testing.T) {
	config := filepath.Join(t.TempDir(), "hicam.yaml")
	if err := os.WriteFile(config, []byte(grafanaConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	s, end := startServer(t, "--config", config, "--flush-interval", "200ms"), time.Now().UTC().Truncate(time.Minute)
	g, start := sendGrafanaTraffic(t, s, end), end.Add(-2*time.Hour)
	size := grafanaSum(func(r grafanaReport) float64 { return r.bytes })
	bytes := func(by string, where ...string) grafanaAnswer { return g.by(by, size, where...) }
	top := func(by string, where ...string) grafanaAnswer { return bytes(by, where...).top(20, start, end) }
	open := func(t *testing.T, name, variables string) *grafanaBoard {
		b := openGrafanaBoard(t, name, s.URL, end, end.Sub(start), time.Minute)
		if got := fmt.Sprint(b.loadVariables()); got != variables {
			t.Fatalf("the variables offer\n%s, want\n%s", got, variables)
		}
		g.chosen = nil
		return b
	}

	t.Run("incidents", func(t *testing.T) {
		b := open(t, "incidents", "map[cross:[false true unknown] dst:[dca gcp unknown] op:[read write] src:[dca gcp unknown]]")
		want := map[string]grafanaAnswer{
			"Throughput, last 5 minutes": bytes("").perSecond().last(5 * time.Minute),
			"Bytes":                      bytes(""),
			"Apps, last 5 minutes":       g.by("", grafanaDistinct("app")).last(5 * time.Minute),
			"Throughput by link":         bytes("src_zone,dst_zone").perSecond(),
			"Throughput of the top apps": bytes("app").top(10, start, end).perSecond(),
			"Top apps":                   top("app,user"), "Top datasets": top("dataset"), "Top paths": top("path"),
			"Top users": top("user"), "Top hosts": top("host"),
		}
		b.check(want)
		b.values["src"], b.values["op"], g.chosen = "gcp", "(read|write)", []string{"src_zone=gcp"}
		b.check(want)
	})
	t.Run("egress", func(t *testing.T) {
		const cross = "cross_zone=true"
		b := open(t, "egress", "map[dst:[dca gcp unknown] owner:[ads maps] src:[dca gcp unknown]]")
		want := map[string]grafanaAnswer{
			"Bytes across zones":             bytes("", cross),
			"Share of all bytes":             bytes("", cross).over(bytes("")),
			"Bytes with an unknown zone":     bytes("", "cross_zone=unknown"),
			"Bytes by link":                  bytes("src_zone,dst_zone", cross),
			"Throughput of the top datasets": bytes("dataset", cross).top(10, start, end).perSecond(),
			"Links":                          bytes("src_zone,dst_zone", cross),
			"Top owners":                     bytes("owner", cross), "Top users": bytes("user", cross), "Top apps": top("app,user", cross),
			"Datasets read from another zone": top("dataset,src_zone,dst_zone", cross, "op=read"),
		}
		b.check(want)
		b.values["owner"], g.chosen = "maps", []string{"owner=maps"}
		b.check(want)
	})
	t.Run("app", func(t *testing.T) {
		g.chosen = nil
		totals := bytes("app")(start, end)
		apps := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return int(totals[b] - totals[a]) })
		b := open(t, "app", strings.NewReplacer(`{app="`, "", `"}`, "").Replace(fmt.Sprint("map[app:", apps, "]")))
		g.chosen = []string{"app=" + b.values["app"]}
		latency := func(q float64) grafanaAnswer {
			return g.by("call", func(r []grafanaReport) float64 {
				return map[string]float64{"open": 1, "list": 5}[r[0].tags["call"]] + q
			})
		}
		b.check(map[string]grafanaAnswer{
			"Read": bytes("", "op=read"), "Written": bytes("", "op=write"), "Across zones": bytes("", "cross_zone=true"),
			"Peak throughput": g.by("", func(reports []grafanaReport) (peak float64) {
				for _, r := range reports {
					peak = max(peak, bytes("")(r.window, r.window.Add(time.Minute))["{}"]/60)
				}
				return peak
			}),
			"Throughput by operation": bytes("op").perSecond(),
			"Throughput by link":      bytes("src_zone,dst_zone").perSecond(),
			"Latency by call":         latency(0.5), "Latency by call B": latency(0.99),
			"Calls":        g.by("call", grafanaSum(func(r grafanaReport) float64 { return r.calls })).perSecond(),
			"Errors":       g.by("call", grafanaSum(func(r grafanaReport) float64 { return r.errors })).perSecond(),
			"Top datasets": top("dataset,op"), "Top paths": top("path,op"), "Top hosts": top("host"),
		})
	})
	t.Run("active-users", func(t *testing.T) {
		b := open(t, "active-users", "map[set:[active_users] tag:[region]]")
		// Just after midnight, today would be empty.
		b.from, b.to = end.Add(-72*time.Hour), slices.MaxFunc(g.reports, func(a, b grafanaReport) int { return a.window.Compare(b.window) }).window
		users, byRegion := g.by("", grafanaDistinct("member")), g.by("region", grafanaDistinct("member"))
		day, month := time.Time.YearDay, func(t time.Time) int { return int(t.Month()) }
		week := func(t time.Time) int { _, n := t.ISOWeek(); return n }
		b.check(map[string]grafanaAnswer{
			"Online now": users.last(5 * time.Minute), "Online, minute by minute": users.last(5 * time.Minute),
			"Today": users.period(day), "This week": users.period(week), "This month": users.period(month),
			"This quarter":               users.period(func(t time.Time) int { return (month(t) - 1) / 3 }),
			"Today's share of the month": users.period(day).over(users.period(month)),
			"By day":                     users.period(day), "By week and month": users.period(week), "By week and month B": users.period(month),
			"By day and $tag": byRegion.period(day), "This month by $tag": byRegion.period(month),
		})
	})
	t.Run("probes", func(t *testing.T) {
		api := promClient(t, s.URL)
		sum, _, _, err1 := api.Query(t.Context(), "1+1", time.Unix(4, 0))
		build, err2 := api.Buildinfo(t.Context())
		metadata, err3 := api.Metadata(t.Context(), "", "")
		_, err4 := api.QueryExemplars(t.Context(), "test", start, end)
		_, _, _, refusal := api.Query(t.Context(), "deriv(fs_bytes[5m])", end)
		got := fmt.Sprintln(sum, build.Version, metadata["fs_bytes"][0].Type, err1, err2, err3, err4, refusal)
		if want := "scalar: 2 @[4] 2.55.0 counter <nil> <nil> <nil> <nil> bad_data: HiCam does not support the function deriv\n"; got != want {
			t.Errorf("got %swant %s", got, want)
		}
	})
	t.Run("promtool", func(t *testing.T) {
		g.chosen = nil
		at, total := end.Format(time.RFC3339), fmt.Sprintf("%.0f @[%d]", bytes("")(start, end)["{}"], end.Unix())
		for want, args := range map[string][]string{
			"{} => " + total: {"instant", "--time", at, s.URL, "sum(increase(fs_bytes[2h]))"},
			"\n" + total:     {"range", "--start", start.Format(time.RFC3339), "--end", at, "--step", "2h", s.URL, "sum(fs_bytes)"},
			"read\nwrite\n":  {"labels", s.URL, "op"},
			`{__name__="active_users:week", region="eu"}`: {"series", "--match", "active_users:week", s.URL},
		} {
			if out, err := exec.Command("promtool", append([]string{"query"}, args...)...).CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
				t.Errorf("promtool query %s: %v\n%s\nwant %s", args[0], err, out, want)
			}
		}
	})
}

// check compares every point of every panel, and wants each to show something.
func (b *grafanaBoard) check(answers map[string]grafanaAnswer) {
	unused := maps.Clone(answers)
	b.eachQuery(func(name, query string, points []grafanaPoint) {
		if delete(unused, name); answers[name] == nil {
			b.t.Fatalf("the test has no answer for the panel %q", name)
		}
		if !slices.ContainsFunc(points, func(p grafanaPoint) bool { return len(p.values) > 0 }) {
			b.t.Errorf("%s is empty: %s", name, query)
		}
		for _, p := range points {
			if want := answers[name](p.after, p.upTo); !maps.EqualFunc(p.values, want, nearlyEqual) {
				b.t.Errorf("%s at %v: %s\n got %v\nwant %v", name, p.upTo, query, p.values, want)
				break
			}
		}
	})
	for name := range unused {
		b.t.Errorf("there is no panel %q", name)
	}
}

// nearlyEqual allows for the order of divisions. A sum below 10^14 must be exact.
func nearlyEqual(a, b float64) bool {
	return a == b || math.Abs(a-b) <= 1e-14*math.Abs(b) || math.IsNaN(a) && math.IsNaN(b)
}
