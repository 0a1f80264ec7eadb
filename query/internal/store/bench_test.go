package store

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

var (
	benchRows   = flag.Int("rows", 1_000_000, "rows that the benchmark stores")
	benchBatch  = flag.Int("batch", 10_000, "events in a commit")
	benchMemory = flag.Int64("memory", 3<<29, "the store's budget in bytes; by default, its share of the server's")
	benchDir    = flag.String("dir", "", "keep the store here, and ask the one that is there already")
	benchAsk    = flag.Bool("ask", true, "time questions, and check their answers")
	benchUpkeep = flag.Bool("upkeep", false, "also time a backup, an export and a roll-up of everything")
)

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func allocated() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.TotalAlloc)
}

// peakMiB returns the peak of resident memory since its last call, on Linux.
func peakMiB() (peak float64) {
	status, _ := os.ReadFile("/proc/self/status")
	for lines := bufio.NewScanner(strings.NewReader(string(status))); lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), "VmHWM: %f", &peak)
	}
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	return peak / 1024
}

// generate feeds visit the same events each time, and returns the platform as it is at their end.
func generate(decoded bool, visit func([]wire.Event)) (p *platform, rows int) {
	p = newPlatform(noon)
	for p.decoded = decoded; rows < *benchRows; {
		events, n := p.report(*benchBatch)
		visit(events)
		rows += n
	}
	return p, rows
}

// BenchmarkStore fills a store once, whatever b.N is, and times questions. It then runs
// the generator again, so that its totals take no memory until the peaks are read.
func BenchmarkStore(b *testing.B) {
	f := openFixture(b, cmp.Or(*benchDir, b.TempDir()), "query: {timeout: 10m}", *benchMemory, noon)
	fill := len(f.all()) == 0
	// Garbage is collected by hand, and the store is charged for its share of what was allocated.
	gc := debug.SetGCPercent(-1)
	var cpu, gcCPU, slowest, stored float64
	commits := 0
	p, rows := generate(fill, func(events []wire.Event) {
		before, start, heap := cpuSeconds(), time.Now(), allocated()
		if fill {
			must(b, f.Commit(b.Context(), events, fmt.Append(nil, commits)))
		}
		cpu, slowest, stored = cpu+cpuSeconds()-before, max(slowest, time.Since(start).Seconds()), stored+allocated()-heap
		if commits++; commits%max(1, 60_000 / *benchBatch) == 0 {
			before = cpuSeconds()
			runtime.GC()
			gcCPU += cpuSeconds() - before
		}
	})
	cpu += gcCPU * stored / allocated()
	debug.SetGCPercent(gc)
	end := p.minute.Add(time.Minute)
	fmt.Printf("%d rows, %d events, %d apps, %d words, over %v\n", rows, p.emitted, p.started, f.count("words"), end.Sub(noon))
	if fill {
		_, err := f.db.sql.Exec("CHECKPOINT")
		must(b, err)
		fmt.Printf("commit: %.0f events per CPU-second, slowest %.0f ms, %.1f bytes a row, peak RSS with the generator %.0f MiB\n",
			float64(p.emitted)/cpu, slowest*1000, float64(fileBytes(f.dir))/float64(rows), peakMiB())
		b.ReportMetric(float64(p.emitted)/cpu, "events/CPU-s")
	}
	if !*benchAsk {
		return
	}
	debug.FreeOSMemory() // the generator's
	peakMiB()
	questions := benchQuestions(p, end)
	answers := make([]Answer, len(questions))
	for i, q := range questions {
		var times []time.Duration
		before := cpuSeconds()
		for range 5 {
			start := time.Now()
			answers[i] = f.ask(q.Question)
			times = append(times, time.Since(start))
		}
		first := times[0]
		slices.Sort(times)
		fmt.Printf("%-42s median %6.0f ms, first %6.0f ms, CPU %6.0f ms, %5d rows\n",
			q.title, times[2].Seconds()*1000, first.Seconds()*1000, (cpuSeconds()-before)*1000/5, len(answers[i].Rows))
	}
	start := time.Now()
	if _, err := f.Ask(b.Context(), whole(Question{Name: "fs.bytes", Without: true})); errors.Is(err, ask.ErrLimit) {
		fmt.Printf("every series: refused in %d ms (%v)\n", time.Since(start).Milliseconds(), err)
	}
	fmt.Printf("questions: peak RSS %.0f MiB, with a budget of %d MiB\n", peakMiB(), f.MemoryBytes>>20)
	if *benchUpkeep {
		timeUpkeep(b, f, end)
	}
	checkTotals(b, questions, answers)
	b.ReportMetric(0, "ns/op")
}

