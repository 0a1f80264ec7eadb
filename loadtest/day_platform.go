package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/reporting"
)

// The platform's day.
const (
	dayLength     = 24 * time.Hour
	dayApps       = 400_000
	dayContainers = 6_700_000
	dayHosts      = 10_000
	medianLife    = 3 * time.Minute
	longestLife   = 6 * time.Hour
)

// HiCam's defaults, in the platform's time.
const (
	defaultInterval = 10 * time.Second
	defaultFlush    = 5 * time.Second
	defaultWindow   = time.Minute
)

// An appPlan's times count from the start of the replay.
type appPlan struct {
	number, size, paths int
	start, life         time.Duration
}

func (a appPlan) id() string { return fmt.Sprintf("application_1798192800000_%07d", a.number) }

// ramp is how long an app's containers take to start, and again to exit.
func (a appPlan) ramp() time.Duration { return a.life / 10 }

// within is how much of the app's life falls in the replay.
func (a appPlan) within(span time.Duration) time.Duration {
	return max(0, min(span, a.start+a.life)-max(0, a.start))
}

func logNormal(rng *rand.Rand, median, sigma float64) float64 {
	return median * math.Exp(sigma*rng.NormFloat64())
}

// planDay returns every app of the day that ends with the replay, which thus begins with a busy platform.
func planDay(span time.Duration) []appPlan {
	rng := rand.New(rand.NewPCG(1, 7))
	weights, total := make([]float64, dayApps+1), 0.0 // cumulative, so that rounding loses no container
	for i := range dayApps {
		total += logNormal(rng, 1, 1.4)
		weights[i+1] = total
	}
	spare := func(i int) int { return int(math.Round(weights[i] / total * (dayContainers - dayApps))) }
	apps := make([]appPlan, dayApps)
	for i := range apps {
		apps[i] = appPlan{
			number: i, size: 1 + spare(i+1) - spare(i),
			paths: min(500, 1+int(logNormal(rng, 10, 1))),
			start: span - dayLength + time.Duration(rng.Int64N(int64(dayLength))),
			life:  min(longestLife, max(10*time.Second, time.Duration(logNormal(rng, float64(medianLife), 1.25)))),
		}
	}
	return apps
}

// sliceOf takes one in n of the apps that run during the replay. It goes through them in
// order of weight, since a random sample would have too many or too few of the largest.
func sliceOf(day []appPlan, span time.Duration, n int) (slice []appPlan) {
	running := slices.DeleteFunc(slices.Clone(day), func(a appPlan) bool { return a.within(span) == 0 })
	weight := func(a appPlan) float64 { return float64(a.size) * a.within(span).Seconds() }
	slices.SortFunc(running, func(a, b appPlan) int { return cmp.Compare(weight(b), weight(a)) })
	for i := n / 2; i < len(running); i += n {
		slice = append(slice, running[i])
	}
	return slice
}

// timesOver says how many times the slice the day is, in the running time of containers and of apps.
func timesOver(day, slice []appPlan, span time.Duration) (byContainers, byApps float64) {
	seconds := func(apps []appPlan, of func(appPlan) time.Duration) (containers, all float64) {
		for _, a := range apps {
			containers, all = containers+float64(a.size)*of(a).Seconds(), all+of(a).Seconds()
		}
		return containers, all
	}
	dayC, dayA := seconds(day, func(a appPlan) time.Duration { return a.life })
	sliceC, sliceA := seconds(slice, func(a appPlan) time.Duration { return a.within(span) })
	return dayC / sliceC, dayA / sliceA
}

// sharingApps returns n apps of 50 containers, each of which reads all of its app's paths between two reports.
//
// A flush that falls within an app's jitter splits its report in two, and does so every time, as the flush
// interval divides the report interval. So the apps' offsets are spread evenly, or the result would be luck.
func sharingApps(n int, life time.Duration) (apps []appPlan) {
	step := defaultInterval / time.Duration(n)
	for number := 0; len(apps) < n; number++ {
		i := time.Duration(len(apps))
		a := appPlan{number: number, size: containersPerApp, paths: 10, start: i * min(life, defaultWindow) / time.Duration(n), life: life}
		if (reporting.AppOffset(a.id(), defaultInterval) - i*step).Abs() < step/10 {
			apps = append(apps, a)
		}
	}
	return apps
}
