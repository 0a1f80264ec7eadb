package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"
)

// The sizes that the targets are set for.
const (
	targetIDs      = 100_000_000
	targetSpillIDs = 3_600_000_000
)

// roaringLimit keeps chunks of roaring64, at over 100 bytes a hash, within memory.
const roaringLimit = 10_000_000

// A verdict is a row of the table of targets.
type verdict struct{ what, target, measured, met string }

func metOrNot(atScale, met bool) string {
	switch {
	case !atScale:
		return "not judged at this size"
	case met:
		return "met"
	}
	return "**not met**"
}

func (s *suite) judge(what, target string, met bool, format string, args ...any) {
	s.targets = append(s.targets, verdict{what, target, fmt.Sprintf(format, args...), metOrNot(s.IDs == targetIDs, met)})
}

// state adds a figure that has no target.
func (s *suite) state(what, format string, args ...any) {
	s.targets = append(s.targets, verdict{what: what, measured: fmt.Sprintf(format, args...)})
}

func (s *suite) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *suite) judgeBytes(r *row, what string, size int64, limit float64) {
	each := float64(size) / float64(r.job.IDs)
	s.judge(fmt.Sprintf("%s, %s ids: %s", r.workload, millions(r.job.IDs), what), fmt.Sprintf("at most %g B an id", limit), each <= limit, "%.2f B", each)
}

func (s *suite) ourHash64(ctx context.Context, ids uint64) *row {
	return s.count(ctx, "`hash64`", ourName, job{Kind: "hash64", IDs: ids})
}

func (s *suite) hash64Case(ctx context.Context) {
	var ours *row
	var peers map[string][]*row
	for _, ids := range []uint64{s.IDs / 10, s.IDs} {
		ours, peers = s.ourHash64(ctx, ids), map[string][]*row{}
		for _, v := range hash64Peers() {
			if !s.hasPeer(v.peer) || v.peer == "roaring" && ids > roaringLimit {
				continue
			}
			v.job.IDs = ids
			if r := s.count(ctx, "`hash64`", v.name, v.job); r != nil {
				peers[v.peer] = append(peers[v.peer], r)
			}
		}
	}
	if ours == nil {
		return
	}
	s.judgeBytes(ours, "stored", ours.Stored, 5.5)
	s.judgeBytes(ours, "heap", ours.Heap, 7)
	for _, p := range []struct {
		peer, name, target string
		least              float64
	}{{"map", "the Go map", "at least 3×", 3}, {"duckdb", "DuckDB", "ahead", 1}, {"clickhouse", "ClickHouse", "", 0}} {
		what := fmt.Sprintf("`hash64`, %s ids: rate of adds to that of %s at its best", millions(s.IDs), p.name)
		if len(peers[p.peer]) == 0 {
			s.targets = append(s.targets, verdict{what, p.target, "not run", ""})
			continue
		}
		var cpus, walls []time.Duration
		for _, r := range peers[p.peer] {
			cpus, walls = append(cpus, r.net().CPU), append(walls, r.net().Wall)
		}
		cpu, wall := slices.Min(cpus).Seconds()/ours.net().CPU.Seconds(), slices.Min(walls).Seconds()/ours.net().Wall.Seconds()
		const format = "%.2f× by CPU time, %.2f× by the clock"
		if p.target == "" {
			s.state(what, format, cpu, wall)
			continue
		}
		s.judge(what, p.target+", by CPU time", cpu >= p.least, format, cpu, wall)
	}
	if !slices.Contains(s.Cases, "growth") {
		s.judgeGrowth(ctx, s.IDs/10)
	}
}

func (s *suite) growthCase(ctx context.Context) {
	s.judgeGrowth(ctx, s.IDs/10)
	s.judgeGrowth(ctx, s.IDs)
}

func (s *suite) judgeGrowth(ctx context.Context, ids uint64) {
	small, large := s.ourHash64(ctx, ids), s.ourHash64(ctx, 10*ids)
	if small == nil || large == nil {
		return
	}
	from, to := 1e9/small.addsPerCPUSecond(), 1e9/large.addsPerCPUSecond()
	s.judge(fmt.Sprintf("`hash64`, from %s to %s ids: CPU time an add", millions(ids), millions(10*ids)), "at most 1.5×",
		to <= 1.5*from, "%.2f× (%.0f ns to %.0f ns)", to/from, from, to)
}

func (s *suite) uuidCase(ctx context.Context) {
	if r := s.count(ctx, "`uuid`", ourName, job{Kind: "uuid", IDs: s.IDs}); r != nil {
		s.judgeBytes(r, "stored", r.Stored, 14)
	}
}

