package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/wire"
)

// clusterMember is a reducer that writes its events to a file.
type clusterMember struct {
	*server
	id string
}

func startMembers(t testing.TB, n int, args ...string) (members []clusterMember) {
	args = append(args, "--role=reducer", "--flush-interval=100ms", "--zookeeper", sharedZooKeeper(t).Addr+"/"+strings.ReplaceAll(t.Name(), "/", "-"))
	for range n {
		s := startServer(t, args...)
		id, err := os.ReadFile(filepath.Join(s.DataDir, "reducer", "id"))
		if err != nil {
			t.Fatal(err)
		}
		members = append(members, clusterMember{s, strings.TrimSpace(string(id))})
	}
	for _, m := range members {
		eventually(t, "the reducers to know each other", func() bool { return len(m.listed()) == n && m.shows("hicam_zookeeper_registered 1") })
	}
	return members
}

func (m clusterMember) listed() []discovery.Reducer {
	var reply struct{ Reducers []discovery.Reducer }
	_, body := m.Get("/v1/reducers")
	_ = json.Unmarshal([]byte(body), &reply)
	return reply.Reducers
}

func (m clusterMember) shows(sample string) bool {
	_, body := m.Get("/metrics")
	return strings.Contains(body, "\n"+sample+"\n")
}

// sendFor sends a batch whose id is its value, and again while it is held because its home is slow.
func (m clusterMember) sendFor(home clusterMember, value, wantStatus int) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("batch %d to be forwarded", value), func() bool {
		req, _ := http.NewRequest(http.MethodPost, m.URL+wire.BatchesPath,
			strings.NewReader(fmt.Sprintf(`{"id": "%d", "counters": [{"name": "n", "value": %[1]d}]}`, value)))
		req.Header.Set(wire.HomeHeader, home.id)
		status, body := answer(http.DefaultClient.Do(req))
		if status != wantStatus && status != http.StatusAccepted {
			m.t.Fatalf("batch %d: %d %s, want %d", value, status, body, wantStatus)
		}
		return status == wantStatus
	})
}

func (m clusterMember) expectCounted(t *testing.T, want int64) {
	t.Helper()
	lines, _ := os.ReadFile(filepath.Join(m.DataDir, "events.jsonl"))
	if sums, _ := eventSums(t, lines); sums["n"] != want {
		t.Fatalf("reducer %s counted %d, want %d", m.id, sums["n"], want)
	}
}

func TestHeldBatchesOutliveKillsAndADrainWaitsForThem(t *testing.T) {
	members := startMembers(t, 2, "--drain-quiet=1s")
	a, b := members[0], members[1]
	a.sendFor(b, 1, 200)
	b.Kill()
	a.sendFor(b, 1, 202) // a retry of what b has counted
	a.sendFor(b, 2, 202)
	a.Kill()
	b.Restart()
	a.Restart()
	eventually(t, "b to see a", func() bool { return len(b.listed()) == 2 })

	if out := mustRunHicam(t, "drain", "--server", b.URL); !strings.Contains(out, "waiting for 1s without a batch") || !strings.HasSuffix(out, b.id+" is drained\n") {
		t.Fatal(out)
	}
	err := b.cmd.Wait()
	if b.cmd = nil; err != nil {
		t.Fatalf("the drained reducer: %v", err)
	}
	b.expectCounted(t, 3)

	eventually(t, "b to be unlisted", func() bool { return len(a.listed()) == 1 })
	if out, ok := runHicam(t, "", "drain", "--server", a.URL); ok || !strings.Contains(out, "no other reducer") {
		t.Fatal(out)
	}
	a.Terminate()
	a.expectCounted(t, 0)
}

