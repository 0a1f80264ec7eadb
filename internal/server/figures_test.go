package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func postBatch(t *testing.T, server, body string) {
	t.Helper()
	res := must(http.Post(server+wire.BatchesPath, "", strings.NewReader(body)))
	must(0, res.Body.Close())
	if res.StatusCode != http.StatusOK {
		t.Fatal(res.Status)
	}
}

func TestAMedianAboveEmptyBuckets(t *testing.T) {
	t.Parallel()
	server := start(t, "")
	postBatch(t, server, `{"histograms": [{"name": "h", "buckets":
		[{"le": 1, "count": 0}, {"le": 5, "count": 0}, {"le": 8, "count": 0}, {"le": 10, "count": 100}, {"le": "+Inf", "count": 0}]}]}`)
	await(t, server+"/v1/quantiles?name=h&q=0.5", `"0.5":9}`)
	inTwoMinutes := fmt.Sprint(time.Now().Add(2 * time.Minute).Unix())
	await(t, server+"/api/v1/query?time="+inTwoMinutes+"&query="+url.QueryEscape("histogram_quantile(0.5, sum by (le) (increase(h_bucket[10m])))"), `,"9"]`)
}

func TestFiltersOnOtherTagsStayExactPastTheCap(t *testing.T) {
	t.Parallel()
	server := start(t, "max_series_per_app: 100")
	counters, sets := wire.Batch{Tags: map[string]string{"app": "a"}}, wire.Batch{Tags: map[string]string{"app": "b"}}
	for i := range 120 {
		counters.Counters = append(counters.Counters, wire.Counter{Name: "fs.bytes", Tags: map[string]string{"path": fmt.Sprint("/trips/part=", i)}, Value: 1})
		sets.Sets = append(sets.Sets, wire.Set{Name: "users", Tags: map[string]string{"region": "eu", "shard": fmt.Sprint(i)}, Members: []string{fmt.Sprint(i)}})
	}
	postBatch(t, server, string(must(json.Marshal(counters))))
	postBatch(t, server, string(must(json.Marshal(sets))))
	await(t, server+"/v1/sum?name=fs.bytes&where=dataset=/trips", `"value":120`)
	await(t, server+"/v1/distinct?name=users&where=region=eu", `"value":120`)
}

func TestContainsTellsOfAUUIDInTheOtherCase(t *testing.T) {
	t.Parallel()
	const lower, upper = "123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000"
	server := start(t, "")
	postBatch(t, server, `{"sets": [{"name": "users", "members": ["`+upper+`"]}]}`)
	await(t, server+"/v1/distinct/contains?name=users&member="+lower, "The set has this UUID as "+upper)
	if got := get(server + "/v1/distinct/contains?name=users&member=" + upper); strings.Contains(got, "this UUID") {
		t.Error(got)
	}
}
