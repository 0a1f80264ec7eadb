package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

// eventSums adds up counters by name, taking each id once, and counts the repeats.
func eventSums(t *testing.T, lines []byte) (sums map[string]int64, repeats int) {
	t.Helper()
	sums, seen := map[string]int64{}, map[string]string{}
	for line := range strings.Lines(string(lines)) {
		e, err := wire.ParseEvent([]byte(line))
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if before, repeated := seen[e.ID]; !repeated {
			seen[e.ID] = line
			sums[e.Name] += e.Value
		} else if repeats++; before != line {
			t.Fatalf("one id for\n%s%s", before, line)
		}
	}
	return sums, repeats
}

func runHicam(t *testing.T, env string, args ...string) (output string, ok bool) {
	t.Helper()
	cmd := exec.Command(hicamBinary(t), args...)
	cmd.Env, cmd.Dir = append(os.Environ(), strings.Fields(env)...), t.TempDir()
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func TestAReducerWithNoSinkWritesAFileAndSaysWhere(t *testing.T) {
	s := startServer(t, "--role", "reducer", "--flush-interval", "1h")
	if status, body := s.Post(`{"counters":[{"name":"n","value":9007199254740993}]}`); status != 200 || body != `{"accepted":1,"duplicate":false}`+"\n" {
		t.Fatal(status, body)
	}
	for path, want := range map[string]string{
		"/readyz": "200 ", "/metrics": "hicam_points_total 1\n", "/v1/reducers": `"address":"` + strings.TrimPrefix(s.URL, "http://"),
		"/v1/batches": `405 {"error":"this route takes POST`, "/debug/pprof/": `404 {"error"`,
	} {
		if status, body := s.Get(path); !strings.Contains(fmt.Sprint(status, " ", body), want) {
			t.Errorf("%s: got %d %s, want %q", path, status, body, want)
		}
	}
	if out, ok := runHicam(t, "HICAM_DATA_DIR="+s.DataDir, "serve", "--listen", "127.0.0.1:0"); ok || !strings.Contains(out, "another process is using") {
		t.Errorf("a second server: %s", out)
	}
	s.Terminate()
	out, _ := runHicam(t, "", "tail", "--data-dir", s.DataDir)
	if sums, _ := eventSums(t, []byte(out)); sums["n"] != 1<<53+1 || !strings.Contains(s.Log(), filepath.Join(s.DataDir, "events.jsonl")) {
		t.Fatal(out, s.Log())
	}
}

func TestMistakesOnTheCommandLineAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"serve --window 7s --listen 127.0.0.1:0":   "does not divide a day",
		"serve --flush-interval 0s":                "--flush-interval must be more than 0",
		"serve --memory 512":                       "with its unit",
		"serve --config absent.yaml":               "absent.yaml: no such file",
		"serve --listen 127.0.0.1:0 --advertise h": "--advertise: ",
		"serve --role query":                       "needs --kafka",
		"restore /dev/null":                        "no whole HiCam backup",
		"check-config":                             "name the file",
	} {
		if out, ok := runHicam(t, "", strings.Fields(args)...); ok || !strings.Contains(out, want) {
			t.Errorf("%s: got %q, want %q", args, out, want)
		}
	}
}

