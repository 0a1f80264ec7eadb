package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/services"
)

// manualStep is a command, and the standard output that a page shows for it, if any.
type manualStep struct{ command, shown string }

func stepsOf(t *testing.T, block manualBlock) (steps []manualStep) {
	if block.language != "sh" && block.language != "console" {
		return nil
	}
	unfinished := false
	for line := range strings.Lines(block.text) {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case unfinished:
			steps[len(steps)-1].command += line
		case block.language == "console" && !prompted:
			steps[len(steps)-1].shown += line
			continue
		case strings.TrimSpace(line) == "":
			continue
		default:
			steps = append(steps, manualStep{command: command})
		}
		// The shell complains of an open quote, loop or here-document.
		complaint, _ := exec.Command("bash", "-n", "-c", steps[len(steps)-1].command).CombinedOutput()
		unfinished = len(complaint) > 0 || strings.HasSuffix(line, "\\\n")
	}
	if unfinished {
		t.Fatalf("a block ends within a command:\n%s", block.text)
	}
	return steps
}

// manualDesk is a reader's terminal, in an empty directory. Its server has a free port, flushes
// often, and is in a time zone where it is about noon, so that no day or month ends during a test.
type manualDesk struct {
	t         *testing.T
	dir, addr string
	now       time.Time
	variables string // the commands so far that set any
	server    *server
}

func newManualDesk(t *testing.T) *manualDesk {
	zone := orFail(time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12)))(t)
	d := &manualDesk{t: t, dir: t.TempDir(), addr: unusedAddress(t), now: time.Now().In(zone)}
	d.server = &server{URL: "http://" + d.addr, t: t, logFile: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		if d.server.Kill(); t.Failed() {
			t.Logf("the server's log:\n%s", d.server.Log())
		}
	})
	d.save(".curlrc", "silent\nshow-error\nfail\n")
	d.saveConfig("default.yaml", "")
	return d
}

func (d *manualDesk) save(name, text string) {
	if err := os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

func (d *manualDesk) saveConfig(name, text string) {
	d.save(name, fmt.Sprintf("time_zone: %s\n%s", d.now.Location(), text))
}

// localise puts in the server's port, and moves dates by as much as today is from the manual's.
func (d *manualDesk) localise(text string) string {
	text = strings.NewReplacer(":8470", d.addr[strings.Index(d.addr, ":"):], "go run ./cmd/hicam", "hicam").Replace(text)
	return regexp.MustCompile(`20\d\d-\d\d-\d\d`).ReplaceAllStringFunc(text, func(date string) string {
		today := time.Date(2026, time.December, 25, 0, 0, 0, 0, time.UTC)
		return d.now.Add(orFail(time.Parse(time.DateOnly, date))(d.t).Sub(today)).Format(time.DateOnly)
	})
}

func (d *manualDesk) shell(command string) *exec.Cmd {
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", d.variables+d.localise(command))
	cmd.Dir = d.dir
	cmd.Env = []string{
		"PATH=" + filepath.Dir(hicamBinary(d.t)) + ":" + os.Getenv("PATH"), "CURL_HOME=" + d.dir, "CHECKOUT=" + services.Checkout(),
		"HICAM_LISTEN=" + d.addr, "HICAM_SERVER=" + d.addr, "HICAM_CONFIG=default.yaml", "HICAM_FLUSH_INTERVAL=100ms",
	}
	return cmd
}

func (d *manualDesk) follow(step manualStep) {
	d.t.Helper()
	switch {
	case regexp.MustCompile(`^(go run ./cmd/)?hicam serve\b`).MatchString(step.command):
		d.serve(step.command)
		return
	case regexp.MustCompile(`^(export |umask |\w+=)`).MatchString(step.command):
		d.variables += step.command
		return
	}
	// A question is asked again until the flush has come. A batch is sent once, and work on files must not fail even once.
	onFiles := regexp.MustCompile(`^hicam (backup|restore|export|distinct (import|build|merge|diff))\b`).MatchString(step.command)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var stderr strings.Builder
		cmd := d.shell(step.command)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err == nil && (step.shown == "" || showsAs(step.shown, string(out))) {
			return
		}
		if strings.Contains(step.command, "/v1/batches") || onFiles && err != nil || time.Now().After(deadline) {
			d.t.Fatalf("$ %s%s%s(error: %v)\nThe page shows:\n%s", step.command, out, &stderr, err, step.shown)
		}
	}
}

// serve stops the server, if one runs, and starts another.
func (d *manualDesk) serve(command string) {
	d.t.Helper()
	if d.server.cmd != nil {
		d.server.Terminate()
	}
	log := orFail(os.Create(d.server.logFile))(d.t)
	defer func() { _ = log.Close() }()
	cmd := d.shell("exec " + command)
	cmd.Stderr = log
	d.server.cmd = orFail(cmd, cmd.Start())(d.t)
	eventually(d.t, "the server to listen", func() bool {
		conn, err := net.Dial("tcp", d.addr)
		return err == nil && conn.Close() == nil
	})
}

// serveTraffic starts a server with the bytes and prices behind the outputs that the pages show.
func (d *manualDesk) serveTraffic() {
	d.t.Helper()
	d.saveConfig("default.yaml", `
zones: {hosts: {h7: dca1}, paths: {"hdfs://nn1": dca1, "gs://": gcp, "s3a://": aws}}
owners: {users: {ml: research, etl: data-platform}}
prices: {links: [{from: gcp, to: dca1, price: 0.08, since: 2020-12-15}]}`)
	d.serve("hicam serve --events-file events.jsonl")
	const point = `{"name": "fs.bytes", "value": %d, "tags": {"app": %q, "user": %q, "op": %q, "path": %q}}`
	d.server.Post(`{"tags": {"host": "h7"}, "counters": [`+point+`,`+point+`,`+point+`]}`,
		6<<30, "train", "ml", "read", "gs://lake/trips",
		1<<30, "train", "ml", "write", "hdfs://nn1/warehouse/trips/day=1",
		3<<30, "load", "etl", "write", "s3a://lake/trips")
	eventually(d.t, "the traffic to be stored", func() bool {
		status, _ := d.server.Get("/v1/sum?name=fs.bytes")
		events, _ := os.ReadFile(filepath.Join(d.dir, "events.jsonl"))
		return status == 200 && len(events) > 0
	})
}

var (
	manualTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT?|\d\d:\d\d:\d\d(\.\d+)?( ?(Z|[+-]\d\d:?\d\d))?`)
	manualRate = regexp.MustCompile(`[\d.]+ \w+/s\b|(per_second|age_seconds)": ?[\d.]+`)
)

// showsAs reports whether a page may show this output so. Spacing, times and rates may differ, and
// "..." stands for any text.
func showsAs(shown, output string) bool {
	plain := func(text string) string {
		return strings.Join(strings.Fields(manualRate.ReplaceAllString(manualTime.ReplaceAllString(text, "TIME"), "${1}RATE")), "")
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(plain(shown)), `\.\.\.`, ".*") + "$").MatchString(plain(output))
}
