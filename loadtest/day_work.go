package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hicam/hicam/internal/reporting"
)

const (
	fileEvery    = 500 * time.Millisecond // in each container
	bytesPerCall = 128 << 10
	timedOneIn   = 64 // of reads and writes, as in the Hadoop client
)

// The median time that each call takes.
var callTimes = map[string]time.Duration{
	"stat": time.Millisecond, "open": 3 * time.Millisecond, "read": 400 * time.Microsecond, "close": 50 * time.Microsecond,
	"list": 8 * time.Millisecond, "create": 12 * time.Millisecond, "write": 200 * time.Microsecond, "rename": 6 * time.Millisecond,
}

var callTags = func() map[string]map[string]string {
	tags := map[string]map[string]string{}
	for call := range callTimes {
		tags[call] = map[string]string{"call": call, "scheme": "hdfs"}
	}
	return tags
}()

// recorder is what a metered file system uses of a reporter.
type recorder interface {
	Add(name string, tags map[string]string, delta int64)
	ReportTimer(name string, tags map[string]string, d time.Duration)
}

// A worker is a container. It reads a file from each of its app's paths in turn, and writes one for every ten.
type worker struct {
	tags        map[string]string
	inputs      []map[string]string
	output      map[string]string
	start, exit time.Time
	jitter      time.Duration // unless it has a real reporter, which draws its own

	rng  *rand.Rand
	file int
	next time.Time // when it is done with that file
}

func (a appPlan) workers(origin time.Time) []*worker {
	rng := rand.New(rand.NewPCG(uint64(a.number), 8))
	popular := func(n uint64) uint64 { return rand.NewZipf(rng, 1.1, 8, n).Uint64() }
	table := func(n uint64) string {
		return fmt.Sprintf("hdfs://nn%d/warehouse/db_%03d.db/fact_table_%05d", 1+n%4, n%400, n)
	}
	var inputs []map[string]string
	for len(inputs) < a.paths {
		dataset := table(popular(50_000))
		for day := range min(1+rng.IntN(14), a.paths-len(inputs)) {
			inputs = append(inputs, map[string]string{"op": "read", "path": dataset + "/day=" + origin.AddDate(0, 0, -day).Format(time.DateOnly)})
		}
	}
	output := map[string]string{"op": "write", "path": fmt.Sprintf("%s/run=%016x", table(popular(50_000)), rng.Uint64())}
	user, zone := fmt.Sprintf("svc_%04d", popular(5000)), []string{"dca1", "dca4", "phx2"}[rng.IntN(3)]
	upTo := func(d time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(d))) }

	workers := make([]*worker, a.size)
	for i := range workers {
		start := origin.Add(a.start + upTo(a.ramp()))
		workers[i] = &worker{
			tags: map[string]string{
				"app": a.id(), "container": fmt.Sprintf("container_1798192800000_%07d_01_%06d", a.number, i+1),
				"host": fmt.Sprintf("worker%04d-%s", rng.IntN(dayHosts/3), zone), "user": user, "engine": "spark", "zone": zone,
			},
			inputs: inputs, output: output, start: start, exit: origin.Add(a.start + a.life - upTo(a.ramp())),
			jitter: upTo(reporting.MaxJitter(defaultInterval)),
			rng:    rand.New(rand.NewPCG(rng.Uint64(), 9)), file: rng.IntN(10 * a.paths), next: start.Add(fileEvery),
		}
	}
	return workers
}

// work does the next file.
func (w *worker) work(r recorder) {
	w.call(r, "stat")
	if w.rng.IntN(100) == 0 {
		r.Add("fs.errors", callTags["stat"], 1)
	}
	w.stream(r, "open", w.inputs[w.file%len(w.inputs)])
	if w.file%10 == 0 {
		w.call(r, "list")
		w.stream(r, "create", w.output)
		w.call(r, "rename")
	}
	w.file, w.next = w.file+1, w.next.Add(fileEvery)
}

func (w *worker) stream(r recorder, opening string, file map[string]string) {
	w.call(r, opening)
	op, size := file["op"], 1+int64(logNormal(w.rng, 8<<20, 1))
	calls := 1 + size/bytesPerCall
	r.Add("fs.bytes", file, size)
	r.Add("fs.calls", callTags[op], calls)
	for range (calls + w.rng.Int64N(timedOneIn)) / timedOneIn {
		w.time(r, op)
	}
	w.call(r, "close")
}

func (w *worker) call(r recorder, call string) {
	r.Add("fs.calls", callTags[call], 1)
	w.time(r, call)
}

func (w *worker) time(r recorder, call string) {
	r.ReportTimer("fs.latency_seconds", callTags[call], time.Duration(logNormal(w.rng, float64(callTimes[call]), 0.7)))
}
