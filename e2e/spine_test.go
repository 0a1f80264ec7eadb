package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/reporter"
)

// spineEvent is an event as a consumer with none of our code would read it.
type spineEvent struct {
	ID, Name    string
	WindowStart int64 `json:"window_start"`
	Tags        map[string]string
	Value       int64
	Buckets     []struct{ Count int64 }
	Partial     []byte
}

type spineRead struct {
	Path, User string
	Bytes      int64
}

// spineSeries is what the test totals by.
type spineSeries struct{ name, app, path string }

func TestTallyProgramsReachKafkaThroughTwoReducers(t *testing.T) {
	name := "spine-" + rand.Text()
	kafka, zookeeper := sharedKafka(t).Addr, sharedZooKeeper(t).Addr+"/"+name
	job := filepath.Join(t.TempDir(), "job")
	if out, err := exec.Command("go", "build", "-o", job, "./testdata/job").CombinedOutput(); err != nil {
		t.Fatalf("build the job: %v\n%s", err, out)
	}

	// With one cut each, at SIGTERM, a series must be one event a window.
	args := []string{"--role", "reducer", "--kafka", kafka, "--topic-prefix", name, "--zookeeper", zookeeper, "--flush-interval", "1h"}
	first, second := startServer(t, args...), startServer(t, args...)
	homes := spineApps(t, first.URL)

	paths := []string{"hdfs://nn1/warehouse/trips/day=2026-12-25", "s3a://bucket/a,op=write", "/données/\"引用\"\n"}
	want, users := map[spineSeries]int64{}, map[string]map[string]bool{}
	var jobs sync.WaitGroup
	for app := range homes {
		users[app] = map[string]bool{}
		for container := range 3 {
			var reads []spineRead
			for i := range 2000 {
				// Containers overlap in their users, and a float would round the first read.
				read := spineRead{paths[i%len(paths)], fmt.Sprintf("%024x%08x", app, container*700+i), int64(1 + i*container)}
				if i == 0 {
					read.Bytes = 1<<53 + 1
				}
				reads = append(reads, read)
				want[spineSeries{"fs.bytes", app, read.Path}] += read.Bytes
				want[spineSeries{"fs.bytes_by_host", app, ""}] += read.Bytes
				want[spineSeries{"job.bytes", app, ""}] += read.Bytes
				want[spineSeries{"job.read_seconds", app, ""}]++
				users[app][read.User] = true
			}
			input, _ := json.Marshal(reads)
			cmd := exec.CommandContext(t.Context(), job, zookeeper, app, fmt.Sprint("c", container))
			cmd.Stdin = bytes.NewReader(input)
			jobs.Go(func() {
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("%s, container %d: %v\n%s", app, container, err, out)
				}
			})
		}
	}
	jobs.Wait()
	terminateCluster(first, second)

	got, homeOfRun := map[spineSeries]int64{}, map[string]string{}
	metrics, sets := spineEvents(t, kafka, name+".metrics"), spineEvents(t, kafka, name+".sets")
	wantConsolidated(t, append(metrics, sets...))
	for _, e := range metrics {
		s := spineSeries{e.Name, e.Tags["app"], e.Tags["path"]}
		got[s] += e.Value
		for _, b := range e.Buckets {
			got[s] += b.Count
		}
		// Each reducer numbers its events under a run of its own.
		run, _, _ := strings.Cut(e.ID, "-")
		if home, ok := homeOfRun[run]; ok && home != homes[s.app] {
			t.Errorf("one reducer counted apps of two homes: %+v", e)
		}
		homeOfRun[run] = homes[s.app]
	}
	if !maps.Equal(got, want) {
		t.Errorf("totals are\n%v\nwant\n%v", got, want)
	}
	if len(homeOfRun) != 2 {
		t.Errorf("events came from the runs %v, want one for each reducer", homeOfRun)
	}
	wantSpineUsers(t, sets, users)
}

