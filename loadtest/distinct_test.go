package main

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestStreamHasItsStatedCount(t *testing.T) {
	for _, ids := range []uint64{1, 3, 4, 5, 7, 20_000} {
		for name, id := range map[string]func(uint64) any{
			"text":      func(i uint64) any { return string(textID(nil, i)) },
			"uuid":      func(i uint64) any { return uuidID(i) },
			"active":    func(i uint64) any { return activeID(i, ids) },
			"snowflake": func(i uint64) any { return snowflakeID(i, ids) },
		} {
			seen := map[any]bool{}
			for index := range indexes(0, streamLength(ids)) {
				seen[id(index)] = true
			}
			if uint64(len(seen)) != ids {
				t.Errorf("a stream of %d %s ids has %d", ids, name, len(seen))
			}
		}
	}
}

func TestCountCheckAllowsOnlyCollisions(t *testing.T) {
	for _, c := range []struct {
		kind      string
		want, got uint64
		ok        bool
	}{
		{"hash64", 1e6, 1e6, true}, {"hash64", 1e6, 1e6 - 1, false},
		{"hash64", 1e8, 1e8 - 1, true}, {"hash64", 1e8, 1e8 - 2, false}, {"hash64", 1e8, 1e8 + 1, false},
		{"spill", 36e8, 36e8 - 6, true}, {"spill", 36e8, 36e8 - 7, false}, {"spill", 36e8, 0, false},
		{"uuid", 1e8, 1e8 - 1, false}, {"integer", 1e8, 1e8 - 1, false}, {"snowflake", 1e8, 1e8 - 1, false},
		{"duckdb", 1e8, 1e8, true}, {"duckdb", 1e8, 1e8 - 1, false},
	} {
		if err := (job{Kind: c.kind, IDs: c.want}).check(outcome{Count: c.got, Sample: sampleSum(c.want)}); (err == nil) != c.ok {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if (job{Kind: "clickhouse", IDs: 100}).check(outcome{Count: 100, Sample: sampleSum(101)}) == nil {
		t.Error("a peer with other ids passed")
	}
}

func TestEveryCaseCountsRightAndAMiscountLosesItsRow(t *testing.T) {
	t.Chdir(t.TempDir())
	c := &distinctCmd{
		Cases: []string{"hash64", "uuid", "integer", "small", "union", "growth", "spill"}, Peers: []string{"map", "roaring", "duckdb"},
		IDs: 10_000, Runs: 1, SpillIDs: 50_000, SpillMiB: 1,
	}
	outcomes := map[job]outcome{}
	right := &suite{distinctCmd: c, dir: t.TempDir(), run: func(ctx context.Context, j job) (o outcome, err error) {
		outcomes[j], err = j.run(ctx)
		return outcomes[j], err
	}}
	right.runCases(t.Context())
	must(t, right.err)
	ran := map[string]bool{}
	for j := range outcomes {
		ran[j.Kind] = true
	}
	if len(ran) != len(jobKinds) {
		t.Errorf("only %v ran", ran)
	}
	if report := right.report(); strings.Contains(report, "| met |") {
		t.Errorf("a target was met at the wrong size:\n%s", report)
	}

	for kind := range jobKinds {
		wrong := &suite{distinctCmd: c, dir: right.dir, run: func(_ context.Context, j job) (outcome, error) {
			o := outcomes[j]
			if j.Kind == kind {
				o.Count--
			}
			return o, nil
		}}
		wrong.runCases(t.Context())
		if wrong.err == nil || len(wrong.rows)+len(wrong.targets) >= len(right.rows)+len(right.targets) {
			t.Errorf("%s lost an id and kept its row, with the error %v", kind, wrong.err)
		}
	}
}

func TestTargetsAreJudgedNetOfMakingIDsAgainstAPeersBest(t *testing.T) {
	c := &distinctCmd{Cases: []string{"hash64"}, Peers: []string{"map", "duckdb"}, IDs: targetIDs, Runs: 1}
	s := &suite{distinctCmd: c, run: func(_ context.Context, j job) (outcome, error) {
		nanos := map[string]uint64{"hash64": 100, "map": 400, "duckdb": 200}[j.Kind]
		if j.Presize {
			nanos = 250
		}
		making, work := time.Second, time.Second+time.Duration(nanos*streamLength(j.IDs))
		return outcome{Count: j.IDs, Sample: sampleSum(j.IDs), Making: cost{making, making}, Work: cost{work, work}, Stored: 5e8, Heap: 8e8}, nil
	}}
	s.runCases(t.Context())
	must(t, s.err)
	for _, want := range []string{
		"| at most 5.5 B an id | 5.00 B | met |",
		"| at most 7 B an id | 8.00 B | **not met** |",
		"| 2.50× by CPU time, 2.50× by the clock | **not met** |",
		"| 2.00× by CPU time, 2.00× by the clock | met |",
		"ClickHouse at its best |  | not run |",
		"| 1.00× (100 ns to 100 ns) | met |",
	} {
		if !strings.Contains(s.report(), want) {
			t.Errorf("no %q in:\n%s", want, s.report())
		}
	}
}
