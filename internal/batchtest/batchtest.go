// Package batchtest makes random, valid batches for property tests.
package batchtest

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hicam/hicam/wire"
)

// Epoch is the start of the few minutes that batches' times fall in.
var Epoch = time.Date(1999, 12, 31, 23, 58, 0, 0, time.UTC)

// The values are few, so that series meet; some would merge if a key were
// made by joining text.
var tagValues = []struct {
	key    string
	values []string
}{
	{"app", []string{"app_1", "app_2", "ads-7"}},
	{"container", []string{"c1", "c2", "c3"}},
	{"host", []string{"dca-1", "phx-1", "elsewhere"}},
	{"user", []string{"etl", "ana", "etl,op=read"}},
	{"op", []string{"read", "write", "list"}},
	{"zone", []string{"dca", "gcp"}},
	{"path", []string{"hdfs://nn1/trips/day=1/h=2", "hdfs://nn1/trips/day=2", "gs://lake/t", "/a,zone=x", "/a", "k=v", "/\"\\\n\x00<&>\u2028", "/路径/é/😀"}},
	{"odd \"key\"\n", []string{"=", ",", " "}},
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func tags(rng *rand.Rand, percent int) (m map[string]string) {
	for _, t := range tagValues {
		if rng.IntN(100) < percent {
			if m == nil {
				m = map[string]string{}
			}
			m[t.key] = pick(rng, t.values...)
		}
	}
	return m
}

// Random returns a batch with an id, a time and up to n points, or runs of them.
func Random(rng *rand.Rand, n int) wire.Batch {
	b := wire.Batch{
		ID:   fmt.Sprintf("%x", rng.Uint64()),
		Time: Epoch.Add(time.Duration(rng.IntN(150_000)) * time.Millisecond),
		Tags: tags(rng, pick(rng, 0, 30, 90)),
	}
	percent := pick(rng, 0, 10, 50)
	for range rng.IntN(n + 1) {
		name, tags := pick(rng, "fs.bytes", "fs.bytes", "fs.calls", "users"), tags(rng, percent)
		switch rng.IntN(7) {
		case 0:
			// Sums of these are exact in any order.
			b.Gauges = append(b.Gauges, wire.Gauge{Name: name, Tags: tags, Value: float64(rng.IntN(2001)-1000) / 4})
		case 1:
			b.Histograms = append(b.Histograms, wire.Histogram{Name: name, Tags: tags, Buckets: buckets(rng)})
		case 2:
			s := wire.Set{Name: name, Tags: tags, IDs: pick(rng, "", "hash64", "uuid", "integer")}
			for range 1 + rng.IntN(4) {
				format := map[string]string{"uuid": "123e4567-e89b-12d3-a456-%012d", "integer": "%d"}[s.IDs]
				if format == "" {
					format = "user %d"
				}
				s.Members = append(s.Members, fmt.Sprintf(format, rng.IntN(20)))
			}
			b.Sets = append(b.Sets, s)
		default:
			value := pick(rng, 0, 1, -1, rng.Int64N(1<<30), 1<<53+1, math.MaxInt64, math.MinInt64)
			b.Counters = append(b.Counters, wire.Counter{Name: name, Tags: tags, Value: value})
			for range pick(rng, 0, 0, 0, 0, 8) { // a run with the same keys
				tags = maps.Clone(tags)
				for _, t := range tagValues {
					if tags[t.key] != "" {
						tags[t.key] = pick(rng, t.values...)
					}
				}
				b.Counters = append(b.Counters, wire.Counter{Name: name, Tags: tags, Value: pick(rng, value, 1)})
			}
		}
	}
	return b
}

func buckets(rng *rand.Rand) (list []wire.Bucket) {
	for range 1 + rng.IntN(3) {
		list = append(list, wire.Bucket{
			GT:    pick(rng, nil, new(0.0), new(math.Inf(-1))),
			LE:    pick(rng, 1e-9, 0.25, 1e21, math.Inf(1)),
			Count: pick[int64](rng, 1, 7, math.MaxInt64),
		})
	}
	return list
}
