package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// A job is one measurement, as a child process is told of it.
type job struct {
	Kind    string // a key of jobKinds, or "clickhouse"
	IDs     uint64 // the true count; for days, the members of one
	Hash    bool   // a SQL peer counts 64-bit hashes instead of texts
	Presize bool   // a Go map is told the count beforehand
	Threads int
	Memory  int64
	Dir     string
}

// cost is what a part of a job took. CPU is the whole process's, user and system.
type cost struct{ CPU, Wall time.Duration }

// An outcome is what a child reports. Sizes are in bytes, and zero if not measured.
type outcome struct {
	Count   uint64
	Work    cost // making the ids, adding them and counting
	Making  cost // making the same ids alone
	PeakRSS int64
	Heap    int64
	Stored  int64
	Written int64
	Members uint64        // of all days, repeats included
	Median  time.Duration // of a lookup
	P99     time.Duration
	Sample  uint64 // a SQL peer's sampleSum
	Version string
}

var jobKinds = map[string]func(context.Context, job, *outcome) error{
	"hash64":          hash64Job,
	"uuid":            uuidJob,
	"integer":         integerJob(activeID),
	"snowflake":       integerJob(snowflakeID),
	"small":           smallSetsJob,
	"spill":           spillJob,
	"days":            daysJob,
	"union":           unionJob,
	"lookup":          lookupJob,
	"map":             mapJob,
	"small-maps":      smallMapsJob,
	"chunked-roaring": chunkedRoaringJob,
	"integer-roaring": integerRoaringJob,
	"duckdb":          duckDBJob,
}

func (j job) run(ctx context.Context) (o outcome, err error) {
	kind, ok := jobKinds[j.Kind]
	if !ok {
		return o, fmt.Errorf("unknown kind of job %q", j.Kind)
	}
	if err := kind(ctx, j, &o); err != nil {
		return o, err
	}
	// The peak that wait4 would give the parent starts from the parent's own.
	o.PeakRSS, err = procBytes("/proc/self/status", "VmHWM")
	return o, err
}

func serveJob(ctx context.Context, spec string) error {
	var j job
	if err := json.Unmarshal([]byte(spec), &j); err != nil {
		return err
	}
	o, err := j.run(ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(o)
}

// inChild runs a job in a process of its own, with none of the caller's environment, so that
// nothing in the shell tunes it unseen.
func (c *distinctCmd) inChild(ctx context.Context, j job) (o outcome, err error) {
	spec, err := json.Marshal(j)
	if err != nil {
		return o, err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "distinct", "--job", string(spec))
	if j.Kind == "clickhouse" {
		q := clickHouseQueries(j)
		cmd = exec.CommandContext(ctx, c.Python, "-c", clickHouseScript, q.sample, q.making, q.count)
	}
	cmd.Dir, cmd.Env, cmd.Stderr = j.Dir, []string{"TMPDIR=" + j.Dir}, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return o, err
	}
	err = json.Unmarshal(out, &o)
	return o, err
}

// spend adds what work takes to c.
func (c *cost) spend(work func() error) error {
	cpu, start := cpuTime(), time.Now()
	err := work()
	c.CPU += cpuTime() - cpu
	c.Wall += time.Since(start)
	return err
}

func cpuTime() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // fails only on bad arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// fill measures a Go contender: add gets every id of the stream, and then count is called.
// Heap is the larger of before and after the count, which may complete buffered adds.
func fill[ID any](o *outcome, ids uint64, id func(index uint64) ID, start func(), add func(uint64, ID) error, count func() uint64) error {
	feed := func(add func(uint64, ID) error) error {
		for index := range indexes(0, streamLength(ids)) {
			if err := add(index, id(index)); err != nil {
				return err
			}
		}
		return nil
	}
	_ = o.Making.spend(func() error { return feed(func(uint64, ID) error { return nil }) })
	before := liveHeap()
	if err := o.Work.spend(func() error { start(); return feed(add) }); err != nil {
		return err
	}
	filled := liveHeap()
	_ = o.Work.spend(func() error { o.Count = count(); return nil })
	o.Heap = max(filled, liveHeap()) - before
	runtime.KeepAlive(count) // and so the set
	return nil
}

// texts returns a maker of text ids, each valid until the next.
func texts() func(index uint64) []byte {
	buf := make([]byte, 0, 128) // more than a cache line, so that two makers share none
	return func(index uint64) []byte { return textID(buf, index) }
}