type benchQuestion struct {
	title string
	Question
}

func benchQuestions(p *platform, end time.Time) []benchQuestion {
	busiest := slices.MaxFunc(slices.DeleteFunc(slices.Clone(p.running), func(a *app) bool { return a == nil }),
		func(a, b *app) int { return len(a.bytes) - len(b.bytes) })
	one := []ask.Matcher{{Tag: "app", Op: ask.Equal, Value: busiest.streams["app"]}}
	hour := end.Add(-time.Hour)
	bytes := func(title string, from time.Time, by string, q Question) benchQuestion {
		q.Name, q.From, q.To, q.By = cmp.Or(q.Name, "fs.bytes"), from, end, []string{by}
		return benchQuestion{title, whole(q)}
	}
	return []benchQuestion{
		bytes("last hour: top ten apps", hour, "app", Question{Top: 10}),
		bytes("last hour: top ten paths", hour, "path", Question{Top: 10}),
		bytes("last hour: top ten apps, by the minute", hour, "app", Question{Top: 10, Step: time.Minute}),
		bytes("last hour: top ten datasets across zones", hour, "dataset", Question{Top: 10, Where: []ask.Matcher{{Tag: "cross_zone", Op: ask.Equal, Value: "true"}}}),
		bytes("one app: by op, by the minute", noon, "op", Question{Where: one, Step: time.Minute}),
		bytes("one app: by dataset", noon, "dataset", Question{Where: one}),
		bytes("one app: by path", noon, "path", Question{Where: one}),
		bytes("one app: latency by call", noon, "call", Question{Where: one, Name: "fs.latency_seconds", Kind: wire.KindHistogram}),
		bytes("everything: top ten users", noon, "user", Question{Top: 10}),
		bytes("everything: top ten apps", noon, "app", Question{Top: 10}),
		bytes("everything: top ten datasets", noon, "dataset", Question{Top: 10}),
		bytes("everything: top ten paths", noon, "path", Question{Top: 10}),
	}
}

func timeUpkeep(b *testing.B, f *fixture, end time.Time) {
	timed := func(title string, run func()) {
		start := time.Now()
		run()
		fmt.Printf("%s: %.1f s, peak RSS %.0f MiB\n", title, time.Since(start).Seconds(), peakMiB())
	}
	q := Question{Name: "fs.bytes", By: []string{"user"}}
	before := fmt.Sprint(f.ask(q).Total)
	timed("backup", func() { must(b, f.Backup(b.Context(), b.TempDir())) })
	timed("export", func() { must(b, f.Export(b.Context(), b.TempDir(), noon, end)) })
	timed("roll-up to hours", func() { f.wait(end.Sub(noon) + 4*24*time.Hour) })
	if after := fmt.Sprint(f.ask(q).Total); after != before || f.count("windows") > 0 {
		b.Errorf("the total was %s, and is %s after the roll-up", before, after)
	}
	fmt.Printf("%d rows in hours\n", f.count("hours"))
}

// checkTotals compares each answer's groups, and its total, with the generator's.
func checkTotals(b *testing.B, questions []benchQuestion, answers []Answer) {
	totals := make([]map[string]int64, len(questions))
	for i := range totals {
		totals[i] = map[string]int64{}
	}
	generate(false, func(events []wire.Event) {
		for _, e := range events {
			for _, bucket := range e.Buckets {
				e.Value += bucket.Count
			}
			for i := range questions {
				q := &questions[i]
				if e.Name == q.Name && e.WindowStart >= q.From.UnixMilli() && (q.Where == nil || e.Tags[q.Where[0].Tag] == q.Where[0].Value) {
					totals[i][e.Tags[q.By[0]]] += e.Value
				}
			}
		}
	})
	for i, q := range questions {
		got, sum := map[string]int64{}, int64(0)
		for _, row := range answers[i].Rows {
			got[row.Tags[q.By[0]]] += row.Value.Int64()
		}
		for _, value := range totals[i] {
			sum += value
		}
		if values := slices.Sorted(maps.Values(totals[i])); q.Top > 0 {
			maps.DeleteFunc(totals[i], func(_ string, value int64) bool { return value < values[len(values)-q.Top] })
		}
		if !maps.Equal(got, totals[i]) || answers[i].Total.Int64() != sum {
			b.Errorf("%s: got %v of %v, want %v of %v", q.title, got, answers[i].Total, totals[i], sum)
		}
	}
}
