package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// recorder is where a container's measurements go: to a reporter, or into a
// batch of the past.
type recorder interface {
	Add(name string, tags map[string]string, delta int64)
	ReportGauge(name string, tags map[string]string, value float64)
	// timeCalls records n times whose logarithms spread normally around median.
	timeCalls(name string, tags map[string]string, median time.Duration, n int64)
}

const latencySpread = 0.7

// busy returns how long the job has run in all, up to t after the demo's start,
// and the number of its latest run.
func (j *job) busy(t time.Duration) (total time.Duration, run int64) {
	if j.retired != 0 {
		t = min(t, j.retired)
	}
	if t -= j.first; t <= 0 {
		return 0, 0
	}
	runs := (t - 1) / j.every
	return runs*j.lasts + min(t-runs*j.every, j.lasts), int64(runs)
}

// containerTags says who one container of one run is.
func (s *simulation) containerTags(j *job, run int64, container int) map[string]string {
	app := j.name + "-" + s.start.Add(j.first+time.Duration(run)*j.every).Format("0102-1504")
	return map[string]string{
		"app": app, "container": fmt.Sprintf("c%02d", container+1), "user": j.user, "engine": j.engine, "zone": j.zone,
		"host":      fmt.Sprintf("%s-worker-%02d", j.zone, 1+(xxhash.Sum64String(app)%12+uint64(container))%12),
		"simulated": "true",
	}
}

// work records what a job does in so many seconds around at. Seconds that several
// containers share are divided among them by the caller.
func (j *job) work(r recorder, at time.Time, seconds float64) {
	var moved, remote float64
	for _, f := range j.flows {
		bytes := f.megabytes * 1e6 * seconds * load(at, j.name+f.dataset)
		r.Add("fs.bytes", map[string]string{"path": f.partition(at), "op": f.op}, int64(bytes))
		if moved += bytes; !isIn(f.dataset, j.zone) {
			remote += bytes
		}
	}
	// Calls to another zone are slower, and fail more often.
	distance := 1 + 5*remote/moved
	for _, c := range calls {
		tags, n := map[string]string{"call": c.name}, roundAtRandom(moved/1e9*c.perGigabyte)
		if n == 0 {
			continue
		}
		r.Add("fs.calls", tags, n)
		r.Add("fs.errors", tags, roundAtRandom(float64(n)*c.failureShare*distance))
		r.timeCalls("fs.latency_seconds", tags, time.Duration(float64(c.median)*distance*load(at, j.name)), n)
	}
	r.ReportGauge("fs.open_streams", nil, math.Round(float64(8*len(j.flows))*load(at, j.name)))
}

func isIn(dataset, zone string) bool {
	return strings.HasPrefix(dataset, "hdfs://"+zone) || zone == "gcp-east" && strings.HasPrefix(dataset, "gs://")
}

// partition picks a path, and a recent one more often.
func (f flow) partition(at time.Time) string {
	if f.days == 0 {
		return f.dataset
	}
	age := int(float64(f.days) * math.Pow(rand.Float64(), 2.5))
	return f.dataset + "/day=" + at.AddDate(0, 0, -age).Format(time.DateOnly)
}

// load is about 1. It follows the day, wanders in a way of its own for each name,
// and is a little noisy.
func load(at time.Time, name string) float64 {
	phase := float64(xxhash.Sum64String(name) % 1000)
	wave := func(period time.Duration, shift float64) float64 {
		return math.Sin(2*math.Pi*float64(at.Unix())/period.Seconds() + shift)
	}
	return 1 + 0.2*wave(day, -2) + 0.1*wave(23*time.Minute, phase) + 0.06*wave(170*time.Second, 2*phase) + 0.08*(rand.Float64()-0.5)
}

// roundAtRandom is right on average, so that rare things still happen.
func roundAtRandom(x float64) int64 { return int64(x + rand.Float64()) }
