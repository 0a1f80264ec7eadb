package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

const grafanaConfig = `
zones:
  hosts: {"dca-*": dca, "gcp-*": gcp}
  paths: {"hdfs://nn": dca, "gs://": gcp}
owners:
  users: {u0: ads, u1: maps, u2: maps}
`

// A grafanaReport is one container's batch, with the tags that the reducer should derive.
type grafanaReport struct {
	window               time.Time
	tags                 map[string]string
	bytes, calls, errors float64
}

// grafanaTraffic is what was sent, and the naive answers about it.
type grafanaTraffic struct {
	reports []grafanaReport
	// chosen is what the variables leave, as tag=value.
	chosen []string
}

type (
	// A grafanaAnswer is a panel's values by series, for a stretch that is open on the left.
	grafanaAnswer  func(after, upTo time.Time) map[string]float64
	grafanaMeasure func([]grafanaReport) float64
)

// sendGrafanaTraffic fills the hours before end, and its last minutes most.
func sendGrafanaTraffic(t *testing.T, s *server, end time.Time) *grafanaTraffic {
	random, traffic := rand.New(rand.NewPCG(4, 4)), &grafanaTraffic{}
	for i := range 150 {
		app, store := random.IntN(13), random.IntN(3)
		zone, home := []string{"dca", "gcp"}[app%2], []string{"dca", "gcp", "unknown"}[store]
		dataset := fmt.Sprint([]string{"hdfs://nn", "gs://b", "s3://b"}[store], "/t", random.IntN(2))
		r := grafanaReport{
			window: end.Add(-time.Duration(1+random.IntN([]int{8, 150, 150, 150, 50 * 60}[i%5])) * time.Minute),
			bytes:  float64(1 + random.Int64N(1<<40)), calls: float64(100 + random.IntN(9)), errors: float64(1 + random.IntN(99)),
			tags: map[string]string{
				"app": fmt.Sprint("app-", app), "user": fmt.Sprint("u", app%3), "owner": []string{"ads", "maps", "maps"}[app%3],
				"host": fmt.Sprint(zone, "-", random.IntN(3)), "dataset": dataset, "path": fmt.Sprint(dataset, "/day=", random.IntN(2)),
				"op": "read", "src_zone": home, "dst_zone": zone, "cross_zone": fmt.Sprint(home != zone),
				"call": []string{"open", "list"}[i%2], "member": fmt.Sprint("m", random.IntN(60)), "region": []string{"eu", "us"}[random.IntN(2)],
			},
		}
		if random.IntN(3) == 0 {
			r.tags["op"], r.tags["src_zone"], r.tags["dst_zone"] = "write", zone, home
		}
		if home == "unknown" {
			r.tags["cross_zone"] = home
		}
		at, tags := r.window.Add(20*time.Second).Format(time.RFC3339), r.tags
		eventuallyOK(t, s, `{"id": "io-%d", "time": %q, "tags": {"app": %q, "user": %q, "host": %q},
			"counters": [{"name": "fs.bytes", "value": %.0f, "tags": {"path": %q, "op": %q}},
				{"name": "fs.calls", "value": %v, "tags": {"call": %q}}, {"name": "fs.errors", "value": %v, "tags": {"call": %q}}],
			"histograms": [{"name": "fs.latency_seconds", "tags": {"call": %q}, "buckets": [{"gt": %d, "le": %d, "count": 2}]}]}`,
			i, at, tags["app"], tags["user"], tags["host"], r.bytes, tags["path"], tags["op"],
			r.calls, tags["call"], r.errors, tags["call"], tags["call"], 1+4*(i%2), 2+4*(i%2))
		eventuallyOK(t, s, `{"time": %q, "sets": [{"name": "active_users", "tags": {"region": %q}, "members": [%q]}]}`, at, tags["region"], tags["member"])
		traffic.reports = append(traffic.reports, r)
	}
	s.AwaitDelivery()
	s.AwaitFeeds()
	return traffic
}

// by measures the reports whose windows end in the stretch, by some comma-separated tags.
func (g *grafanaTraffic) by(tags string, measure grafanaMeasure, where ...string) grafanaAnswer {
	return func(after, upTo time.Time) map[string]float64 {
		groups, values := map[string][]grafanaReport{}, map[string]float64{}
		for _, r := range g.reports {
			if r.window.Before(after) || !r.window.Before(upTo) || slices.ContainsFunc(slices.Concat(where, g.chosen), func(w string) bool {
				tag, value, _ := strings.Cut(w, "=")
				return r.tags[tag] != value
			}) {
				continue
			}
			series := model.Metric{}
			for tag := range strings.FieldsSeq(strings.ReplaceAll(tags, ",", " ")) {
				series[model.LabelName(tag)] = model.LabelValue(r.tags[tag])
			}
			groups[series.String()] = append(groups[series.String()], r)
		}
		for series, reports := range groups {
			values[series] = measure(reports)
		}
		return values
	}
}

func grafanaSum(of func(grafanaReport) float64) grafanaMeasure {
	return func(reports []grafanaReport) (sum float64) {
		for _, r := range reports {
			sum += of(r)
		}
		return sum
	}
}

func grafanaDistinct(tag string) grafanaMeasure {
	return func(reports []grafanaReport) float64 {
		seen := map[string]bool{}
		for _, r := range reports {
			seen[r.tags[tag]] = true
		}
		return float64(len(seen))
	}
}

func (a grafanaAnswer) perSecond() grafanaAnswer {
	return a.over(func(after, upTo time.Time) map[string]float64 {
		return map[string]float64{"{}": upTo.Sub(after).Seconds()}
	})
}

// over divides by an answer that has one series.
func (a grafanaAnswer) over(whole grafanaAnswer) grafanaAnswer {
	return func(after, upTo time.Time) map[string]float64 {
		values := a(after, upTo)
		for series := range values {
			values[series] /= whole(after, upTo)["{}"]
		}
		return values
	}
}

func (a grafanaAnswer) last(span time.Duration) grafanaAnswer {
	return func(_, upTo time.Time) map[string]float64 { return a(upTo.Add(-span), upTo) }
}

// top keeps the series that are the k largest of a stretch.
func (a grafanaAnswer) top(k int, from, to time.Time) grafanaAnswer {
	return func(after, upTo time.Time) map[string]float64 {
		totals, values := a(from, to), a(after, upTo)
		ranked := slices.Sorted(maps.Values(totals))
		maps.DeleteFunc(values, func(series string, _ float64) bool {
			return totals[series] == 0 || totals[series] < ranked[max(0, len(ranked)-k)]
		})
		return values
	}
}

// period answers for the days, in UTC, that are in one period with the stretch's end.
func (a grafanaAnswer) period(of func(time.Time) int) grafanaAnswer {
	return func(_, at time.Time) map[string]float64 {
		const day = 24 * time.Hour
		from, to := at.UTC().Truncate(day), at.UTC().Truncate(day)
		for of(from.Add(-day)) == of(at.UTC()) {
			from = from.Add(-day)
		}
		for of(to) == of(at.UTC()) {
			to = to.Add(day)
		}
		return a(from, to)
	}
}
