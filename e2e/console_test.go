package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// A transcript is what a program has written to its terminal.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) has(part string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.text.String(), part)
}

func TestTopAndReportInATerminal(t *testing.T) {
	config := filepath.Join(t.TempDir(), "hicam.yaml")
	if err := os.WriteFile(config, []byte(`
zones: {hosts: {h7: dca1}, paths: {"gs://": gcp}}
prices: {links: [{from: gcp, to: dca1, price: 0.08}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startServer(t, "--config", config, "--flush-interval", "100ms")
	eventuallyOK(t, s, `{"tags": {"app": "train\u001b]0;title\u0007", "user": "ml", "host": "h7"},
		"counters": [{"name": "fs.bytes", "value": 25000000000, "tags": {"path": "gs://lake/trips/day=1", "op": "read"}}]}`)
	s.AwaitDelivery()
	for args, want := range map[string]string{
		"top": `train\x1b]0;title\a`, "top --by host --op read --cross-zone --last 1h --top 1": "\nh7 ",
		"top --where user=nobody": "No bytes", "report --from=-1h": " 2.00\n",
		"report --from=-1h --by user,dataset --format csv": "\nml,gs://lake/trips,gcp,dca1,priced,,25000000000,0.08,GB,2.00,2,USD\n",
	} {
		if out := mustRunHicam(t, append(strings.Fields(args), "--server", s.URL)...); !strings.Contains(out, want) {
			t.Errorf("hicam %s: no %q in\n%s", args, want, out)
		}
	}
	for args, want := range map[string]string{"top --by ap": `no tag "ap"`, "top --last 5": "--last", "report --month 12": "month"} {
		if out, ok := runHicam(t, "", append(strings.Fields(args), "--server", s.URL)...); ok || !strings.Contains(out, want) {
			t.Errorf("hicam %s: %s", args, out)
		}
	}

	live := exec.CommandContext(t.Context(), hicamBinary(t), "top", "--server", s.URL, "--interval", "100ms")
	live.Env = append(os.Environ(), "TERM=xterm-256color")
	terminal, err := pty.StartWithSize(live, &pty.Winsize{Rows: 30, Cols: 120})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = terminal.Close() }() // only keys were written
	var screen transcript
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(&screen, terminal) }) // ends with an error when the program does
	eventually(t, "the app", func() bool { return screen.has(`train\x1b]0;title\a`) })
	if _, err := terminal.WriteString("\r"); err != nil {
		t.Fatal(err)
	}
	eventually(t, "its dataset", func() bool { return screen.has("gs://lake/trips") })
	if err := live.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	err = live.Wait()
	reading.Wait()
	if restored, obeyed := screen.has("\x1b[?1049l"), screen.has("\x1b]0;title"); err != nil || !restored || obeyed {
		t.Errorf("exit: %v; the screen was restored: %v; the app's name was obeyed: %v", err, restored, obeyed)
	}
}