func TestADrainedReducerCanStayAndPastTheHoldLimitItsBatchesMove(t *testing.T) {
	members := startMembers(t, 2, "--drain-quiet=100ms", "--hold-limit=1s")
	a, b := members[0], members[1]
	mustRunHicam(t, "drain", "--stay", "--server", b.URL)
	mustRunHicam(t, "drain", "--stay", "--server", b.URL)
	if status, body := b.Get("/readyz"); status != 503 || !strings.Contains(body, "draining") {
		t.Fatal(status, body)
	}
	eventually(t, "a to know that b is draining", func() bool { list := a.listed(); return list[0].Draining || list[1].Draining })
	for path, wantClosed := range map[string]bool{wire.BatchesPath: true, "/v1/handoff": false} {
		res, err := http.Post(b.URL+path, "", strings.NewReader("{}"))
		if status, body := answer(res, err); err != nil || res.Close != wantClosed {
			t.Fatalf("%s: %d %s, want the connection closed: %v", path, status, body, wantClosed)
		}
	}
	eventuallyOK(t, b.server, `{"counters": [{"name": "n", "value": 1}]}`)
	a.sendFor(b, 2, 200)
	b.Terminate()
	b.expectCounted(t, 2)

	a.sendFor(b, 4, 202)
	eventually(t, "the batch to count as in doubt", func() bool { return a.shows("hicam_batches_in_doubt_total 1") && a.shows("hicam_held_bytes 0") })
	a.Terminate()
	a.expectCounted(t, 5)
}

func TestADrainGoesOnWhenNobodyAsksAfterIt(t *testing.T) {
	t.Parallel()
	members := startMembers(t, 3, "--drain-quiet=1s")
	leaves, stays, last := members[0], members[1], members[2]
	for url, stay := range map[string]bool{leaves.URL: false, stays.URL: true} {
		if status, body := answer(http.Post(fmt.Sprint(url, "/v1/drain?stay=", stay), "", nil)); status != 200 || !strings.Contains(body, `"drained":false`) {
			t.Fatal(status, body)
		}
	}
	eventually(t, "the drain to end", func() bool { return strings.Contains(leaves.Log(), "stopped with every event delivered") })
	eventually(t, "it to be unlisted", func() bool { return len(stays.listed()) == 2 })
	mustRunHicam(t, "drain", "--stay", "--server", stays.URL) // which does not wait for the one that has left
	last.sendFor(stays, 1, 200)
}

// BenchmarkHandOver times a backlog's way to a home that has come back.
func BenchmarkHandOver(b *testing.B) {
	const backlog, senders = 20_000, 32
	for _, state := range []string{"serving", "draining"} {
		b.Run(state, func(b *testing.B) {
			members := startMembers(b, 2)
			holder, home := members[0], members[1]
			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
			defer client.CloseIdleConnections()
			var rounds int64
			var took time.Duration
			for b.Loop() {
				home.Terminate()
				var sending sync.WaitGroup
				for range senders {
					sending.Go(func() {
						for range backlog / senders {
							req, _ := http.NewRequest(http.MethodPost, holder.URL+wire.BatchesPath, strings.NewReader(`{"counters": [{"name": "n", "value": 1}]}`))
							req.Header.Set(wire.HomeHeader, home.id)
							if status, body := answer(client.Do(req)); status != http.StatusAccepted {
								b.Error(status, body)
								return
							}
						}
					})
				}
				sending.Wait()
				home.Restart()
				start := time.Now()
				if state == "draining" {
					eventually(b, "the drain to begin", func() bool {
						status, _ := answer(http.Post(home.URL+"/v1/drain?stay=true", "", nil))
						return status == http.StatusOK
					})
				}
				eventually(b, "the backlog to be handed over", func() bool { return holder.shows("hicam_held_bytes 0") })
				if !home.shows(fmt.Sprint("hicam_batches_total ", backlog)) {
					b.Fatal("the home has not counted each batch once")
				}
				rounds, took = rounds+1, took+time.Since(start)
			}
			b.ReportMetric(float64(rounds*backlog)/took.Seconds(), "batches/s")
		})
	}
}
