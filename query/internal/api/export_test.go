package api

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
)

func TestAnExportHasTheMembersOfANaiveModel(t *testing.T) {
	r := newRig(t, "")
	model, tomorrow := r.visit(), daysAgo(-1)
	crowd := make([]string, 5000) // too many to be loaded, so they are streamed
	for i := range crowd {
		crowd[i] = fmt.Sprint("crowd", i)
		model = append(model, visit{daysAgo(2), crowd[i], "eu"})
	}
	r.commit(members("users", daysAgo(2), crowd, "region=eu"))

	for params, want := range map[string]map[string]bool{
		"":                                      model.users(today, tomorrow, ""),
		"from=-10m":                             model.users(now.Add(-10*time.Minute).Truncate(time.Minute), tomorrow, ""),
		"period=week&where=region=eu":           model.users(daysAgo(4), tomorrow, "eu"),
		"from=-30d&where_not=region=eu":         model.users(daysAgo(30), tomorrow, "us"),
		"where=region=moon":                     nil,
		"period=day&from=2026-01-01&ids=hash64": nil,
	} {
		res, body := r.get("/v1/distinct/export?name=users&" + params)
		got, err := bitmapagg.Read(bytes.NewReader(body))
		if err != nil {
			t.Fatalf("%s: %s: %v", params, res.Status, err)
		}
		r.equal(params, got.Count(), len(want))
		expected := bitmapagg.New(bitmapagg.Hash64)
		must(0, expected.AddAll(slices.Collect(maps.Keys(want))))
		must(0, got.Subtract(expected))
		r.equal("strangers in "+params, got.Count(), 0)
	}
	res, _ := r.get("/v1/distinct/export?name=users&period=day&from=2026-01-01")
	r.equal("days without data", res.Header.Get("Hicam-Days-Without-Data"), "2026-01-01")
}

// failingResponse sends half of its first write, and fails.
type failingResponse struct{ http.ResponseWriter }

func (w failingResponse) Write(b []byte) (int, error) {
	n := must(w.ResponseWriter.Write(b[:len(b)/2]))
	must(0, http.NewResponseController(w.ResponseWriter).Flush())
	return n, io.ErrShortWrite
}

func TestAnExportThatFailsMidwayDoesNotLookWhole(t *testing.T) {
	r := newRig(t, "")
	r.visit()
	opts := &Options{Store: r.store, Sets: r.sets, Config: r.config.Load, SetsFeed: func() ask.Feed { return *r.feed.Load() }, Now: func() time.Time { return now }}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { exportSet(opts, failingResponse{w}, req) }))
	defer server.Close()

	res := must(http.Get(server.URL + "?name=users"))
	defer func() { _ = res.Body.Close() }()
	_, err := io.ReadAll(res.Body)
	r.equal("status", res.StatusCode, http.StatusOK)
	r.equal("reading the answer", err, io.ErrUnexpectedEOF)

	// A proxy that speaks HTTP/1.0 hides the break, and then the partial itself must show it.
	_, whole := r.get("/v1/distinct/export?name=users")
	for size := range len(whole) {
		if _, err := bitmapagg.Read(bytes.NewReader(whole[:size])); err == nil {
			t.Fatalf("%d of %d bytes pass for a partial", size, len(whole))
		}
	}
}

func TestABadExportIsRefusedWithItsCause(t *testing.T) {
	r := newRig(t, "")
	r.oneOfEach("a")
	for params, want := range map[string][]string{
		"":                       {"400", "name is missing"},
		"name=users&by=app":      {"400", "unknown parameter"},
		"name=users&where=ap=a":  {"404", `\"ap\"`},
		"name=users&ids=integer": {"404", "no integer ids"},
		"name=fs.bytes":          {"404", "/v1/sum"},
	} {
		res, body := r.get("/v1/distinct/export?" + params)
		r.mentions(params, res.Status+string(body), want...)
	}
}

func TestTheExportTakesTheParametersOfTheSpecification(t *testing.T) {
	var documented []string
	for _, p := range must(loadSpecification()).Paths.Find("/v1/distinct/export").Get.Parameters {
		documented = append(documented, p.Value.Name)
	}
	if slices.Sort(documented); !slices.Equal(documented, slices.Sorted(slices.Values(exportParameters))) {
		t.Errorf("it takes %v, and is documented with %v", exportParameters, documented)
	}
}
