package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// BenchmarkFreshness measures the longest time from a batch's acknowledgement until
// both a sum and today's distinct count have it, at the default flush interval of
// 5 s. Meanwhile, each second brings 5,000 new series and 5,000 new members.
func BenchmarkFreshness(b *testing.B) {
	b.Run("embedded", func(b *testing.B) { measureFreshness(b, startServer(b)) })
	b.Run("kafka", func(b *testing.B) {
		measureFreshness(b, startServer(b, "--kafka", sharedKafka(b).Addr, "--topic-prefix", "fresh-"+rand.Text()))
	})
}

func measureFreshness(b *testing.B, s *server) {
	const size, every = 500, 100 * time.Millisecond
	var acked []time.Time // of each batch
	send := func() {
		var counters, members []string
		for i := range size {
			n := len(acked)*size + i
			counters = append(counters, fmt.Sprintf(`{"name":"n","value":1,"tags":{"path":"hdfs://nn1/warehouse/table_%d/day=%d"}}`, n%997, n))
			members = append(members, fmt.Sprint(n))
		}
		if status, body := s.Post(`{"tags":{"app":"app-%d"},"counters":[%s],"sets":[{"name":"members","members":[%s]}]}`,
			len(acked)%20, strings.Join(counters, ","), strings.Join(members, ",")); status != 200 {
			b.Fatal(status, body)
		}
		acked = append(acked, time.Now())
	}
	send() // so that the topics and the metrics exist
	s.AwaitDelivery()
	s.AwaitFeeds()

	var mu sync.Mutex
	var asking sync.WaitGroup
	var longest time.Duration
	done := false
	asking.Go(func() {
		for seen := 1; !b.Failed(); time.Sleep(every) {
			visible := int(min(s.Ask("/v1/sum", "name=n").Rows[0].Value, s.Ask("/v1/distinct", "name=members").Rows[0].Value)) / size
			now := time.Now()
			mu.Lock()
			for ; seen < min(visible, len(acked)); seen++ {
				longest = max(longest, now.Sub(acked[seen]))
			}
			finished := done && seen == len(acked)
			if mu.Unlock(); finished {
				return
			}
		}
	})
	for ticks := time.Tick(every); b.Loop(); <-ticks {
		mu.Lock()
		send()
		mu.Unlock()
	}
	mu.Lock()
	done = true
	mu.Unlock()
	asking.Wait()

	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(peak, &kib); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(longest.Seconds(), "longest-s")
	b.ReportMetric(kib/1024, "peak-MiB")
}
