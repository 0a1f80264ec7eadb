package e2e

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/wire"
)

// javaWorker is io.hicam.reporter.Driver, with no library on its class path.
type javaWorker struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Scanner
}

func startJavaWorker(t *testing.T, keys keyDir, app string, urls ...string) *javaWorker {
	t.Helper()
	cmd := javaWith(t, []string{jvmJar(t), builtJVM(t).testClasses}, "io.hicam.reporter.Driver", app)
	cmd.Env = append(cmd.Env, "HICAM_URLS="+strings.Join(urls, ","), "HICAM_INTERVAL=50ms", "HICAM_CLOSE_TIMEOUT=1m",
		"HICAM_TOKEN_FILE="+keys.path("java.token"), "HICAM_TLS_CA="+keys.path("java-ca.crt"),
		"HICAM_TLS_CERT="+keys.path("java.crt"), "HICAM_TLS_KEY="+keys.path("java.key"))
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return &javaWorker{t, cmd, in, bufio.NewScanner(out)}
}

func (w *javaWorker) tell(line string) { _, _ = fmt.Fprintln(w.in, line) } // hear notices a worker that died

func (w *javaWorker) hear() string {
	w.t.Helper()
	if !w.out.Scan() {
		w.t.Fatal("the Java worker ended early")
	}
	return w.out.Text()
}

func (w *javaWorker) ask(line string) string {
	w.t.Helper()
	w.tell(line)
	return w.hear()
}

func (w *javaWorker) flush() {
	w.t.Helper()
	if got := w.ask("flush"); got != "delivered" {
		w.t.Fatalf("flush: %s", got)
	}
}

// giveJava writes the worker's own copies of the right secrets.
func (k keyDir) giveJava() {
	for name, from := range map[string]string{"java.token": "send.tokens", "java-ca.crt": "ca.crt", "java.crt": "client.crt", "java.key": "client.key"} {
		k.replace(name, k.read(from))
	}
}

// eventsIn returns each event of the files once.
func eventsIn(t *testing.T, files ...string) []wire.Event {
	t.Helper()
	byID := map[string]wire.Event{}
	for _, file := range files {
		lines, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(lines)) {
			e, err := wire.ParseEvent([]byte(line))
			if err != nil {
				t.Fatalf("%q: %v", line, err)
			}
			byID[e.ID] = e
		}
	}
	return slices.Collect(maps.Values(byID))
}