func (s *suite) integerCase(ctx context.Context) {
	workload := "`integer` of " + millions(s.IDs*sparseness)
	ours := s.count(ctx, workload, ourName, job{Kind: "integer", IDs: s.IDs})
	if s.hasPeer("roaring") {
		if peer := s.count(ctx, workload, "`roaring64`", job{Kind: "integer-roaring", IDs: s.IDs}); ours != nil && peer != nil {
			ratio := float64(ours.Stored) / float64(peer.Stored)
			s.judge(fmt.Sprintf("%s, %s ids: stored size to Roaring's", workload, millions(s.IDs)), "at most 1.1×", ratio <= 1.1, "%.3f×", ratio)
		}
	}
	if r := s.count(ctx, "Snowflake", ourName, job{Kind: "snowflake", IDs: s.IDs}); r != nil {
		s.judgeBytes(r, "stored", r.Stored, 8)
	}
	s.note("The active integers are spread evenly at random and come in random order. Roaring's size is that of its portable format after `RunOptimize`. The Snowflake ids span ten years and 1,024 machines.")
}

func (s *suite) smallCase(ctx context.Context) {
	ids := s.IDs / 10
	workload := fmt.Sprintf("%s sets of %d", millions(ids/smallSetIDs), smallSetIDs)
	if r := s.count(ctx, workload, ourName, job{Kind: "small", IDs: ids}); r != nil {
		each := float64(r.Heap) / float64(ids/smallSetIDs)
		s.judge(workload+" ids: heap", "at most 300 B a set", each <= 300, "%.0f B", each)
	}
	if s.hasPeer("map") {
		s.count(ctx, workload, "Go maps of hashes", job{Kind: "small-maps", IDs: ids})
	}
}

func (s *suite) unionCase(ctx context.Context) {
	defer func() {
		for day := range uint64(storedDays) {
			_ = os.Remove(dayFile(s.dir, day))
		}
	}()
	perDay := s.IDs / 10
	// Each day's own count is checked as it is stored.
	days := s.measure(ctx, "the storing of days", job{Kind: "days", IDs: perDay}, 1, func(outcome) error { return nil })
	if days == nil {
		return
	}
	what := fmt.Sprintf("union count of %d stored days of %s", storedDays, millions(perDay))
	if o := s.measure(ctx, what, job{Kind: "union"}, s.Runs, func(o outcome) error { return checkCount(o.Count, days.Count, true) }); o != nil {
		rate := float64(days.Members) / o.Work.CPU.Seconds() / 1e6
		s.judge(what+": rate", "50 M members per CPU-second", rate >= 50, "%.1f M (%.1f s, %.1f s of CPU)", rate, o.Work.Wall.Seconds(), o.Work.CPU.Seconds())
		s.judge(what+": peak RSS", "under 256 MiB", o.PeakRSS < 256<<20, "%s", mebibytes(o.PeakRSS))
		s.note("The days hold %s members in %s, read from the page cache. Their union is %s users, and the count was short by %d. Of a day's members, 45%% come on nine days in ten, 36%% on three in ten, 16%% on one in twenty, and 3%% only once.",
			comma(int(days.Members)), mebibytes(days.Stored), comma(int(days.Count)), days.Count-o.Count)
	}
	what = "membership in a stored day of " + millions(perDay)
	if o := s.measure(ctx, what, job{Kind: "lookup", IDs: perDay}, s.Runs, checkLookups); o != nil {
		s.state(what, "median %d µs, 99th percentile %d µs; opening and the first answer %d µs", o.Median.Microseconds(), o.P99.Microseconds(), o.Work.Wall.Microseconds())
		s.note("Membership is %s lookups of random users, half of them members, each answer checked.", comma(lookups))
	}
}

func checkLookups(o outcome) error {
	if o.Count != lookups {
		return fmt.Errorf("only %d of %d answers were right", o.Count, lookups)
	}
	return nil
}

func (s *suite) spillCase(ctx context.Context) {
	j := job{Kind: "spill", IDs: s.SpillIDs, Threads: runtime.NumCPU(), Memory: s.SpillMiB << 20}
	what := fmt.Sprintf("%s `hash64` ids, with a budget of %s", millions(j.IDs), mebibytes(j.Memory))
	o := s.measure(ctx, what, j, 1, j.check)
	if o == nil {
		return
	}
	s.targets = append(s.targets, verdict{what, "counted in 24 GiB, spilling to disk",
		fmt.Sprintf("%.0f s, %.0f s of CPU, peak RSS %s, peak disk %s (%s written)", o.Work.Wall.Seconds(), o.Work.CPU.Seconds(), mebibytes(o.PeakRSS), mebibytes(o.Stored), mebibytes(o.Written)),
		metOrNot(j.IDs == targetSpillIDs, o.Stored > 0 && o.PeakRSS < 24<<30)})
	s.note("The spilling run counted %s, short by %d where collisions explain up to %d. It made %s adds through %d Builders that share the budget, and its times include making the ids.",
		comma(int(o.Count)), j.IDs-o.Count, allowedShortfall(j.IDs), comma(int(streamLength(j.IDs))), j.Threads)
}
