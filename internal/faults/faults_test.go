package faults

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func firstSteps(seed uint64, n int) (steps []step) {
	for s := range plan(seed, kinds, []int{0, 1, 2}) {
		if steps = append(steps, s); len(steps) == n {
			break
		}
	}
	return steps
}

func TestPlanFollowsItsSeed(t *testing.T) {
	same := func(a, b step) bool { return a.String() == b.String() && a.gap == b.gap }
	if !slices.EqualFunc(firstSteps(1, 200), firstSteps(1, 200), same) {
		t.Error("one seed gave two plans")
	}
	if slices.EqualFunc(firstSteps(1, 200), firstSteps(2, 200), same) {
		t.Error("two seeds gave one plan")
	}
}

func TestPlanStartsWithEveryKindAndAimsAtLiveReducers(t *testing.T) {
	for seed := range uint64(50) {
		live, seen := map[int]bool{0: true, 1: true, 2: true}, map[string]bool{}
		for i, s := range firstSteps(seed, 200) {
			if seen[s.name] = true; i == len(kinds)-1 && len(seen) != len(kinds) {
				t.Fatalf("seed %d begins with only %v", seed, seen)
			}
			if live[s.seat] == (s.name == addReducer) || !live[s.other] || s.other == s.seat || len(live) < 3 ||
				!slices.Equal(slices.Sorted(maps.Keys(live)), slices.Sorted(slices.Values(s.seated))) {
				t.Fatalf("seed %d: %v, with reducers at %v", seed, s, live)
			}
			if live[s.seat] = true; s.name == drainReducer {
				delete(live, s.seat)
			}
		}
	}
}

func TestComparisonsTellLostFromDoubled(t *testing.T) {
	at := func(window int64) cell { return cell{name: bytesMetric, app: "a", window: window} }
	for _, c := range []struct {
		check         Check
		lost, doubled int64
	}{
		{compareFigures("equal", map[cell]int64{at(1): 5}, map[cell]int64{at(1): 5}), 0, 0},
		{compareFigures("short", map[cell]int64{at(1): 5}, map[cell]int64{at(1): 3}), 2, 0},
		{compareFigures("twice", map[cell]int64{at(1): 5}, map[cell]int64{at(1): 10}), 0, 5},
		{compareFigures("in another window", map[cell]int64{at(1): 5}, map[cell]int64{at(2): 5}), 5, 5},
		{compareMembers("repeats", map[cell][]uint64{at(1): {1, 2}}, map[cell][]uint64{at(1): {2, 1, 2}}), 0, 0},
		{compareMembers("as many, but others", map[cell][]uint64{at(1): {1, 2}}, map[cell][]uint64{at(1): {1, 3}}), 1, 1},
		{compareMembers("no set", map[cell][]uint64{at(1): {1, 2}}, nil), 2, 0},
	} {
		if c.check.Lost.Amount != c.lost || c.check.Doubled.Amount != c.doubled {
			t.Errorf("%+v; want %d lost and %d doubled", c.check, c.lost, c.doubled)
		}
		report := Report{Checks: []Check{c.check}, trial: Trial{Only: []string{lostReplies}}}
		if err := report.Err(); (err != nil) != (c.lost+c.doubled > 0) {
			t.Errorf("%s: the verdict is %v", c.check.Name, err)
		}
	}
}

func TestARunThatExercisedNothingFails(t *testing.T) {
	report := Report{Checks: []Check{{Name: TopicSums}}, Faults: map[string]int{ruleReload: 1}, ruleSets: 1}
	err := report.Err()
	for _, want := range []string{"nothing to compare", "retried", "duplicate", "forwarded", "held", "handed over", "no reload", "no loss was named"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the verdict lacks %q: %v", want, err)
		}
	}
}

func TestASampleMustHaveWhatItPromisesAndNoMoreThanWasSent(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	l := newLedger()
	l.bytes[0] = []receipt{{1, at(1), at(2)}, {10, at(3), at(6)}, {100, at(8), at(9)}}
	for _, c := range []struct {
		value         int64
		gap           bool
		lost, doubled int
	}{{1, false, 0, 0}, {11, false, 0, 0}, {0, false, 1, 0}, {12, false, 0, 1}, {0, true, 0, 0}, {12, true, 0, 1}} {
		s := sample{name: bytesMetric, from: at(0), to: at(2), answered: at(7)}
		s.AsOf, s.Rows = at(5), []row{{Time: at(0), Value: c.value}}
		if c.gap {
			s.Gaps = append(s.Gaps, gap{To: at(1)})
		}
		report := Report{verdicts: map[string]int{}}
		report.judge(APIMoments, []sample{s}, l)
		if check := report.Checks[0]; check.Lost.Count != c.lost || check.Doubled.Count != c.doubled {
			t.Errorf("%+v: %+v", c, check)
		}
	}
}