func TestABrokenReloadKeepsTheOldRules(t *testing.T) {
	config, events := filepath.Join(t.TempDir(), "hicam.yaml"), filepath.Join(t.TempDir(), "events")
	write := func(text string) {
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("rules: [{match: n, as: old}]")
	s := startServer(t, "--config", config, "--events-file", events, "--flush-interval", "1h")
	for _, step := range []struct {
		yaml, logged string
		valid        bool
	}{
		{"rules:\n- match: n\n  ass: new", "hicam.yaml: line 3: unknown setting", false},
		{"rules:\n- match: n\n  as: new", "reloaded the configuration", true},
	} {
		write(step.yaml)
		if out, ok := runHicam(t, "", "check-config", config); ok != step.valid || !ok && !strings.Contains(out, step.logged) {
			t.Fatal(out)
		}
		s.Signal(syscall.SIGHUP)
		eventually(t, step.logged, func() bool { return strings.Contains(s.Log(), step.logged) })
		s.Post(`{"counters":[{"name":"n","value":1}]}`)
	}
	s.Terminate()
	lines, _ := os.ReadFile(events)
	if sums, _ := eventSums(t, lines); fmt.Sprint(sums) != "map[new:1 old:1]" {
		t.Fatal(sums)
	}
}

func TestASenderThatStallsIsCutOff(t *testing.T) {
	s := startServer(t, "--read-timeout", "200ms")
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "POST /v1/batches HTTP/1.1\r\nHost: h\r\nContent-Length: 100\r\n\r\n{}")
	if reply, _ := io.ReadAll(conn); !strings.Contains(string(reply), "took too long") {
		t.Fatalf("%s", reply)
	}
}

func TestTotalsAreExactThroughKillsAndAKafkaOutage(t *testing.T) {
	kafka, events := sharedKafka(t), filepath.Join(t.TempDir(), "events")
	s := startServer(t, "--kafka", kafka.Addr, "--topic-prefix", "outage", "--events-file", events,
		"--flush-interval", "20ms", "--shutdown-timeout", "500ms")

	// Each sender repeats a batch until it is acknowledged, and two send each batch.
	var acked, total atomic.Int64
	var stop atomic.Bool
	var senders sync.WaitGroup
	for sender := range 3 {
		senders.Go(func() {
			for n := int64(1); !stop.Load() && !t.Failed(); n++ {
				var copies sync.WaitGroup
				for range 2 {
					copies.Go(func() {
						eventuallyOK(t, s, `{"id":"%d-%d","counters":[{"name":"n","value":%[2]d,"tags":{"path":"/%[2]d"}}]}`, sender, n)
					})
				}
				copies.Wait()
				acked.Add(1)
				total.Add(n)
			}
		})
	}
	defer func() { stop.Store(true); senders.Wait() }()
	progress := func() {
		goal := acked.Load() + 150
		eventually(t, "more batches", func() bool { return acked.Load() >= goal })
	}
	for _, fault := range []func(){s.Restart, s.Restart, kafka.Stop, s.Restart, func() { s.Terminate(); s.Restart() }, func() { sharedKafka(t) }, s.Restart} {
		progress()
		fault()
	}
	progress()
	stop.Store(true)
	senders.Wait()
	eventually(t, "the outbox to drain", func() bool {
		_, metrics := s.Get("/metrics")
		return strings.Contains(metrics, "hicam_journal_bytes 0\n") && strings.Contains(metrics, `hicam_outbox_bytes{sink="kafka"} 0`+"\n")
	})
	s.Terminate()

	inKafka, err := exec.Command("kcat", "-C", "-b", kafka.Addr, "-t", "outage.metrics", "-e", "-q").Output()
	if sums, _ := eventSums(t, inKafka); err != nil || sums["n"] != total.Load() {
		t.Errorf("Kafka has %d of %d (%v)", sums["n"], total.Load(), err)
	}
	inFile, _ := os.ReadFile(events)
	if sums, repeats := eventSums(t, inFile); sums["n"] != total.Load() || repeats > 0 {
		t.Errorf("the file has %d of %d, and %d repeats", sums["n"], total.Load(), repeats)
	}
	if !strings.Contains(s.Log(), "stay in the outbox") {
		t.Error("the outage left no word in the log")
	}
}

// eventuallyOK may run on any goroutine.
func eventuallyOK(t *testing.T, s *server, format string, args ...any) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		status, body := s.Post(format, args...)
		if status == 200 {
			return
		}
		if status != 0 && status != 503 || time.Now().After(deadline) {
			t.Errorf("got %d %s", status, body)
			return
		}
	}
}
