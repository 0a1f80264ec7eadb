package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

func TestRoutesTakeTheParametersOfTheSpecification(t *testing.T) {
	doc := must(loadSpecification())
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	for path, rt := range routes {
		var documented []string
		for _, p := range doc.Paths.Find(path).Get.Parameters {
			documented = append(documented, p.Value.Name)
		}
		taken := slices.Concat(rt.parameters, []string{"format"})
		if slices.Sort(taken); !slices.Equal(taken, slices.Sorted(slices.Values(documented))) {
			t.Errorf("%s takes %v, and is documented with %v", path, taken, documented)
		}
	}
}

// oneOfEach commits a metric of each kind, and returns a question for each route that has a range.
func (r *rig) oneOfEach(app string) []string {
	gauge, histogram := event(wire.KindGauge, "open", now, "app="+app), event(wire.KindHistogram, "latency", now, "app="+app)
	gauge.Count, histogram.Buckets = 1, []wire.Bucket{{LE: 1, Count: 1}}
	r.commit(moved(now, 5, "read", app, "b", "app="+app, "dataset="+app), counter("fs.bytes_by_host", now, 5, "host=h"), gauge, histogram)
	r.commit(members("users", now, []string{"ann"}, "app="+app))
	return []string{
		"/v1/sum?name=fs.bytes&by=app", "/v1/gauge?name=open&by=app", "/v1/quantiles?name=latency&by=app", "/v1/datasets?view=remote",
		"/v1/report?by=app", "/v1/distinct?name=users&by=app", "/v1/distinct/contains?name=users&member=ann", "/v1/distinct/overlap?name=users",
	}
}

func TestBadQuestionsAreRefusedWithTheirCause(t *testing.T) {
	r := newRig(t, "")
	r.equal("an empty catalogue", decode[map[string][]metric](r, "/v1/metrics"), "map[metrics:[]]")
	for _, target := range []string{"/v1/report", "/v1/datasets", "/v1/datasets?view=cold", "/v1/datasets?view=remote"} {
		res, body := r.get(target)
		r.mentions(target+" without data", res.Status+string(body), "404", "fs.bytes")
	}
	for _, target := range r.oneOfEach("a") {
		res, body := r.get(target + "&form=-1h")
		r.mentions(target, res.Status+string(body), "400", `unknown parameter \"form\"`)
		res, body = r.get(target + "&where=ap=a")
		r.mentions(target, res.Status+string(body), "404", `\"ap\"`)
	}
	const sum = "/v1/sum?name=fs.bytes&"
	for target, want := range map[string][]string{
		"/v1/sum":                   {"400", "name is missing"},
		"/v1/sum?name=nothing":      {"404", "nothing", "/v1/metrics"},
		"/v1/sum?name=FS_bytes":     {"404", `the counter \"fs.bytes\"`},
		"/v1/sum?name=open":         {"404", "/v1/gauge"},
		"/v1/sum?name=users":        {"404", "/v1/distinct"},
		"/v1/distinct?name=latency": {"404", "/v1/quantiles"},

		sum + "name=open":                     {"400", "name is given twice"},
		sum + "by=app,usr":                    {"404", "usr"},
		sum + "by=host":                       {"404", "fs.bytes_by_host"},
		sum + "where=app!=a":                  {"404", "where_not"},
		sum + "where=app":                     {"400", "tag=value"},
		sum + "where=app=a;b":                 {"400", "%3B"},
		sum + "where=app=100%":                {"400", "%25"},
		sum + "where=app=%FF":                 {"400", "UTF-8"},
		sum + "match=app=(":                   {"400", "app"},
		sum + "from=01/02/2026":               {"400", "from: "},
		sum + "from=0001-01-01":               {"400", "year"},
		sum + "from=2026-12-25&to=2026-12-25": {"400", "to is exclusive"},
		sum + "from=-1h&to=-2h":               {"400", "before it starts"},
		sum + "step=60":                       {"400", "step: "},
		sum + "step=1m&from=-30d":             {"422", "max_steps"},
		sum + "top=0":                         {"400", "top: "},
		sum + "format=xml":                    {"400", "json, csv"},

		sum + "by=" + strings.Repeat("a", 70_000): {"422", "64 KiB"},

		"/v1/quantiles?name=latency&q=99":                 {"400", "from 0 to 1"},
		"/v1/quantiles?name=latency&q=NaN":                {"400", "from 0 to 1"},
		"/v1/metrics?format=x":                            {"400", "format"},
		"/v1/report":                                      {"404", "user"},
		"/v1/report?month=12":                             {"400", "month: "},
		"/v1/report?month=last&from=-1d":                  {"400", "one or the other"},
		"/v1/datasets?view=warm":                          {"400", "hot, cold, remote"},
		"/v1/distinct?name=users&period=year":             {"400", "quarter"},
		"/v1/distinct?name=users&period=day&to=now":       {"400", "takes the place of to"},
		"/v1/distinct?name=users&ids=guid":                {"400", "ids: "},
		"/v1/distinct?name=users&progress=1&format=csv":   {"400", "progress"},
		"/v1/distinct?name=nobody&progress=true":          {"404", "nobody"},
		"/v1/distinct/contains?name=users":                {"400", "member is missing"},
		"/v1/distinct/overlap?name=users&second_name=bob": {"404", "bob"},
	} {
		res, body := r.get(target)
		r.mentions(target, res.Status+string(body), want...)
	}
	r.mentions("a pattern in where", r.ask(sum+"where=app=~a.*").Warnings, "use match")
}

