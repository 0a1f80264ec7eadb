package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// byHostName is the extra metric of HiCam's default rules.
const byHostName = "fs.bytes_by_host"

// ledger compares, series by series, what a server acknowledged with what it put out.
type ledger struct {
	w      *workload
	byHost bool // whether the output must have byHostName too
	apps   map[string]int
	paths  []map[string]int // by app

	mu            sync.Mutex
	acked, output []int64 // by app, then slot
	hostOutput    []int64 // by app
	owed          int64   // the sum of acked, less that of output
	events        int
	stray         error // the first event that is of no series
}

func newLedger(w *workload, byHost bool) *ledger {
	l := &ledger{w: w, byHost: byHost, apps: map[string]int{},
		acked: make([]int64, w.series()), output: make([]int64, w.series()), hostOutput: make([]int64, len(w.apps))}
	for i := range w.apps {
		paths := make(map[string]int, pathsPerApp)
		for p, path := range &w.apps[i].paths {
			paths[path] = p
		}
		l.apps[w.apps[i].id], l.paths = i, append(l.paths, paths)
	}
	return l
}

func (l *ledger) acknowledge(r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s, v := range &r.values {
		l.acked[r.app*pointsPerRequest+s] += v
		l.owed += v
	}
}

// observe takes one event or sample of the output. It does not keep tags.
func (l *ledger) observe(name string, tags map[string]string, value int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events++
	if !l.add(name, tags, value) && l.stray == nil {
		l.stray = fmt.Errorf("the output has %s %v, which the rule cannot have made of what was sent", name, tags)
	}
}

func (l *ledger) add(name string, tags map[string]string, value int64) bool {
	i, known := l.apps[tags["app"]]
	a, op := &l.w.apps[i], slices.Index(ops[:], tags["op"])
	if !known || op < 0 || tags["user"] != a.user || tags["engine"] != a.engine || tags["zone"] != a.zone || tags["container"] != "" {
		return false
	}
	if l.byHost && name == byHostName {
		l.hostOutput[i] += value
		return tags["host"] != ""
	}
	path, known := l.paths[i][tags["path"]]
	metric := slices.Index(metricNames[:], name)
	if !known || metric < 0 || tags["host"] != "" {
		return false
	}
	l.output[i*pointsPerRequest+int(slotOf(path, metric, op))] += value
	l.owed -= value
	return true
}

// settled reports whether as much has come out as went in. It is no check.
func (l *ledger) settled() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.owed <= 0
}

// check returns the number of events, or how the output is wrong.
func (l *ledger) check() (events int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var wrong int
	var first string
	differs := func(series func() string, got, want int64) {
		if got != want {
			if wrong++; wrong == 1 {
				first = fmt.Sprintf("%s has %d where %d was acknowledged", series(), got, want)
			}
		}
	}
	for i := range l.w.apps {
		a := &l.w.apps[i]
		var bytes int64
		for s := range slot(pointsPerRequest) {
			n := i*pointsPerRequest + int(s)
			differs(func() string {
				return fmt.Sprintf("%s of %s, %s %s,", metricNames[s.name()], a.id, ops[s.op()], a.paths[s.path()])
			}, l.output[n], l.acked[n])
			if s.name() == 0 {
				bytes += l.acked[n]
			}
		}
		if l.byHost {
			differs(func() string { return byHostName + " of " + a.id }, l.hostOutput[i], bytes)
		}
	}
	if wrong > 0 {
		err = fmt.Errorf("wrong totals: %d, of %d series; %s", wrong, len(l.acked), first)
	}
	return l.events, errors.Join(l.stray, err)
}
