package main

import (
	"cmp"
	"debug/buildinfo"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

const peerName = "vmagent"

func (r result) pointsPerCPUSecond() float64 { return float64(r.points) / r.cpu.Seconds() }

func comma(n int) string { return humanize.Comma(int64(n)) }

// medians keeps one run of each server, format and size, in the order of their first runs.
func medians(results []result) (kept []result) {
	for _, r := range results {
		alike := func(o result) bool { return o.server == r.server && o.format == r.format && o.series == r.series }
		if slices.ContainsFunc(kept, alike) {
			continue
		}
		runs := slices.DeleteFunc(slices.Clone(results), func(o result) bool { return !alike(o) })
		slices.SortFunc(runs, func(a, b result) int { return cmp.Compare(a.cpu, b.cpu) })
		kept = append(kept, runs[len(runs)/2])
	}
	return kept
}

// table is Markdown. The results are in ascending order of size; RSS per further
// series is taken against the same server and format at the smallest.
func table(results []result) string {
	var b strings.Builder
	b.WriteString("| Series | Server | Input | Points per CPU-second | Ratio to vmagent | Points a second | Points per output event | Peak RSS | RSS per further series |\n")
	b.WriteString("|--:|---|---|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range results {
		ratio, further := "", ""
		if i := slices.IndexFunc(results, func(p result) bool { return p.server == peerName && p.series == r.series }); i >= 0 {
			ratio = fmt.Sprintf("%.1f×", r.pointsPerCPUSecond()/results[i].pointsPerCPUSecond())
		}
		small := results[slices.IndexFunc(results, func(s result) bool { return s.server == r.server && s.format == r.format })]
		if small.series < r.series {
			further = fmt.Sprintf("%d B", (r.peakRSS-small.peakRSS)/int64(r.series-small.series))
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %.2f M | %s | %.2f M | %.1f | %d MiB | %s |\n", comma(r.series), r.server, r.format,
			r.pointsPerCPUSecond()/1e6, ratio, float64(r.points)/r.elapsed.Seconds()/1e6, float64(r.points)/float64(r.events), r.peakRSS>>20, further)
	}
	return b.String()
}

// conditions says how the table's figures were taken.
func (c *ingestCmd) conditions() string {
	var b strings.Builder
	item := func(format string, args ...any) { fmt.Fprintf(&b, "- "+format+"\n", args...) }
	item("Hardware: %s, shared by server, generator and Kafka.", hardware())
	item("Each server gets the same %s points in the same order over %d connections: %s a request, %d containers an app, the apps in turn. It flushes every %v.",
		comma(c.Points), c.Connections, comma(pointsPerRequest), containersPerApp, flushInterval)
	if c.Runs > 1 {
		item("They took turns, %d times. Each row is the run with the median CPU time.", c.Runs)
	}
	if c.Rate > 0 {
		item("Each is offered %s points a second.", comma(c.Rate))
	} else {
		item("Each takes them as fast as it can, so a faster server flushes fewer times; `--rate` paces all alike.")
	}
	item("CPU is the server process's user and system time, from its start until its last flush is delivered. Every series' total in the output equalled what was acknowledged.")
	if len(c.Formats) > 0 {
		rules := "drops `container` and `host`"
		if c.DefaultRules {
			rules = "runs its default rules"
		}
		if c.Zones {
			rules += ", finds each point's zones"
		}
		item("HiCam (%s) %s, derives `dataset`, journals with fsync, and writes to Kafka with acks=all. Its bodies are compressed only where the table says zstd, and all fall in one window.",
			describe(c.Hicam, c.HicamEnv, c.HicamArg), rules)
	}
	if c.Profile != "" {
		item("HiCam was being profiled, which costs it CPU and memory.")
	}
	if c.Vmagent != "" {
		item("vmagent (%s) runs `sum_samples` with `drop_input_labels`, makes nothing durable, and takes and sends remote write with Snappy.",
			describe(c.Vmagent, c.VmagentEnv, c.VmagentArg))
	}
	return b.String()
}

// describe gives a binary's version, its compiler, and the settings that it was given.
func describe(binary string, env, args []string) string {
	var parts []string
	if info, err := buildinfo.ReadFile(binary); err == nil {
		parts = append(parts, strings.Trim(info.Main.Version, "()"), info.GoVersion)
	}
	for _, setting := range slices.Concat(env, args) {
		parts = append(parts, "`"+setting+"`")
	}
	return strings.Join(parts, ", ")
}

func hardware() string {
	model, _ := procValue("/proc/cpuinfo", "model name")
	memory, _ := procBytes("/proc/meminfo", "MemTotal")
	return fmt.Sprintf("%s, %d cores, %.1f GiB, %s/%s", cmp.Or(model, "unnamed CPU"), runtime.NumCPU(), float64(memory)/(1<<30), runtime.GOOS, runtime.GOARCH)
}
