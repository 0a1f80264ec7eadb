package e2e

import (
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/services"
)

var shiftableBinaryOnce = sync.OnceValues(func() (string, error) {
	path := filepath.Join(sharedDir, "hicam-clockshift")
	cmd := exec.Command("go", "build", "-tags", "clockshift", "-o", path, "./cmd/hicam")
	cmd.Dir = services.Checkout()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build hicam: %w\n%s", err, out)
	}
	return path, nil
})

// shiftableServer is a server whose wall clock the test moves.
type shiftableServer struct {
	*server
	shiftFile string
}

func startShiftableServer(t *testing.T, shift time.Duration, args ...string) shiftableServer {
	s := shiftableServer{shiftFile: filepath.Join(t.TempDir(), "shift")}
	s.setShift(t, shift)
	t.Setenv("HICAM_CLOCK_SHIFT_FILE", s.shiftFile)
	// The metrics store does its upkeep as often as the archive would be written.
	config := filepath.Join(t.TempDir(), "hicam.yaml")
	orFail(0, os.WriteFile(config, fmt.Appendf(nil, "archive: {dir: %q, every: 1s}", t.TempDir()), 0o600))(t)
	s.server = startServerFrom(t, orFail(shiftableBinaryOnce())(t), "", append(args, "--flush-interval=50ms", "--config", config)...)
	return s
}

func (s shiftableServer) setShift(t *testing.T, shift time.Duration) {
	orFail(0, os.WriteFile(s.shiftFile, []byte(shift.String()), 0o600))(t)
}

func (s *server) awaitIn(path, part string) {
	s.t.Helper()
	var body string
	defer func() {
		if !strings.Contains(body, part) {
			s.t.Logf("the last answer: %.2000s", body)
		}
	}()
	eventually(s.t, path+" to have "+part, func() bool {
		_, body = s.Get(path)
		return strings.Contains(body, part)
	})
}

// sendDated sends 1,000 to the counter n, and the id to the set users.
func (s *server) sendDated(id string, at time.Time) (status int, body string) {
	return s.Post(`{"id":%q,"time":%q,"counters":[{"name":"n","value":1000}],"sets":[{"name":"users","members":[%[1]q]}]}`, id, at.Format(time.RFC3339))
}

func TestNoJumpOfAServersClockLosesOrRepeatsAnything(t *testing.T) {
	t.Run("alone", func(t *testing.T) { jumpAround(t, startShiftableServer(t, 0)) })
	t.Run("with Kafka", func(t *testing.T) {
		jumpAround(t, startShiftableServer(t, 0, "--kafka", sharedKafka(t).Addr, "--topic-prefix", "clock-"+rand.Text()))
	})
}

func jumpAround(t *testing.T, s shiftableServer) {
	const day = 24 * time.Hour
	now := time.Now().UTC()
	everything := "from=" + now.Add(-390*day).Format(time.DateOnly) + "&to=" + now.Add(2*day).Format(time.DateOnly)
	var sent []time.Time
	// sendOneMore retries every batch, adds one, and waits until the archive has it. The
	// pass of upkeep that wrote it there deletes whatever it takes for expired.
	sendOneMore := func(at time.Time) {
		t.Helper()
		_, before := s.Get("/metrics")
		sent = append(sent, at)
		for i, at := range sent {
			status, body := s.sendDated(fmt.Sprint(i), at)
			if status != 200 || strings.Contains(body, `"duplicate":true`) != (i < len(sent)-1) {
				t.Fatalf("batch %d of %d: %d %s", i+1, len(sent), status, body)
			}
		}
		eventually(t, "upkeep", func() bool {
			_, after := s.Get("/metrics")
			return metricLine(after, "hicam_store_archived_rows_total") != metricLine(before, "hicam_store_archived_rows_total")
		})
		s.awaitSum("the sum", everything, func(v verdictOnSum) bool { return v.Total == 1000*int64(len(sent)) })
		s.awaitIn("/v1/distinct?name=users&"+everything, fmt.Sprintf(`"value":%d}`, len(sent)))
	}
	sendOneMore(now.Add(-380 * day))
	sendOneMore(now)

	for _, shift := range []time.Duration{1000 * day, day, -day, -1000 * day} {
		for _, restart := range []bool{true, false} {
			if restart {
				s.Kill()
			}
			s.setShift(t, shift)
			if restart {
				s.Restart()
			}
			sendOneMore(now)
			_, metrics := s.Get("/metrics")
			for _, role := range []string{"reducer", "query"} {
				skew := orFail(strconv.ParseFloat(metricLine(metrics, `hicam_clock_skew_seconds{role="`+role+`"}`), 64))(t)
				if math.Abs(skew-shift.Seconds()) > time.Hour.Seconds() {
					t.Errorf("after a jump of %v, the %s has a skew of %v s", shift, role, skew)
				}
			}
			s.setShift(t, 0)
		}
	}
	s.Restart()
	sendOneMore(now)
	s.awaitSum("a complete answer", everything, func(v verdictOnSum) bool { return v.Completeness == "complete" })
	if !strings.Contains(s.Log(), "the clock has jumped") {
		t.Error("the log tells of no jump")
	}
}

func metricLine(metrics, name string) string {
	_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

func TestANewServerWhoseClockIsAheadHasGoodBatchesRetried(t *testing.T) {
	s, now := startShiftableServer(t, 1000*24*time.Hour), time.Now()
	if status, body := s.sendDated("good", now); status != 503 || !strings.Contains(body, "may be wrong") {
		t.Fatal(status, body)
	}
	s.setShift(t, 0)
	if status, body := s.sendDated("good", now); status != 200 {
		t.Fatal(status, body)
	}
	s.awaitIn("/v1/distinct?name=users&from=-1d", `"value":1}`)
}

func TestABatchDated1970IsRefusedUnlessAnotherSinkKeepsIt(t *testing.T) {
	s := startServer(t)
	if status, body := s.sendDated("old", time.Unix(60, 0)); status != 400 || !strings.Contains(body, "is past retention.sets") {
		t.Error(status, body)
	}
	s.awaitIn("/metrics", "\nhicam_batches_past_retention_total 1\n")

	events := filepath.Join(t.TempDir(), "events")
	s = startServer(t, "--events-file", events)
	if status, body := s.sendDated("old", time.Unix(60, 0)); status != 200 || !strings.Contains(body, "will not keep it") {
		t.Error(status, body)
	}
	s.awaitIn("/metrics", "\nhicam_batches_past_retention_total 1\n")
	s.Terminate()
	if sums, _ := eventSums(t, orFail(os.ReadFile(events))(t)); sums["n"] != 1000 {
		t.Error(sums)
	}
}
