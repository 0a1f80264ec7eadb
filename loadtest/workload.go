package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	pathsPerApp      = 250
	containersPerApp = 50
	pointsPerRequest = pathsPerApp * len(metricNames) * len(ops)
	// A prime, so that an app's containers never share an order.
	orderCount = 61
)

var (
	metricNames = [...]string{"fs.bytes", "fs.ops"}
	ops         = [...]string{"read", "write"}
)

// A slot is one of an app's series.
type slot uint16

func (s slot) path() int { return int(s) / 4 }
func (s slot) name() int { return int(s) / 2 % 2 }
func (s slot) op() int   { return int(s) % 2 }

func slotOf(path, name, op int) slot { return slot(path*4 + name*2 + op) }

type app struct {
	id, user, engine, zone string
	paths                  [pathsPerApp]string
}

// workload is a fixed sequence of requests. Each is one container's report of
// all its app's series. The apps take turns, so any stretch of as many requests
// as there are apps touches every series.
type workload struct {
	apps     []app
	requests int
	orders   [orderCount][pointsPerRequest]slot
	// time stamps every point, so that a series is live in one window at a time.
	time time.Time
}

func newWorkload(series, points int) *workload {
	w := &workload{apps: make([]app, series/pointsPerRequest), requests: points / pointsPerRequest, time: time.Now().Truncate(time.Second).UTC()}
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func(words ...string) string { return words[rng.IntN(len(words))] }
	for i := range w.apps {
		a := &w.apps[i]
		a.id = fmt.Sprintf("application_1798192800000_%06d", i)
		a.user = fmt.Sprintf("svc_%s_%02d", pick("etl", "ml", "bi", "ads"), rng.IntN(40))
		a.engine, a.zone = pick("spark", "spark", "hive", "flink"), pick("dca1", "dca4", "phx2")
		var table string
		for p := range a.paths {
			if p%10 == 0 { // ten days each of 25 tables
				table = fmt.Sprintf("hdfs://nn%d/warehouse/%s/%s_%04x%02d", 1+rng.IntN(4), pick("rides", "payments", "maps", "marketing"),
					pick("trips", "events", "sessions", "ledger"), rng.IntN(1<<16), p/10)
			}
			a.paths[p] = fmt.Sprintf("%s/day=2026-12-%02d", table, 10+p%10)
		}
	}
	for i := range w.orders {
		for j, s := range rng.Perm(pointsPerRequest) {
			w.orders[i][j] = slot(s)
		}
	}
	return w
}

func (w *workload) series() int { return len(w.apps) * pointsPerRequest }

// request is what one request says, in whatever format.
type request struct {
	id, container, host string
	app, order          int
	values              [pointsPerRequest]int64 // by slot
}

// fill makes r the nth request.
func (w *workload) fill(r *request, n int) {
	r.app = n % len(w.apps)
	round := n / len(w.apps)
	container := round % containersPerApp
	r.order = (r.app + round) % orderCount
	var rng rand.PCG
	rng.Seed(uint64(n), 2)
	r.id = fmt.Sprintf("%016x%016x", rng.Uint64(), n)
	r.container = fmt.Sprintf("container_1798192800000_%06d_01_%06d", r.app, container)
	r.host = fmt.Sprintf("worker%04d-%s", (r.app*131+container*17)%2000, w.apps[r.app].zone)
	for s := range r.values {
		// Never zero, so that losing any one point shows. Bytes spread from 2^8 to 2^31.
		x, bits := rng.Uint64(), uint64(8)
		if slot(s).name() == 0 {
			bits += x >> 32 % 24
		}
		r.values[s] = 1 + int64(x&(1<<bits-1))
	}
}

// batchTags returns the keys and values that all of the request's points share.
func (w *workload) batchTags(r *request) [6][2]string {
	a := &w.apps[r.app]
	return [...][2]string{{"app", a.id}, {"container", r.container}, {"engine", a.engine}, {"host", r.host}, {"user", a.user}, {"zone", a.zone}}
}
