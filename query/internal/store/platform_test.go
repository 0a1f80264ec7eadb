package store

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/hicam/hicam/wire"
)

// A platform is the benchmark's generator. A fixed number of apps run at any time. Most
// end within minutes and a few run for hours; each reads partitions of popular datasets,
// and writes to a path of its own.
type platform struct {
	r                *rand.Rand
	datasets, users  *rand.Zipf
	running          []*app
	started, emitted int
	minute           time.Time
	next             int  // the app that reports next
	decoded          bool // no two events share a map or a value, as when they come from Kafka
}

type app struct {
	minutesLeft int
	scale       float64
	bytes       []map[string]string // the tags of its series
	latency     []map[string]string
	streams     map[string]string
}

// About 400,000 apps a day.
const runningApps = 1850

var zones = []string{"dca1", "phx2", "gcp-us-east4", "aws-us-west-2"}

func newPlatform(start time.Time) *platform {
	r := rand.New(rand.NewPCG(4, 4))
	return &platform{r: r, datasets: rand.NewZipf(r, 1.1, 8, 50_000), users: rand.NewZipf(r, 1.2, 4, 5000), running: make([]*app, runningApps), minute: start}
}

func (p *platform) newApp() *app {
	p.started++
	user := int(p.users.Uint64())
	base := []string{"app", fmt.Sprintf("application_1735689600000_%07d", p.started), "user", fmt.Sprint("svc-user-", user),
		"engine", pick(p.r, "spark", "spark", "spark", "presto", "flink"), "zone", zones[user%len(zones)], "owner", fmt.Sprint("team-", user%300)}
	tags := func(more ...string) map[string]string { return counter(p.minute, 0, append(more, base...)...).Tags }
	pareto := func(least, shape, most float64) int { return int(min(most, least/math.Pow(p.r.Float64(), 1/shape))) }
	a := &app{minutesLeft: pareto(2, 1.3, 1440), scale: math.Exp(16 + 2*p.r.NormFloat64()), streams: tags()}
	for i := range 1 + pareto(2, 1.4, 500) {
		n := int(p.datasets.Uint64())
		dataset := fmt.Sprintf("hdfs://namenode-%s.example.com:8020/warehouse/tablespace/db_%03d.db/fact_table_%05d", zones[n%len(zones)], n%400, n)
		op, src, dst := "read", zones[n%len(zones)], base[7]
		path := dataset + "/datestr=" + p.minute.AddDate(0, 0, -pareto(1, 0.8, 700)).Format(time.DateOnly)
		if i == 0 {
			op, src, dst = "write", dst, src
			path += fmt.Sprintf("/run=%016x", p.r.Uint64())
		}
		a.bytes = append(a.bytes, tags("op", op, "path", path, "dataset", dataset, "src_zone", src, "dst_zone", dst, "cross_zone", strconv.FormatBool(src != dst)))
	}
	for _, call := range []string{"open", "list", "create", "rename"} {
		a.latency = append(a.latency, tags("call", call))
	}
	return a
}

// report returns the events of whole apps, at least n, and how many rows they make.
func (p *platform) report(n int) (events []wire.Event, rows int) {
	for len(events) < n {
		a := p.running[p.next]
		if a == nil || a.minutesLeft == 0 {
			a = p.newApp()
			p.running[p.next] = a
		}
		a.minutesLeft--
		add := func(kind wire.Kind, name string, tags map[string]string) *wire.Event {
			events = append(events, wire.Event{Kind: kind, Name: name, WindowStart: p.minute.UnixMilli(), WindowMS: 60_000, Tags: tags})
			rows++
			return &events[len(events)-1]
		}
		for _, tags := range a.bytes {
			add(wire.KindCounter, "fs.bytes", tags).Value = int64(a.scale * p.r.ExpFloat64())
		}
		streams := add(wire.KindGauge, "fs.open_streams", a.streams)
		streams.Min, streams.Max, streams.Sum, streams.Count = 1, float64(2+p.r.IntN(30)), float64(40+p.r.IntN(60)), 12
		if p.r.IntN(2) == 0 || len(a.bytes) > 50 {
			latency := add(wire.KindHistogram, "fs.latency_seconds", pick(p.r, a.latency...))
			for i, first := 0, p.r.IntN(60); i < 6; i++ {
				latency.Buckets = append(latency.Buckets, wire.Bucket{GT: new(latencyBound(first + i)), LE: latencyBound(first + i + 1), Count: 1 + p.r.Int64N(50)})
			}
			rows += len(latency.Buckets) - 1
		}
		if p.next = (p.next + 1) % runningApps; p.next == 0 {
			p.minute = p.minute.Add(time.Minute)
		}
	}
	// Kafka's partitions mix them.
	p.r.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for i := 0; p.decoded && i < len(events); i++ {
		own := make(map[string]string, len(events[i].Tags))
		for tag, text := range events[i].Tags {
			own[tag] = strings.Clone(text)
		}
		events[i].Tags = own
	}
	p.emitted += len(events)
	return events, rows
}

func latencyBound(i int) float64 { return 0.001 * math.Pow(1.05, float64(i)) }
