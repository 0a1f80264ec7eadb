// Package sdk tests fsclient's transport under the stores' own SDKs, against local servers and a
// real hicam. It is a package of its own because the SDKs are slow to compile.
//
// Every client has a loopback endpoint, fixed credentials, and a dialer that reaches only its server.
package sdk

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hicam/hicam/fsclient"
	"github.com/hicam/hicam/internal/ports"
	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/reporter"
)

// hicamURL is the server that all tests share. Each reports as an app of its own.
var hicamURL string

func TestMain(m *testing.M) {
	code, err := withHicam(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func withHicam(run func() int) (int, error) {
	// Google's SDK obeys these whatever its options are.
	check(os.Unsetenv("STORAGE_EMULATOR_HOST"))
	check(os.Setenv("GOOGLE_API_USE_CLIENT_CERTIFICATE", "false"))
	dir, err := os.MkdirTemp("", "hicam-sdk-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary := filepath.Join(dir, "hicam")
	build := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "./cmd/hicam")
	build.Dir = services.Checkout()
	if out, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("build hicam: %w\n%s", err, out)
	}
	addr, err := ports.Reserve()
	if err != nil {
		return 0, err
	}
	serve, err := services.Tethered(binary, "serve", "--listen", addr, "--data-dir", filepath.Join(dir, "data"), "--flush-interval", "100ms")
	if err != nil {
		return 0, err
	}
	serve.Stderr = os.Stderr
	if err := serve.Start(); err != nil {
		return 0, err
	}
	defer func() {
		_ = syscall.Kill(-serve.Process.Pid, syscall.SIGKILL)
		_ = serve.Wait()
	}()
	hicamURL = "http://" + addr // the reporters retry until it listens
	return run(), nil
}

// job is a metered program.
type job struct {
	t        *testing.T
	meter    *fsclient.Meter
	reporter *reporter.Reporter
	app      string
	markers  int64
}

func newJob(t *testing.T) *job {
	t.Helper()
	j := &job{t: t, app: fmt.Sprint(t.Name(), "-", time.Now().UnixNano())}
	var err error
	if j.reporter, err = reporter.New(reporter.Options{URLs: []string{hicamURL}, Tags: map[string]string{"app": j.app}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.reporter.Close() })
	j.meter = must(fsclient.New(j.reporter))
	return j
}

// totals has a metric's sums by the values of some tags, which are joined with spaces.
type totals = map[string]int64

// expect compares all that the job has reported of a metric, once hicam says that it has it.
func (j *job) expect(metric, by string, want totals) {
	j.t.Helper()
	if got := j.ask(metric, by); !maps.Equal(got, want) {
		j.t.Errorf("%s by %s:\n got: %v\nwant: %v", metric, by, got, want)
	}
}

func (j *job) ask(metric, by string) totals {
	j.t.Helper()
	// An answer's as_of speaks of what was flushed. Once the marker shows, all before it has been.
	check(j.reporter.Sync(j.t.Context()))
	j.markers++
	j.reporter.Add("markers", nil, 1)
	check(j.reporter.Sync(j.t.Context()))
	j.await("markers", "app", func(s sums) bool { return s.Total == j.markers })
	flushed := time.Now()

	got := totals{}
	for _, row := range j.await(metric, by, func(s sums) bool { return s.AsOf.After(flushed) }).Rows {
		var values []string
		for tag := range strings.SplitSeq(by, ",") {
			values = append(values, row.Tags[tag])
		}
		got[strings.Join(values, " ")] = row.Value
	}
	return got
}

type sums struct {
	AsOf  time.Time `json:"as_of"`
	Total int64
	Rows  []struct {
		Tags  map[string]string
		Value int64
	}
}

func (j *job) await(metric, by string, ready func(sums) bool) sums {
	j.t.Helper()
	query := url.Values{"name": {metric}, "by": {by}, "where": {"app=" + j.app}}
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		resp := must(http.Get(hicamURL + "/v1/sum?" + query.Encode()))
		text := must(io.ReadAll(resp.Body))
		_ = resp.Body.Close()
		var answer sums
		if json.Unmarshal(text, &answer) == nil && ready(answer) {
			return answer
		}
		if time.Now().After(deadline) {
			j.t.Fatalf("waited in vain for %s: %s %s", metric, resp.Status, text)
		}
	}
}

// must is for steps that fail only if the test itself is broken.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
