package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hicam/hicam/wire"
	"golang.org/x/sync/errgroup"
)

const (
	churnContainers = 2    // of an app; each sends one batch
	churnPaths      = 25   // of a batch
	churnSample     = 5000 // one app in so many is checked path by path
)

// totals are sums by the value of one tag.
type totals map[string]int64

// churn is a workload in which no app, path, host, container or batch id comes back.
type churn struct {
	mu    sync.Mutex
	acked map[string]totals // by the question to /v1/sum that must give them
}

func newChurn() *churn { return &churn{acked: map[string]totals{}} }

func churnBatch(n int) *wire.Batch {
	rng, app := rand.New(rand.NewPCG(uint64(n), 3)), n/churnContainers
	b := &wire.Batch{
		ID: fmt.Sprintf("%016x%016x", rng.Uint64(), n),
		Tags: map[string]string{
			"app":       fmt.Sprintf("application_1798192800000_%07d", app),
			"container": fmt.Sprintf("container_1798192800000_%07d_01_%06d", app, n%churnContainers),
			"host":      fmt.Sprintf("worker%08d", n), "user": fmt.Sprintf("svc_%03d", app%160), "engine": "spark", "zone": "dca1",
		},
		Gauges:     []wire.Gauge{{Name: "fs.open_streams", Value: float64(rng.IntN(100))}},
		Histograms: []wire.Histogram{{Name: "fs.latency_seconds", Buckets: []wire.Bucket{{LE: 0.01, Count: 90}, {LE: 1, Count: 10}}}},
	}
	for p := range churnPaths {
		tags := map[string]string{"op": ops[p%2], "path": fmt.Sprintf("hdfs://nn1/warehouse/scratch/table_%08d_%d/run=%016x", n, p/5, rng.Uint64())}
		b.Counters = append(b.Counters,
			wire.Counter{Name: "fs.bytes", Tags: tags, Value: 1 + rng.Int64N(1<<30)},
			wire.Counter{Name: "fs.ops", Tags: tags, Value: 1 + rng.Int64N(1<<8)})
	}
	return b
}

func (c *churn) send(ctx context.Context, s *server, batches, rate int) error {
	const connections = 8
	transport := &http.Transport{MaxIdleConnsPerHost: connections}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, Timeout: retryLimit}
	t := target{url: s.url + wire.BatchesPath, header: http.Header{"Content-Type": {wire.ContentTypeProto}}}
	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for first := range connections {
		group.Go(func() error {
			for n := first; n < batches; n += connections {
				// A round of batches leaves together, and so shares an fsync.
				if err := sleep(ctx, time.Until(start.Add(time.Duration(n-first)*time.Second/time.Duration(rate)))); err != nil {
					return err
				}
				b := churnBatch(n)
				if err := t.post(ctx, client, b.AppendProto(nil)); err != nil {
					return fmt.Errorf("batch %d: %w", n, err)
				}
				c.acknowledge(b, n/churnContainers%churnSample == 0)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *churn) acknowledge(b *wire.Batch, sampled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	add := func(question, row string, value int64) {
		if c.acked[question] == nil {
			c.acked[question] = totals{}
		}
		c.acked[question][row] += value
	}
	for _, p := range b.Counters {
		add("by=user&name="+p.Name, b.Tags["user"], p.Value)
		if p.Name == "fs.bytes" {
			add("by=user&name="+byHostName, b.Tags["user"], p.Value)
		}
		if sampled {
			add("by=path&name="+p.Name+"&where=app="+b.Tags["app"], p.Tags["path"], p.Value)
		}
	}
}

// check waits until the store has all the batches, and compares its answers with them.
func (c *churn) check(ctx context.Context, s *server, start time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, retryLimit)
	defer cancel()
	from := "&from=" + start.UTC().Format(time.RFC3339)
	for _, question := range slices.Sorted(maps.Keys(c.acked)) {
		for {
			got, err := s.sum(ctx, question+from)
			if err == nil {
				err = got.differ(c.acked[question])
			}
			if err == nil {
				break
			}
			if sleep(ctx, 500*time.Millisecond) != nil {
				return fmt.Errorf("/v1/sum?%s: %w", question, err)
			}
		}
	}
	return nil
}

func (t totals) differ(acked totals) error {
	for _, rows := range []totals{acked, t} {
		for row := range rows {
			if t[row] != acked[row] {
				return fmt.Errorf("%s has %d where %d was acknowledged", row, t[row], acked[row])
			}
		}
	}
	return nil
}

// sum asks a question that groups by one tag.
func (s *server) sum(ctx context.Context, question string) (totals, error) {
	body, err := get(ctx, s.url+"/v1/sum?"+question)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Rows []struct {
			Tags  map[string]string
			Value int64
		}
	}
	err = json.Unmarshal(body, &answer)
	got := totals{}
	for _, row := range answer.Rows {
		var name string
		for _, value := range row.Tags {
			name = value
		}
		got[name] += row.Value
	}
	return got, err
}
