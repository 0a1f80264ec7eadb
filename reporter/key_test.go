package reporter

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

func manyTags(n, size int, extra tags) tags {
	t := tags{}
	for i := range n {
		t[fmt.Sprintf("k%03d", i)] = strings.Repeat("v", size)
	}
	maps.Copy(t, extra)
	return t
}

func TestOddSeriesArriveAndStayApart(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{Tags: tags{"app": "x", "host": "h\xff", "": "v"}})
	long := strings.Repeat("é", wire.MaxTagValueBytes)
	texts := []string{"", "a", "a\xff", "a\xfe", "a\uFFFD", "a\xff\xff", "a\x00", "a,b=c", `"a"` + "\n", foldedTag,
		long, long + "1", long + "2", "x" + long, long[:wire.MaxTagValueBytes], long[:wire.MaxTagValueBytes-1]}
	for _, s := range texts[:4] { // the very text that another is repaired to
		texts = append(texts, r.keys.rewrite(s, wire.MaxTagValueBytes))
	}
	n := 0
	add := func(name string, t tags) {
		r.Add(name, t, 1)
		n++
	}
	for _, s := range texts {
		add(s, nil)
		add("value", tags{"path": s})
		add("key", tags{s: "v"})
		add("many", manyTags(100, 1, tags{"z": s}))
		add("large", manyTags(30, 4000, tags{"z": s}))
	}
	add("joined", tags{"path": "/a,zone=x"})
	add("joined", tags{"path": "/a", "zone": "x"})
	must(t, r.shutdown(t.Context()))

	sums := c.sums()
	if sums["hicam.reporter.repaired"] == "" {
		t.Error("the repairs were not reported")
	}
	if got := len(sums) - 1; got != n {
		t.Errorf("%d series arrived, want %d", got, n)
	}
	for _, s := range []string{"a\uFFFD", "a\x00", "a,b=c", `"a"` + "\n", long[:wire.MaxTagValueBytes]} {
		if sums[seriesName("value", tags{"path": s})] != "1" {
			t.Errorf("the valid value %.20q was changed", s)
		}
	}
}

func TestFoldingKeepsTheBillAndSparesWhatFits(t *testing.T) {
	k, err := newKeyer(tags{"app": "x", "zone": "z"}, &ledger{})
	must(t, err)
	through := func(t tags) tags {
		_, got := parseKey(string(k.appendKey(nil, counterKind, 0, "n", t)))
		return got
	}
	if full := manyTags(wire.MaxTags-2, 1, tags{"zone": "override"}); !maps.Equal(through(full), full) {
		t.Error("a series at the limit was changed")
	}
	got := through(manyTags(200, 1, tags{"user": "etl", "path": "/p"}))
	if len(got) != wire.MaxTags-2 || got["user"] != "etl" || got["path"] != "/p" || got[foldedTag] == "" {
		t.Errorf("folded to %v", got)
	}
}

func TestLargeReportsAreSplit(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{Tags: manyTags(8, 4000, nil)})
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 25_000 {
		r.Add("n", tags{"p": fmt.Sprint(i)}, 1)
	}
	const users = 80_000
	for range users {
		must(t, r.AddMember("users", nil, bitmapagg.UUID, fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64())))
	}
	for i := range 3 * wire.MaxBuckets {
		r.ReportHistogramValueSamples("h", nil, nil, float64(i), float64(i+1), 1)
	}
	must(t, r.shutdown(t.Context()))
	for _, b := range c.batches() {
		if b.size > 1<<20 || len(b.Counters) > maxBatchPoints || len(b.Sets) > 0 && len(b.Counters) > 0 {
			t.Errorf("a batch has %d bytes, %d counters and %d sets", b.size, len(b.Counters), len(b.Sets))
		}
	}
	if n, u, h := len(c.sums()), c.members("users", bitmapagg.UUID).Count(), len(c.histogram("h")); n != 25_000 || u != users || h != 3*wire.MaxBuckets {
		t.Errorf("%d counters, %d users and %d buckets arrived", n, u, h)
	}
}

// The cluster fails the test if a reducer would refuse a batch.
func TestReportsAreSplitWithinTheLimitsOnCardinality(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{Tags: manyTags(8, 4000, nil)})
	const counters, setNames, setSeries = wire.MaxMetricNames + 1, wire.MaxSetNames + 1, 2500
	for i := range counters {
		n := fmt.Sprint(i)
		r.Add(n, tags{"app": n, n: "v"}, 1)
	}
	for i := range setNames {
		must(t, r.AddMember(fmt.Sprint(i), nil, bitmapagg.Integer, "1"))
	}
	for i := range setSeries {
		must(t, r.AddMember("users", tags{"n": fmt.Sprint(i)}, bitmapagg.Integer, fmt.Sprint(i)))
	}
	must(t, r.shutdown(t.Context()))
	sets := 0
	for _, b := range c.batches() {
		sets += len(b.Sets)
	}
	if len(c.sums()) != counters || sets != setNames+setSeries {
		t.Errorf("%d counters and %d sets arrived", len(c.sums()), sets)
	}
}

func TestHashedUUIDsInUpperCaseAreCounted(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{})
	must(t, r.AddMember("users", nil, bitmapagg.Hash64, "123e4567-e89b-12d3-a456-426614174000"))
	must(t, r.AddMember("users", nil, bitmapagg.Hash64, "123E4567-E89B-12D3-A456-426614174000"))
	must(t, r.shutdown(t.Context()))
	c.wantSums(map[string]string{seriesName("hicam.reporter.upper_case_uuids", nil): "1"})
}

func TestMembersOfEachIDType(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{})
	members := map[bitmapagg.IDType][]string{
		bitmapagg.Hash64:  {"ada", "ada", "Ada"},
		bitmapagg.UUID:    {"123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000", "123e4567-e89b-12d3-a456-426614174001"},
		bitmapagg.Integer: {"9007199254740993", "09007199254740993", "9007199254740992"},
	}
	for ids, list := range members {
		wantError(t, r.AddMember("users", nil, ids, ""), `set "users"`)
		for _, m := range list {
			must(t, r.AddMember("users", nil, ids, m))
		}
	}
	wantError(t, r.AddMember("users", nil, bitmapagg.UUID, "ada"), "ada")
	wantError(t, r.AddMember("users", nil, 0, "ada"), "IDType(0)")
	must(t, r.shutdown(t.Context()))
	for ids, list := range members {
		got := c.members("users", ids)
		if has, err := got.Contains(list[2]); err != nil || !has || got.Count() != 2 {
			t.Errorf("%v: %d members, want 2 with %q among them", ids, got.Count(), list[2])
		}
	}
	c.wantSums(map[string]string{dropped("invalid"): "5"})
}
