package api

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/console"
	"github.com/hicam/hicam/internal/remote"
	"github.com/hicam/hicam/wire"
)

// foldedOf lists an answer's folded amounts as tag=amount, and checks that each is in a warning.
func (r *rig) foldedOf(c answer.Completeness) string {
	r.Helper()
	var amounts []string
	for _, f := range c.Folded {
		amounts = append(amounts, fmt.Sprint(f.Tag, "=", f.Amount))
		r.mentions("the warnings", c.Warnings, fmt.Sprintf("%q was folded into (other) for %s ", f.Tag, f.Amount))
	}
	return strings.Join(amounts, " ")
}

func TestASumSaysHowMuchFoldedDataItTouches(t *testing.T) {
	r := newRig(t, "")
	read := func(value int64, tags ...string) wire.Event { return moved(now, value, "read", "dc", "dc", tags...) }
	r.commit(
		read(1000, "app=a", "dataset=gs://b/t", "path=gs://b/t/d=1", "region=eu"),
		read(1, "app=a", "dataset=gs://b/t", "path=(other)", "region=eu"),
		read(2, "app=b", "dataset=gs://b/u", "path=(other)", "region=us"),
		read(4, "app=c", "dataset=hdfs://nn/(other)", "path=hdfs://nn/(other)", "region=us"), // by a client
		read(8, "app=d", "dataset=(other)", "path=(other)"),                                  // and it lost its region
		read(16, "app=e", "dataset=gs://b/t", "path=gs://b/t/d=1", "region=(other)"),
		moved(daysAgo(3), 32, "read", "dc", "dc", "app=a", "dataset=gs://b/t", "path=gs://b/t/d=1", "region=eu"),
		counter("n", now, 64, "path=/a"),
	)
	for params, want := range map[string]string{
		"":                                        "",
		"by=app,op":                               "",
		"by=path":                                 "path=15",
		"by=path&top=1&step=1m":                   "path=15",
		"by=path&where=app=b":                     "path=2",
		"by=path&where=app=e":                     "",
		"by=path&from=-5d&to=-1d":                 "",
		"by=dataset,path":                         "dataset=12 path=15",
		"where=dataset=gs://b/t":                  "dataset=8",
		"where=dataset=gs://b/t&where=app=a":      "",
		"where=dataset=gs://b/t&by=path":          "dataset=8 path=9",
		"where=path=gs://b/t/d=1":                 "path=11",
		"where=path=hdfs://nn/x":                  "path=15",
		"where=path=hdfs://nn":                    "path=15",
		"where=path=hdfs://nn2/x":                 "path=11",
		"where=path=gs://b/x&where=path=gs://b/y": "path=11",
		"where_not=path=gs://b/t/d=1":             "path=11",
		"match=path=hd.*":                         "path=15",
		"match=path=gs:.*":                        "path=11",
		"match=path=.*":                           "",
		"match=path=.%2B":                         "",
		"where=path=":                             "",
		"where=path=(other)":                      "",
		"where=region=eu":                         "region=24",
		"where=region=eu&where=app=d":             "region=8",
		"where=region=eu&where=app=a":             "",
	} {
		r.equal(params, r.foldedOf(r.ask("/v1/sum?name=fs.bytes&"+params).Completeness), want)
	}
	r.equal("another metric", r.foldedOf(r.ask("/v1/sum?name=n&by=path").Completeness), "")
	header, _ := r.csv("/v1/sum?name=fs.bytes&by=dataset,path")
	r.equal("CSV", header.Values("Hicam-Folded"), "[dataset=12 path=15]")

	for target, want := range map[string]string{
		"/v1/report?by=app": "", "/v1/report?by=dataset": "dataset=12", "/v1/report?by=app&where=region=eu": "region=24",
		"/v1/datasets?view=hot": "dataset=12", "/v1/datasets?view=remote&by=partition": "path=15", "/v1/datasets?view=cold&from=-1d": "dataset=12",
	} {
		r.equal(target, r.foldedOf(decode[answer.Completeness](r, target)), want)
	}

	var out, notes strings.Builder
	server := remote.Server{URL: r.url}
	must(0, console.Top{Server: server, By: []string{"path"}, Last: "30s", Rows: 1}.Print(t.Context(), &out))
	r.mentions("hicam top", out.String(), `"path" was folded into (other) for 15 of fs.bytes`)
	must(0, console.Report(t.Context(), server, url.Values{"by": {"dataset"}}, true, &out, &notes))
	r.mentions("hicam report", notes.String(), `"dataset" was folded into (other) for 12 of fs.bytes`)
}

func TestAClientsFoldedPathsAreNoDataset(t *testing.T) {
	r := newRig(t, linkPrices)
	r.commit(used("hdfs://nn/(other)", 30, 5, "read", "cloud", "dc"), used("hdfs://nn/t", 30, 5, "read", "cloud", "dc"))
	_, names := r.view("view=cold")
	r.equal("cold", names, "[hdfs://nn/t]")
	v, _ := r.view("view=remote&from=-40d&where=dataset=hdfs://nn/(other)")
	r.equal("a move", v.Rows[0].Move, nil)
}

func TestReadingsAndObservationsThatWereFolded(t *testing.T) {
	r := newRig(t, "")
	g, h := event(wire.KindGauge, "g", now, "shard=(other)"), event(wire.KindHistogram, "h", now, "shard=(other)")
	g.Count, g.Sum, g.Max, h.Buckets = 3, 9, 5, []wire.Bucket{{LE: 1, Count: 7}}
	r.commit(g, h)
	r.mentions("a gauge", r.ask("/v1/gauge?name=g&where=shard=1").Warnings, "for 3 readings of g")
	r.mentions("a histogram", r.ask("/v1/quantiles?name=h&by=shard").Warnings, "for 7 observations of h")
}

func TestACountSaysHowManyFoldedMembersItTouches(t *testing.T) {
	r := newRig(t, "")
	r.commit(
		members("u", now, strings.Fields("a b"), "region=eu", "shard=1"),
		members("u", now, strings.Fields("c d e"), "region=eu", "shard=(other)"),
		members("u", now, strings.Fields("e f"), "region=us", "shard=(other)"),
		members("u", daysAgo(2), strings.Fields("f g"), "dataset=(other)", "path=(other)"),
	)
	for target, want := range map[string]string{
		"?name=u":                                 "",
		"?name=u&where=region=eu":                 "",
		"?name=u&by=shard":                        "shard=4",
		"?name=u&by=shard&from=-5m":               "shard=4",
		"?name=u&where=shard=1&where=region=eu":   "shard=3",
		"?name=u&where=region=eu&period=week":     "region=2",
		"?name=u&where=region=eu&each=week":       "region=2",
		"/contains?name=u&member=c&where=shard=1": "shard=4",
	} {
		r.equal(target, r.foldedOf(r.ask("/v1/distinct"+target).Completeness), want)
	}
	overlap := r.ask("/v1/distinct/overlap?name=u&where=region=eu&second_where=shard=1")
	r.equal("cohorts", []string{r.foldedOf(overlap.First.Completeness), r.foldedOf(overlap.Second.Completeness)}, "[ shard=4]")
	res, _ := r.get("/v1/distinct/export?name=u&where=shard=1")
	r.equal("an export", res.Header.Get("Hicam-Folded"), "shard=4")
}