func TestTheJavaReporterBillsEachAppExactlyThroughAKillOfItsHome(t *testing.T) {
	const app = "application_1735_0001"
	keys, dir := newKeyDir(t), t.TempDir()
	keys.giveJava()
	ensemble := sharedZooKeeper(t).Addr + "/java-" + rand.Text()
	files := []string{filepath.Join(dir, "0.jsonl"), filepath.Join(dir, "1.jsonl")}
	serve := func(i int) *server {
		return keys.serve("--role", "reducer", "--zookeeper", ensemble, "--events-file", files[i], "--data-dir", files[i]+".data")
	}
	reducers := []*server{serve(0), serve(1)}
	var list struct{ Reducers []discovery.Reducer }
	for _, s := range reducers {
		eventually(t, "both reducers to be listed", func() bool {
			_, body := keys.ask("send", s.URL+"/v1/reducers", "")
			return json.Unmarshal([]byte(body), &list) == nil && len(list.Reducers) == 2
		})
	}
	chosen, _ := discovery.Home(list.Reducers, app)
	home := slices.IndexFunc(reducers, func(s *server) bool { return s.URL == "https://"+chosen.Address })
	other := reducers[1-home]
	metricIsZero := func(s *server, name string) bool {
		status, metrics := keys.ask("read", s.URL+"/metrics", "")
		return status == http.StatusOK && strings.Contains(metrics, "\n"+name+" 0\n")
	}

	worker := startJavaWorker(t, keys, app, reducers[0].URL, reducers[1].URL)
	worker.tell("work")
	eventually(t, "the home that Go chooses to count", func() bool { return !metricIsZero(reducers[home], "hicam_points_total") })
	// Frozen first, the home is sure to die with a batch of which the worker cannot know the fate.
	reducers[home].Signal(syscall.SIGSTOP)
	eventually(t, "the other to take over", func() bool { return !metricIsZero(other, "hicam_points_total") })
	reducers[home].Kill()
	rounds, err := strconv.ParseInt(worker.ask("flush"), 10, 64) // any line ends the work
	if flushed := worker.hear(); err != nil || flushed != "delivered" {
		t.Fatal(err, flushed)
	}
	worker.tell("work") // this last round is left to close
	worker.tell("odd")
	last, _ := strconv.ParseInt(worker.hear(), 10, 64)
	rounds += last
	odd, _ := strconv.Atoi(worker.hear())
	_ = worker.in.Close()
	if err := worker.cmd.Wait(); err != nil {
		t.Fatal(err)
	}

	reducers[home] = serve(home)
	for _, s := range reducers {
		eventually(t, "the hand-over", func() bool { return metricIsZero(s, "hicam_held_bytes") })
	}
	for _, s := range reducers {
		s.Terminate()
	}
	got, oddSeries := map[string]int64{}, map[string]bool{}
	for _, e := range eventsIn(t, files...) {
		switch e.Name {
		case "read":
			got[e.Tags["app"]+" "+e.Tags["user"]] += e.Value
		case "odd":
			oddSeries[fmt.Sprintf("%q", e.Tags)] = true
		case "hicam.reporter.dropped":
			got["dropped "+e.Tags["reason"]] += e.Value
		case "level":
			got["tenths of level"] = int64(10 * e.Max)
		}
		for _, b := range e.Buckets {
			got[e.Name] += b.Count
		}
	}
	want := map[string]int64{
		app + " worker": rounds, "query_1 ann": 10 * rounds, "query_2 bob": 100 * rounds,
		"dropped invalid": 1, "tenths of level": 5, "took": 2, "wide": 3000,
	}
	if !maps.Equal(got, want) {
		t.Errorf("the reducers have %v, want %v", got, want)
	}
	if len(oddSeries) != odd || odd == 0 {
		t.Errorf("%d odd series arrived, want %d", len(oddSeries), odd)
	}
}

func TestTheJavaReporterNamesEachBadSecretAndKeepsItsBatches(t *testing.T) {
	keys, strangers := newKeyDir(t), newKeyDir(t)
	events := keys.path("events.jsonl")
	s := keys.serve("--role", "reducer", "--events-file", events)
	keys.giveJava()
	keys.replace("java.key", strangers.read("client.key"))
	keys.replace("java.token", strangers.token("send"))
	keys.replace("java-ca.crt", strangers.read("ca.crt"))
	worker := startJavaWorker(t, keys, "app", s.URL)
	worker.tell("work")
	rounds, _ := strconv.ParseInt(worker.ask("probe"), 10, 64)
	worker.hear()
	wantTrouble := func(part string) {
		t.Helper()
		eventually(t, "the trouble "+part, func() bool {
			trouble := worker.ask("probe")
			wantNoSecret(t, "the trouble", trouble, strangers.secrets())
			return strings.Contains(trouble, part)
		})
	}
	wantTrouble("not the key of hicam.tls.cert")
	keys.replace("java.key", keys.read("client.key"))
	wantTrouble("SSLHandshakeException")
	keys.replace("java-ca.crt", "\ufeff"+strings.ReplaceAll(strangers.read("ca.crt")+keys.read("ca.crt"), "\n", "\r\n  "))
	wantTrouble("answered 401")
	keys.replace("java.token", keys.read("send.tokens"))
	worker.flush()

	// A worker of its own for each, as a running one would go on with its last good key.
	for _, generate := range []string{"ecparam -name prime256v1 -genkey", "genrsa -traditional 2048"} {
		cmd := exec.Command("sh", "-ec", "openssl "+generate+" >java.key; openssl req -x509 -key java.key -days 1 -CA ca.crt -CAkey ca.key -subj /CN=old -out java.crt")
		cmd.Dir = keys.dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		worker = startJavaWorker(t, keys, "app", s.URL)
		worker.ask("odd")
		worker.flush()
	}
	s.Terminate()
	lines, err := os.ReadFile(events)
	if sums, _ := eventSums(t, lines); err != nil || rounds == 0 || sums["read"] != 111*rounds {
		t.Errorf("%d rounds came to %d (%v)", rounds, sums["read"], err)
	}
}
