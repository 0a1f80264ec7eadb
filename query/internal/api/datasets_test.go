package api

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/billing"
	"github.com/hicam/hicam/wire"
)

const linkPrices = `
prices:
  links:
    - {from: cloud, to: dc, price: 0.5}
    - {from: cloud, to: dc, price: 0.08, since: 2026-12-24}
    - {from: dc, to: cloud, price: 0.02}
    - {from: dc, to: free, price: 0}
`

func used(dataset string, days int, gigabytes int64, op, src, dst string) wire.Event {
	name, _, _ := strings.Cut(dataset, "/day=")
	return moved(daysAgo(days).Add(time.Hour), gigabytes*1e9, op, src, dst, "dataset="+name, "path="+dataset)
}

func (r *rig) view(params string) (v billing.View, names []string) {
	r.Helper()
	v = decode[billing.View](r, "/v1/datasets?"+params)
	for _, d := range v.Rows {
		names = append(names, d.Tags["dataset"]+d.Tags["path"])
	}
	return v, names
}

func TestHotAndColdDatasets(t *testing.T) {
	r := newRig(t, linkPrices)
	r.commit(
		used("a(/day=1", 30, 900, "read", "dc", "dc"), used("a(/day=2", 1, 5, "read", "dc", "dc"), used("a(/day=2", 0, 2, "write", "dc", "dc"),
		used("busy", 6, 4, "read", "dc", "dc"), used("busy", 0, 4, "read", "dc", "dc"), used("little", 2, 1, "read", "dc", "dc"),
		used("forgotten", 40, 3, "write", "dc", "dc"), used("forgotten", 20, 2, "read", "dc", "dc"),
		used("log", 25, 1, "write", "dc", "dc"), used("log", 0, 1, "write", "dc", "dc"), used("new", 1, 50, "write", "dc", "dc"),
		moved(now, 1e15, "read", "dc", "dc"), // of no dataset
	)
	for params, want := range map[string]string{
		"": "[busy a( little] false", "top=2": "[busy a(] true", "top=3": "[busy a( little] false", "from=-35d": "[a( busy forgotten little] false",
		"by=partition&where=dataset=a(": "[a(/day=2] false", "where=dataset=new": "[] false",
		"view=cold": "[log forgotten] false", "view=cold&top=1": "[log] true", "view=cold&by=partition": "[a(/day=1 log forgotten] false",
		"view=cold&from=-1y": "[] false", "view=cold&from=-15d&to=-10d": "[a( log forgotten] false", "view=remote": "[] false",
	} {
		v, names := r.view(params)
		r.equal(params, fmt.Sprint(names, v.More), want)
	}
	hot, _ := r.view("")
	r.equal("hot", []any{hot.Rows[1].ReadBytes, hot.Rows[1].WrittenBytes, stamp(*hot.Rows[1].LastWrite)}, "[5000000000 2000000000 2026-12-25T01:01:00+05:30]")
	cold, _ := r.view("view=cold")
	r.equal("cold", []any{cold.Rows[0].LastRead, cold.Rows[0].WrittenBytes, cold.Rows[1].ReadBytes, cold.Warnings}, "[<nil> 2000000000 2000000000 []]")
	r.commit(used("(other)", 0, 1, "read", "dc", "dc"))
	cold, _ = r.view("view=cold")
	r.mentions("with reads that lost their path", cold.Warnings, "may have been read")
}

func TestWhatAMoveOrACopyWouldSave(t *testing.T) {
	r := newRig(t, linkPrices)
	r.commit(
		// It costs 100×0.08. Moved, its other reader and its writer pay 10×0.02 + 5×0.08. A copy takes the writes, 5×0.08.
		used("trips", 3, 100, "read", "cloud", "dc"), used("trips", 0, 10, "read", "cloud", "cloud"), used("trips", 0, 5, "write", "cloud", "cloud"),
		// It costs 200×0.02 + 50×0.08. A move saves it all; a copy leaves the writes, and sends them back for 50×0.02.
		used("ads", 0, 200, "read", "dc", "cloud"), used("ads", 0, 50, "write", "cloud", "dc"),
		// What a move would cost the reader in an unknown zone cannot be told.
		used("maps", 0, 50, "read", "dc", "cloud"), used("maps", 0, 1, "read", "dc", "unknown"),
		used("churn", 0, 10, "read", "dc", "cloud"), used("churn", 0, 99, "write", "dc", "dc"),
		used("gratis", 0, 20, "read", "dc", "free"), used("priceless", 0, 30, "read", "dc", "moon"),
		used("half", 0, 999, "read", "dc", "cloud"), used("half", 0, 999, "read", "dc", "dc"),
	)
	_, records := r.csv("/v1/datasets?view=remote")
	var got []string
	for _, record := range records[1:] {
		got = append(got, strings.Join(append(record[:2], record[9:]...), ","))
	}
	r.equal("remote", strings.Join(got, "\n"), `ads,dc,8.00,USD,0,cloud,8.00,400000000000,cloud,3.00,150000000000
trips,cloud,8.00,USD,0,dc,7.40,92500000000,dc,7.60,95000000000
maps,dc,1.00,USD,1000000000,,,,cloud,1.00,50000000000
priceless,dc,0.00,USD,30000000000,,,,,,
gratis,dc,0.00,USD,0,,,,,,
churn,dc,0.20,USD,0,,,,,,`)
	v, _ := r.view("view=remote&where=dataset=trips")
	r.equal("readers", []any{v.Rows[0].Readers, v.Rows[0].RemoteShare}, []any{"[{dc 100000000000} {cloud 10000000000}]", 100.0 / 110})
}

func TestManyDatasetsWithLongNames(t *testing.T) {
	r := newRig(t, linkPrices)
	var events []wire.Event
	for i := range 1100 {
		events = append(events, used(fmt.Sprintf("%04d%s", i, strings.Repeat("/.", 70)), 0, int64(10+i), "read", "dc", "cloud"))
	}
	// The largest saving, with the fewest bytes: a shortlist by bytes would miss it.
	r.commit(append(events, used("dear", 0, 9, "read", "far", "dc"))...)
	prices := linkPrices + "    - {from: far, to: dc, price: 50}\n"
	r.configure(prices)
	_, names := r.view("top=1000")
	r.equal("hot", []any{len(names), names[0][:4], names[999][:4]}, "[1000 1099 0100]")
	v, names := r.view("view=remote&top=1")
	r.equal("remote", []any{names, v.More, v.Warnings}, "[[dear] true []]")

	r.configure(prices + "query: {max_rows: 1050}")
	v, names = r.view("view=remote&top=1")
	r.mentions("past the limit on rows", []any{names[0][:4], v.Warnings}, "1099", "too many to appraise")
}
