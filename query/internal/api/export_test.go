package api

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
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
