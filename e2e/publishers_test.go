package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/sink"
)

func (s *server) awaitPublisherState(state string) {
	s.t.Helper()
	eventually(s.t, "the state "+state, func() bool {
		_, status := s.Get("/v1/status")
		_, metrics := s.Get("/metrics")
		return strings.Contains(status, fmt.Sprintf(`"publisher":%q`, state)) && strings.Contains(metrics, fmt.Sprintf("hicam_publisher_state{state=%q} 1\n", state))
	})
}

// startArchiving starts a query process with an archive of its own, and returns a count of its files.
func startArchiving(t *testing.T, g *sinkRig) (s *server, archived func() int) {
	dir := t.TempDir()
	config := filepath.Join(dir, "hicam.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, "archive: {dir: %q, every: 1s}", filepath.Join(dir, "archive")), 0o600); err != nil {
		t.Fatal(err)
	}
	return startServer(t, g.serverArgs("--role=query", "--config", config)...), func() int {
		files, _ := filepath.Glob(filepath.Join(dir, "archive", "day=*", "*", "*.parquet"))
		return len(files)
	}
}

func TestTheLaterOfTwoPublishersStandsByAndTakesOver(t *testing.T) {
	t.Parallel()
	g, at := newSinkRig(t, sink.KafkaConfig{}), time.Now()
	// awaitTotal waits for the day's total with the highest revision. It returns how many processes have published.
	awaitTotal := func(want int64) int {
		t.Helper()
		var runs map[string]bool
		eventually(t, fmt.Sprint("the published total ", want), func() bool {
			out, _ := runHicam(t, "", "tail", "--topic=distinct", "--kafka", g.broker.Addr, "--topic-prefix", g.prefix)
			var total, revision int64
			runs = map[string]bool{}
			for line := range strings.Lines(out) {
				var e struct {
					ID, Period      string
					Value, Revision int64
				}
				if json.Unmarshal([]byte(line), &e) != nil || e.Period != "day" {
					continue
				}
				run, _, _ := strings.Cut(e.ID, "-")
				runs[run] = true
				if e.Revision > revision {
					total, revision = e.Value, e.Revision
				}
			}
			return total == want
		})
		return len(runs)
	}
	reducer := startServer(t, g.serverArgs("--role=reducer")...)
	first, firstArchived := startArchiving(t, g)
	first.awaitPublisherState("publishing")
	second, secondArchived := startArchiving(t, g)
	second.awaitPublisherState("standby")

	reducer.postOnes(10, at)
	second.wantCompleteSum(10)
	eventually(t, "the first to archive", func() bool { return firstArchived() > 0 })
	if publishers := awaitTotal(10); publishers != 1 || secondArchived() > 0 || !strings.Contains(second.Log(), "acts as a replica") {
		t.Fatalf("%d processes have published, and the second has archived %d files", publishers, secondArchived())
	}

	first.Kill()
	reducer.postOnes(5, at)
	second.awaitPublisherState("publishing")
	awaitTotal(15)
	eventually(t, "the second to archive", func() bool { return secondArchived() > 0 })

	second.Restart()
	second.awaitPublisherState("publishing")
	first.Restart()
	first.awaitPublisherState("standby")
	reducer.postOnes(1, at)
	first.wantCompleteSum(16)
	if publishers := awaitTotal(16); publishers != 3 {
		t.Errorf("%d runs have published, want the first's and the second's two", publishers)
	}
	if strings.Contains(first.Log()+second.Log(), "passed over") {
		t.Error("a feed has warned of heartbeats")
	}
}
