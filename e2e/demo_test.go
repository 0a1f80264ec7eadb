package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestDemoGivesEveryPageSomethingToShow(t *testing.T) {
	scratch := t.TempDir()
	cmd := exec.Command(hicamBinary(t), "demo", "--listen", "127.0.0.1:0")
	cmd.Dir, cmd.Env = scratch, append(os.Environ(), "TMPDIR="+scratch, "HICAM_ROLE=reducer") // the role must not be heeded
	var log strings.Builder
	cmd.Stderr = &log
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var url string
	if _, err := fmt.Fscanf(out, "Open %s\n", &url); err != nil {
		t.Fatal(err, cmd.Wait(), &log)
	}
	live := time.Now().Add(10 * time.Second).UTC().Format(time.RFC3339) // past the history's last window
	for _, want := range [][2]string{
		{"status", `"simulated":true`},
		{"datasets?view=cold", "trips_v1"},
		{"datasets?view=remote", `"saving"`},
		{"report?from=-7d", `"status":"unpriced"`},
		{"quantiles?name=fs.latency_seconds&by=call", `"rename"`},
		{"distinct?name=active_users&from=-5m&by=region", `"europe"`},
		{"alerts", "HiCamLinkLimitExceeded"},
		{"alerts", "HiCamQuotaExceeded"},
		{"sum?name=fs.bytes&by=user&from=" + live, `"adhoc"`},
		{"sum?name=fs.bytes&from=-100d&where_not=simulated=true", `"total":0`},
	} {
		eventually(t, want[0]+" to have "+want[1], func() bool {
			_, body := answer(http.Get(url + "/v1/" + want[0]))
			return strings.Contains(body, want[1])
		})
	}
	_ = cmd.Process.Signal(os.Interrupt)
	err = cmd.Wait()
	if left, _ := os.ReadDir(scratch); err != nil || len(left) > 0 || log.Len() > 0 {
		t.Errorf("after Ctrl-C: %v; %v is left behind; the log:\n%s", err, left, &log)
	}
}