func TestClientsGivenOneURLStayExactWhileItsReducerIsKilled(t *testing.T) {
	name := "spine-" + rand.Text()
	kafka := sharedKafka(t).Addr
	args := []string{"--role", "reducer", "--kafka", kafka, "--topic-prefix", name, "--zookeeper", sharedZooKeeper(t).Addr + "/" + name, "--flush-interval", "1h"}
	first, second := startServer(t, args...), startServer(t, args...)
	homes := spineApps(t, first.URL)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stop atomic.Bool
	var syncs, want atomic.Int64
	var clients sync.WaitGroup
	finish := func() {
		stop.Store(true)
		clients.Wait()
	}
	defer finish()
	for app := range homes {
		r, err := reporter.New(reporter.Options{URLs: []string{first.URL}, Tags: map[string]string{"app": app}, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		clients.Go(func() {
			for !stop.Load() {
				r.Add("n", nil, 1)
				want.Add(1)
				if r.Sync(ctx) != nil {
					break // Close says why
				}
				syncs.Add(1)
			}
			if err := r.Close(); err != nil {
				t.Errorf("%s: %v", app, err)
			}
		})
	}
	for range 3 {
		before := syncs.Load()
		eventually(t, "more batches to be acknowledged", func() bool { return syncs.Load() > before+50 })
		first.Restart()
	}
	finish()
	terminateCluster(first, second)

	var got int64
	for _, e := range spineEvents(t, kafka, name+".metrics") {
		got += e.Value
	}
	if got != want.Load() {
		t.Errorf("the total is %d, want %d", got, want.Load())
	}
}

// spineApps waits for both reducers, and returns the homes of two apps for each.
func spineApps(t *testing.T, url string) map[string]string {
	var list struct{ Reducers []discovery.Reducer }
	eventually(t, "two reducers to register", func() bool {
		resp, err := http.Get(url + "/v1/reducers")
		if err != nil {
			return false
		}
		defer func() { _ = resp.Body.Close() }()
		return json.NewDecoder(resp.Body).Decode(&list) == nil && len(list.Reducers) == 2
	})
	homes, apps := map[string]string{}, map[string]int{}
	for i := 0; len(homes) < 4; i++ {
		app := fmt.Sprint("app-", i)
		if home, _ := discovery.Home(list.Reducers, app); apps[home.ID] < 2 {
			apps[home.ID]++
			homes[app] = home.ID
		}
	}
	return homes
}

// spineEvents reads a topic with kcat, and takes each id once.
func spineEvents(t *testing.T, kafka, topic string) []spineEvent {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "kcat", "-C", "-b", kafka, "-t", topic, "-o", "beginning", "-e", "-q")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("kcat on %s: %v\n%s", topic, err, &stderr)
	}
	var events []spineEvent
	ids := map[string]bool{}
	for line := range bytes.Lines(out) {
		var e spineEvent
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatalf("%s holds %q: %v", topic, line, err)
		}
		if !ids[e.ID] {
			ids[e.ID] = true
			events = append(events, e)
		}
	}
	return events
}

func wantConsolidated(t *testing.T, events []spineEvent) {
	rows := map[string]bool{}
	for _, e := range events {
		row := fmt.Sprintf("%s %q at %d", e.Name, e.Tags, e.WindowStart)
		if rows[row] || e.Tags["container"] != "" || (e.Tags["host"] != "") != (e.Name == "fs.bytes_by_host") {
			t.Errorf("not consolidated: %s", row)
		}
		rows[row] = true
	}
}

func wantSpineUsers(t *testing.T, events []spineEvent, want map[string]map[string]bool) {
	for app, users := range want {
		all := bitmapagg.New(bitmapagg.UUID)
		for _, e := range events {
			if e.Name != "active_users" || e.Tags["app"] != app {
				continue
			}
			s, err := bitmapagg.Read(bytes.NewReader(e.Partial))
			if err == nil {
				err = all.Merge(s)
			}
			if err != nil {
				t.Fatalf("event %s: %v", e.ID, err)
			}
		}
		if all.Count() != uint64(len(users)) {
			t.Errorf("%s has %d users, want %d", app, all.Count(), len(users))
		}
		for user := range users {
			if has, err := all.Contains(user); !has {
				t.Fatalf("%s lacks the user %s: %v", app, user, err)
			}
		}
	}
}
