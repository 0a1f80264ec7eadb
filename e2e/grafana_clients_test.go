package e2e

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hicam/hicam/fsclient"
	"github.com/hicam/hicam/internal/services"
)

// The other tests of the dashboards make up their batches, and so cannot tell a panel
// that reads what no client sends. It is not parallel, because it sets the environment.
func TestDashboardsShowWhatARealClientSends(t *testing.T) {
	config := filepath.Join(t.TempDir(), "hicam.yaml")
	if err := os.WriteFile(config, []byte(grafanaConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startServer(t, "--config", config, "--flush-interval", "100ms")
	const reads = 5000
	meterAJob(t, s, reads)
	end := time.Now().UTC().Truncate(time.Minute).Add(time.Minute)

	totals := map[string]float64{} // of each panel's series, over time
	for _, name := range []string{"incidents", "egress", "app"} {
		b := openGrafanaBoard(t, name, s.URL, end, time.Hour, time.Minute)
		b.loadVariables()
		for i := range b.Panels {
			b.Panels[i].Interval = "" // or a chart of hours would end before the job
		}
		b.eachQuery(func(panel, query string, points []grafanaPoint) {
			if !slices.ContainsFunc(points, func(p grafanaPoint) bool { return len(p.values) > 0 }) {
				t.Errorf("%s of %s is empty: %s", panel, name, query)
			}
			for _, p := range points {
				for series, value := range p.values {
					totals[panel+series] += value * p.upTo.Sub(p.after).Seconds()
				}
			}
		})
	}
	// Only one read in 256 is timed, so the histogram's count would be far too low.
	for series, want := range map[string]float64{`Calls{call="read"}`: 2 * reads, `Calls{call="create"}`: 1, `Errors{call="open"}`: 1} {
		if math.Round(totals[series]) != want {
			t.Errorf("%s adds up to %v, want %v", series, totals[series], want)
		}
	}

	// HiCam's own pages name no other metrics either, and the Java client sends the same ones.
	_, catalog := s.Get("/v1/metrics")
	java := metricsNamedIn(t, "jvm/src/main/java/io/hicam/hadoop/Account.java")
	for _, name := range metricsNamedIn(t, "query/internal/dashboard/assets") {
		if !strings.Contains(catalog, name) || !slices.Contains(java, strings.Replace(name, "_by_host", "", 1)) {
			t.Errorf("the dashboard reads %s, but Go sends %s and Java %s", name, catalog, java)
		}
	}
}

// meterAJob reads from another zone and from an unknown one, writes, and fails to open a file.
func meterAJob(t *testing.T, s *server, reads int) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{"URLS": s.URL, "CLOSE_TIMEOUT": "1m", "APP": "job", "USER": "u0", "HOST": "dca-1"} {
		t.Setenv("HICAM_"+name, value)
	}
	meter, err := fsclient.FromEnvironment()
	check(err)
	files := fstest.MapFS{"t/day=1/part": {Data: make([]byte, reads)}}
	for _, store := range []string{"gs://b", "s3a://b"} {
		f, err := meter.FS(files, store).Open("t/day=1/part")
		check(err)
		for range reads {
			_, err := f.Read(make([]byte, 1))
			check(err)
		}
		check(f.Close())
	}
	if _, err := meter.FS(files, "gs://b").Open("missing"); err == nil {
		t.Fatal("a missing file was opened")
	}
	w, err := fsclient.Create(meter, "", filepath.Join(t.TempDir(), "out"), os.Create)
	check(err)
	_, err = w.Write([]byte("done"))
	check(err)
	check(w.Close())
	check(meter.Close())
	s.AwaitDelivery()
	s.AwaitFeeds()
}

var quotedFileMetric = regexp.MustCompile(`"fs\.\w+"`)

// metricsNamedIn returns the quoted names of file metrics in a file or directory of the checkout.
func metricsNamedIn(t *testing.T, path string) []string {
	names := map[string]bool{}
	err := filepath.WalkDir(filepath.Join(services.Checkout(), path), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		for _, name := range quotedFileMetric.FindAllString(string(text), -1) {
			names[name] = true
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("%s names no metric: %v", path, err)
	}
	return slices.Sorted(maps.Keys(names))
}