func TestStatuses(t *testing.T) {
	for err, want := range map[error]int{ask.ErrBusy: 429, errors.New("the disk"): 500} {
		w := httptest.NewRecorder()
		if refuse(w, err); w.Code != want || (w.Header().Get("Retry-After") != "") != (want == http.StatusTooManyRequests) {
			t.Errorf("%v: got %d, %v", err, w.Code, w.Header())
		}
	}
}

func TestEveryAnswerSaysHowCompleteItIs(t *testing.T) {
	r := newRig(t, "")
	targets, asOf := r.oneOfEach("a"), now.Add(-10*time.Minute)
	r.feed.Store(&ask.Feed{AsOf: asOf, Stalled: true, FillingFrom: asOf, Gaps: []ask.Gap{
		{To: daysAgo(9), Detail: "long ago"}, {From: daysAgo(1), To: daysAgo(1).Add(time.Hour), Detail: "expired\r\n"},
	}})
	for _, target := range targets {
		a := decode[struct {
			answer.Completeness
			Second *answer.Completeness
		}](r, target, "from=2026-12-23")
		if a.Second != nil {
			a.Completeness = *a.Second
		}
		r.equal(target, []any{stamp(a.From), stamp(*a.AsOf), *a.AgeSeconds, a.Stalled, a.FillingFrom.Equal(asOf), a.DaysWithoutData, len(a.Gaps), a.To.After(now)},
			"[2026-12-23T00:00:00+05:30 2026-12-25T09:50:30+05:30 600 true true [2026-12-23 2026-12-24] 1 true]")
		r.mentions(target, a.Warnings, "stalled", "10m0s ago", "There is a gap", "expired")

		header, _ := r.csv(target, "from=2026-12-23")
		r.mentions(target, header, "Hicam-From:[2026-12-23T00:00:00+05:30]", "Hicam-Completeness:[incomplete]", "Hicam-Stalled:[true]", "Hicam-Days-Without-Data:[2026-12-23/2026-12-24]", "Hicam-Gaps:[1]", "expired??")
	}
	past := r.ask(targets[0], "from=2026-12-20", "to=2026-12-22")
	r.equal("a range that is over", []any{past.FillingFrom, past.Gaps, past.Total, len(past.Rows)}, "[<nil> [] 0 0]")

	r.feed.Store(&ask.Feed{})
	a := r.ask(targets[0])
	r.equal("before the feed caught up", []any{a.AsOf, a.FillingFrom.Equal(a.From), len(a.Warnings)}, "[<nil> true 1]")

	today := []ask.Gap{{From: now.Add(-time.Minute), To: now, Detail: "no records"}}
	for want, feed := range map[string]ask.Feed{
		"complete []":                                    {Gaps: []ask.Gap{{To: daysAgo(9)}}, Unknown: []ask.Gap{{To: daysAgo(9)}}},
		"unknown [Whether these figures":                 {Unknown: today},
		"incomplete [There is a gap in":                  {Gaps: today, Unknown: today},
		"incomplete [The feed has not":                   {CatchingUp: true},
		"until a reducer catches up: reducer r1 is away": {Stalled: true, Awaited: []string{"reducer r1 is away"}},
	} {
		feed.AsOf = now
		r.feed.Store(&feed)
		a := r.ask(targets[0])
		r.mentions("the verdict", fmt.Sprintf("%s %v", a.Verdict, a.Warnings), want)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	r := newRig(t, "")
	targets := r.oneOfEach("=1+1")
	r.commit(counter("@name", now, -5, "-tag=+x", "value=a;=b"))
	for _, target := range append(targets, "/v1/metrics?") {
		_, rows := r.csv(target)
		if len(rows) < 2 || slices.ContainsFunc(slices.Concat(rows...), func(cell string) bool { return strings.IndexAny(cell, "=+-@") == 0 }) {
			t.Errorf("%s: %q", target, rows)
		}
	}
	_, rows := r.csv("/v1/sum?name=@name&by=-tag,value")
	r.equal("header and row", [][]string{rows[0], rows[1][:3]}, "[['-tag tag:value value per_second] ['+x a;'=b -5]]")
}

func TestTheCatalogue(t *testing.T) {
	r := newRig(t, "")
	r.oneOfEach("a")
	var got []string
	for _, m := range decode[map[string][]metric](r, "/v1/metrics")["metrics"] {
		if got = append(got, m.Name, string(m.Kind)+m.IDs, m.Tags[0]); m.First.After(now) || !m.Last.After(now) {
			t.Errorf("%+v", m)
		}
	}
	r.equal("metrics", got, "[fs.bytes counter app fs.bytes_by_host counter host latency histogram app open gauge app users sethash64 app]")
	_, body := r.get("/v1/openapi.yaml")
	r.equal("the specification", string(body) == string(specification), true)
}
