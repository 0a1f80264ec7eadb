package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hicam/hicam/internal/reporting"
)

const wantedPointsPerEvent = 30

func named(name string) func(entryKey) bool { return func(k entryKey) bool { return k.name == name } }

func notByHost(k entryKey) bool { return k.name != byHostName }

func (r *dayRun) merged() claim {
	got := r.total(notByHost).pointsPerEvent()
	return claimf(got >= wantedPointsPerEvent, "an event has at least %d points, %s aside (%.1f)", wantedPointsPerEvent, byHostName, got)
}

// keptTime guards the compression. A batch that is late by less than this limit
// cannot share a flush with its app's next report, which would flatter the merging.
func (r *dayRun) keptTime() claim {
	limit := defaultInterval - defaultFlush - reporting.MaxJitter(defaultInterval)
	got := r.delays.percentile(99)
	return claimf(got < limit, "99%% of batches were less than %v late, in the platform's time (%.2f s); if not, lower --speed", limit, got.Seconds())
}

func (c *dayCmd) pace(r *dayRun) string {
	return fmt.Sprintf("Time ran %d times as fast, with a flush every %v. In the platform's time, the median batch was acknowledged %.2f s after its moment.",
		c.Speed, c.flush(), r.delays.percentile(50).Seconds())
}

func (c *dayCmd) sliceReport(r *dayRun, day, apps []appPlan) string {
	times, byApps := timesOver(day, apps, c.Span)
	var b strings.Builder
	b.WriteString("\n| | The slice, measured | The day, extrapolated |\n|---|--:|--:|\n")
	count := func(title string, n int) {
		fmt.Fprintf(&b, "| %s | %s | %s M |\n", title, comma(n), comma(int(float64(n)*times/1e6)))
	}
	size := func(title string, bytes int64) {
		fmt.Fprintf(&b, "| %s | %s | %s |\n", title, humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(float64(bytes)*times)))
	}
	cpu := func(title string, f footprint) {
		fmt.Fprintf(&b, "| %s | %.1f s | %.2f cores |\n", title, f.cpu.Seconds(), f.cpu.Seconds()*times/dayLength.Seconds())
	}
	count("Batches in", r.batches)
	count("Points in", r.points)
	size("Bytes in, compressed", int64(r.batchBytes))
	count("Events out", r.events)
	count("Of those, `"+byHostName+"`", r.total(named(byHostName)).events)
	size("Events as JSON", int64(r.eventBytes))
	size("Bytes to Kafka, compressed, one replica", r.kafka)
	size("Bytes through the journal", r.journal)
	size("Bytes through the outbox", r.outbox)
	size("Bytes of batch ids", r.ids)
	size("All that the reducer wrote to disk", r.reducer.written)
	size("The store's size", r.store)
	size("All that the query process wrote to disk", r.query.written)
	cpu("The reducer's CPU", r.reducer)
	cpu("The query process's CPU", r.query)

	containers, largest := 0, 0
	for _, a := range apps {
		containers, largest = containers+a.size, max(largest, a.size)
	}
	item := func(format string, args ...any) { fmt.Fprintf(&b, "- "+format+"\n", args...) }
	b.WriteString("\n")
	item("The slice is %v of one in %d apps: %s apps with %s containers, %s in the largest. %s", c.Span, c.OneIn, comma(len(apps)), comma(containers), comma(largest), c.pace(r))
	item("The day has %s apps and %s containers. Its column is the slice's times %s, the ratio of their containers' running time; that of their apps' is %s.",
		comma(dayApps), comma(dayContainers), comma(int(times)), comma(int(byApps)))
	item("Cores are a mean over the day, and leave out Kafka's. The reducer was offered %.0f%% of the platform's rate of batches.",
		100*float64(c.Speed)*dayLength.Seconds()/c.Span.Seconds()/times)
	item("Points an event, over apps of all sizes: %.1f, or %.1f without `%s`.", float64(r.points)/float64(r.events), r.total(notByHost).pointsPerEvent(), byHostName)
	item("Peak RSS: the reducer %s, the query process %s.", mib(float64(r.reducer.peakRSS)), mib(float64(r.query.peakRSS)))
	item("In Kafka, each series' sum in each window equalled what was sent. So did each app's counters in the store.")
	item("HiCam: %s.", describe(c.Hicam, c.HicamEnv, c.HicamArg))
	return b.String()
}

func sharingReport(r *dayRun, apps []appPlan, origin time.Time, pace string) string {
	byID := map[string]appPlan{}
	for _, a := range apps {
		byID[a.id()] = a
	}
	allRunning := func(k entryKey) bool {
		a, start := byID[k.app], time.UnixMilli(k.window).Sub(origin)
		return start >= a.start+a.ramp() && start+defaultWindow <= a.start+a.life-a.ramp()
	}
	var b strings.Builder
	b.WriteString("\n| Metric | Points | Events | Points an event | In windows where all containers ran |\n|---|--:|--:|--:|--:|\n")
	row := func(title string, pass func(entryKey) bool) {
		all, steady := r.total(pass), "none"
		if e := r.total(func(k entryKey) bool { return pass(k) && allRunning(k) }); e.events > 0 {
			steady = fmt.Sprintf("%.1f", e.pointsPerEvent())
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %.1f | %s |\n", title, comma(all.points), comma(all.events), all.pointsPerEvent(), steady)
	}
	for _, name := range []string{"fs.bytes", "fs.calls", "fs.latency_seconds", "fs.errors"} {
		row("`"+name+"`", named(name))
	}
	row("All of those", notByHost)
	row("`"+byHostName+"`, from the points of `fs.bytes`", named(byHostName))
	a := apps[0]
	fmt.Fprintf(&b, "\n- %d apps of %d containers, which read the same %d paths. Each app lives for %v; its containers start within the first %v, and exit within the last.\n",
		len(apps), a.size, a.paths, a.life, a.ramp())
	fmt.Fprintf(&b, "- %s\n- With `%s`, there are %.1f points an event. In Kafka, each series' sum in each window equalled what was sent.\n",
		pace, byHostName, float64(r.points)/float64(r.events))
	return b.String()
}
