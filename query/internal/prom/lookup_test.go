package prom

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hicam/hicam/wire"
)

func TestLookups(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	for _, path := range []string{"labels", "label/app/values", "label/__name__/values"} {
		r.equal(path+" of an empty store", string(r.post(path).Data), "[]")
	}
	r.commit(counter("fs.bytes", minutesAgo(50), 9, "app=old", "op=read"), counter("fs.bytes", ten, 5, "app=new"),
		histogram("lat", minutesAgo(1), []wire.Bucket{{LE: 0.5, Count: 1}}, "call=open"))
	r.commit(members("u", daysAgo(1), "a", "region=eu"), members("u", ten, "a", "region=us"))
	recent := "start=" + seconds(minutesAgo(5))
	for request, want := range map[string]string{
		"labels":                                         `["__name__","app","call","le","op","region"]`,
		"labels match[]=lat_count match[]=u":             `["__name__","call","region"]`,
		`labels match[]={app="none"}`:                    `[]`,
		"label/__name__/values":                          `["fs_bytes","lat_bucket","lat_count","u","u:day","u:month","u:quarter","u:week"]`,
		`label/__name__/values match[]={call="open"}`:    `["lat_bucket","lat_count"]`,
		"label/__name__/values end=2026-11-01T00:00:00Z": `["u:quarter"]`,
		"label/app/values":                               `["new","old"]`,
		"label/app/values start=-1e18 end=1e18":          `["new","old"]`,
		"label/app/values " + recent:                     `["new"]`,
		`label/app/values match[]=fs_bytes{op="read"}`:   `["old"]`,
		"label/op/values":                                `["read"]`,
		"label/le/values":                                `["+Inf","0.5"]`,
		"label/region/values match[]=u":                  `["eu","us"]`,
		"label/region/values match[]=u " + recent:        `["us"]`,
		`series match[]=fs_bytes match[]={app="new"}`:    `[{"__name__":"fs_bytes","app":"new"},{"__name__":"fs_bytes","app":"old","op":"read"}]`,
		`series match[]=lat_bucket{le="0.5"}`:            `[{"__name__":"lat_bucket","call":"open","le":"0.5"}]`,
		`series match[]=u:week{region!="us"}`:            `[{"__name__":"u:week","region":"eu"}]`,
		"metadata metric=lat":                            `{"lat":[{"type":"histogram","help":"lat, as _bucket and _count.","unit":""}]}`,
		"metadata limit=1":                               `{"fs_bytes":[{"type":"counter","help":"fs.bytes, by window. increase and rate are exact.","unit":""}]}`,
	} {
		fields := strings.Fields(request)
		res := r.post(fields[0], fields[1:]...)
		r.equal(request, string(res.Data)+res.Error, want)
	}
	for _, path := range []string{"label/app/values", "series", "labels"} {
		r.equal(path, r.post(path, "match[]=fs_bytes", "limit=1").Warnings, "[results truncated due to limit]")
	}
	r.mentions("an unknown label", r.post("label/ap/values").Warnings, `"ap"`)
}

func TestGrafanasProbes(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	for target, want := range map[string]string{
		"query?query=1%2B1&time=4":     `{"resultType":"scalar","result":[4,"2"]}`,
		"status/buildinfo":             `{"application":"HiCam","version":"2.55.0"}`,
		"rules":                        `{"groups":[]}`,
		"query_exemplars?query=test":   `[]`,
		"metadata":                     `{}`,
		"query?query=x&time=1.5":       `{"resultType":"vector","result":[]}`,
		"query?query=1e-9&time=-0.001": `{"resultType":"scalar","result":[-0.001,"1e-09"]}`,
		"query_range?query=x&start=2026-12-25T10:00:00+01:00&end=2026-12-25T10:00:00Z&step=1m": `{"resultType":"matrix","result":[]}`,
	} {
		res := r.send(httptest.NewRequest(http.MethodGet, "/api/v1/"+target, nil))
		r.equal(target, []any{res.Code, res.Status, string(res.Data)}, "[200 success "+want+"]")
	}
}

func TestBadParametersAreNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	for request, want := range map[string]string{
		"query query=1 time=today":                     `400 time: "today"`,
		"query query=1 time=1798192800000":             "not milliseconds",
		"query query=1 limit=-2":                       "400 limit:",
		"query query=1 timeout=soon":                   "400 timeout:",
		"query_range query=1 end=2 step=1":             "400 start: it is missing",
		"query_range query=1 start=3 end=2 step=1":     "400 end: it is before start",
		"query_range query=1 start=1 end=2 step=0":     "400 step:",
		"query_range query=x[1m] start=1 end=2 step=1": "400 x[1m] is a range",
		"series":                  "400 match[]: it is missing",
		"series match[]=sum(x)":   "400 match[]: sum(x) is not a selector",
		`labels match[]={a=~"("}`: "400 the query cannot be parsed",
		"targets":                 `404 HiCam does not support "/api/v1/targets"`,
		"query query=" + strings.Repeat("(", 1e5): "400 the query has more than",
		"query query=" + strings.Repeat("x", 2e6): "400 the parameters cannot be read",
	} {
		fields := strings.Fields(request)
		r.mentions(request, r.post(fields[0], fields[1:]...), want)
	}
}
