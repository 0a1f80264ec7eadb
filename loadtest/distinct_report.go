package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// net is the cost of adding and counting, without that of making the ids. The floor keeps
// noise in a tiny run from making it negative.
func (o outcome) net() cost {
	return cost{max(o.Work.CPU-o.Making.CPU, 1), max(o.Work.Wall-o.Making.Wall, 1)}
}

func (r *row) addsPerCPUSecond() float64 {
	return float64(streamLength(r.job.IDs)) / r.net().CPU.Seconds()
}

func millions(n uint64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%g billion", float64(n)/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%g M", float64(n)/1e6)
	}
	return comma(int(n))
}

func mebibytes(n int64) string { return comma(int((n+1<<19)>>20)) + " MiB" }

// report is Markdown: the targets, every measurement, and how they were taken.
func (s *suite) report() string {
	var b strings.Builder
	b.WriteString("| What | Target | Measured | Verdict |\n|---|---|---|---|\n")
	for _, v := range s.targets {
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", v.what, v.target, v.measured, v.met)
	}
	if len(s.rows) > 0 {
		b.WriteString("\n| Workload | Ids | Contender | Adds per CPU-second | CPU | Clock | CPU to make the ids | Peak RSS | Heap an id | Stored an id | Short by |\n")
		b.WriteString("|---|--:|---|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	}
	for _, r := range s.rows {
		each := func(size int64) string {
			if size == 0 {
				return ""
			}
			return fmt.Sprintf("%.2f B", float64(size)/float64(r.job.IDs))
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %.2f M | %.2f s | %.2f s | %.2f s | %s | %s | %s | %d |\n", r.workload, millions(r.job.IDs), r.contender,
			r.addsPerCPUSecond()/1e6, r.net().CPU.Seconds(), r.net().Wall.Seconds(), r.Making.CPU.Seconds(), mebibytes(r.PeakRSS), each(r.Heap), each(r.Stored), r.job.IDs-r.Count)
	}
	b.WriteString("\n")
	for _, note := range slices.Concat(s.method(), s.notes) {
		fmt.Fprintf(&b, "- %s\n", note)
	}
	return b.String()
}

func (s *suite) method() []string {
	var items []string
	item := func(format string, args ...any) { items = append(items, fmt.Sprintf(format, args...)) }
	model, _ := procValue("/proc/cpuinfo", "model name")
	memory, _ := procBytes("/proc/meminfo", "MemTotal")
	item("Hardware: %s, %d cores, %.1f GiB, %s/%s, %s.", cmp.Or(model, "unnamed CPU"), runtime.NumCPU(), float64(memory)/(1<<30), runtime.GOOS, runtime.GOARCH, runtime.Version())
	item("Each measurement has a process of its own; CPU is its user and system time. Every count shown equalled the true one, less what 64-bit hashes can lose to collisions in all but one run in a million.")
	if s.Runs > 1 {
		item("Each figure is from the median of %d runs by CPU time.", s.Runs)
	}
	if len(s.rows) == 0 {
		return items
	}
	item("Every contender gets the same ids in the same order, and every fifth add repeats an earlier id. Texts have 12 digits, and hashing them is part of an add.")
	item("Each makes the ids itself. That is timed alone in the same process, and taken off its CPU and clock times, which cover adding and counting.")
	item("Go contenders add one id at a time on one goroutine, with the collector's defaults. Heap is what stays live, before or after counting, whichever is more.")
	for _, p := range []struct{ kind, text string }{
		{"chunked-roaring", "Chunks of `roaring64` run only up to " + millions(roaringLimit) + " ids, to fit in memory."},
		{"duckdb", "DuckDB {} runs `count(DISTINCT id)` or `count(DISTINCT hash(id))`, without keeping insertion order, over a stored table of positions that is made beforehand. A sample of its ids matched Go's."},
		{"clickhouse", "ClickHouse {} runs `uniqExact(id)` or `uniqExact(xxHash64(id))` through chdb; its RSS includes Python's. A sample of its ids matched Go's."},
	} {
		if i := slices.IndexFunc(s.rows, func(r *row) bool { return r.job.Kind == p.kind }); i >= 0 {
			items = append(items, strings.Replace(p.text, "{}", s.rows[i].Version, 1))
		}
	}
	return items
}
