package e2e

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hicam/hicam/reporter"
)

// blindBalancer passes each TCP connection to the next server, and checks nobody's health.
func blindBalancer(t testing.TB, servers []*server) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	backendCheck(t, err)
	var wg sync.WaitGroup
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	wg.Go(func() {
		for i := 0; ; i++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			backend, err := net.Dial("tcp", strings.TrimPrefix(servers[i%len(servers)].URL, "http://"))
			if err != nil {
				_ = client.Close()
				continue
			}
			wg.Go(func() { pass(backend, client) })
			wg.Go(func() { pass(client, backend) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		wg.Wait()
	})
	return "http://" + listener.Addr().String()
}

// BenchmarkClientFailover gives the time from the end of one of three reducers until each of 300
// reporters, of as many apps, has had a new batch acknowledged. Run it with -benchtime 1x.
func BenchmarkClientFailover(b *testing.B) {
	for _, through := range []string{"zookeeper", "balancer"} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			b.Run(through+"/"+map[syscall.Signal]string{syscall.SIGKILL: "kill", syscall.SIGSTOP: "stop"}[signal], func(b *testing.B) {
				opts := reporter.Options{ZooKeeper: sharedZooKeeper(b).Addr + "/failover-" + rand.Text(), Logger: slog.New(slog.DiscardHandler)}
				var servers []*server
				for range 3 {
					servers = append(servers, startServer(b, "--role", "reducer", "--zookeeper", opts.ZooKeeper))
				}
				for _, s := range servers {
					eventually(b, "three reducers", func() bool {
						_, body := s.Get("/v1/reducers")
						return strings.Count(body, `"id"`) == 3
					})
				}
				if through == "balancer" {
					opts.ZooKeeper, opts.URLs = "", []string{blindBalancer(b, servers)}
				}
				reporters := make([]*reporter.Reporter, 300)
				for i := range reporters {
					opts.Tags = map[string]string{"app": rand.Text()}
					r, err := reporter.New(opts)
					backendCheck(b, err)
					b.Cleanup(func() { backendCheck(b, r.Close()) })
					reporters[i] = r
				}
				timeOneBatchEach(b, reporters)
				servers[0].Signal(signal)
				waits := timeOneBatchEach(b, reporters)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(waits[len(waits)*9/10].Seconds(), "p90-s")
				b.ReportMetric(waits[len(waits)*99/100].Seconds(), "p99-s")
				b.ReportMetric(waits[len(waits)-1].Seconds(), "max-s")
				servers[0].Kill()
			})
		}
	}
}

// timeOneBatchEach returns the waits in ascending order.
func timeOneBatchEach(b *testing.B, reporters []*reporter.Reporter) []time.Duration {
	ctx, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
	defer cancel()
	waits, start := make([]time.Duration, len(reporters)), time.Now()
	var wg sync.WaitGroup
	for i, r := range reporters {
		wg.Go(func() {
			r.Add("n", nil, 1)
			if err := r.Sync(ctx); err != nil {
				b.Error(err)
			}
			waits[i] = time.Since(start)
		})
	}
	wg.Wait()
	slices.Sort(waits)
	return waits
}
