package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// alertmanager is a real one, with a webhook that notes what it notifies of.
type alertmanager struct {
	URL string

	mu      sync.Mutex
	history map[string][]string // by rule: firing, resolved, ...
	latest  map[string]notifiedAlert
}

type notifiedAlert struct {
	Status, GeneratorURL string
	Labels, Annotations  map[string]string
}

func startAlertmanager(t *testing.T) *alertmanager {
	t.Helper()
	am := &alertmanager{history: map[string][]string{}, latest: map[string]notifiedAlert{}}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var message struct{ Alerts []notifiedAlert }
		if err := json.NewDecoder(req.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		am.mu.Lock()
		defer am.mu.Unlock()
		for _, a := range message.Alerts {
			rule := a.Labels["rule"]
			am.history[rule], am.latest[rule] = slices.Compact(append(am.history[rule], a.Status)), a
		}
	}))
	t.Cleanup(hook.Close)

	addr, dir := unusedAddress(t), t.TempDir()
	config := writeAlertFile(t, filepath.Join(dir, "alertmanager.yml"), `
route: {receiver: hook, group_by: [rule], group_wait: 0s, group_interval: 100ms}
receivers: [{name: hook, webhook_configs: [{url: %q}]}]`, hook.URL)
	var log strings.Builder
	cmd := exec.Command("prometheus-alertmanager", "--config.file", config, "--storage.path", dir, "--web.listen-address", addr, "--cluster.listen-address=")
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("notified of %v; the log of Alertmanager:\n%s", am.history, &log)
		}
	})
	am.URL = "http://" + addr
	eventually(t, "Alertmanager to be ready", func() bool {
		status, _ := answer(http.Get(am.URL + "/-/ready"))
		return status == http.StatusOK
	})
	return am
}

// await waits until a rule's notifications are exactly these.
func (am *alertmanager) await(t *testing.T, rule string, history ...string) (latest notifiedAlert) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s to be %v", rule, history), func() bool {
		am.mu.Lock()
		defer am.mu.Unlock()
		if latest = am.latest[rule]; len(am.history[rule]) > len(history) {
			t.Fatalf("%s was %v, and should have been %v", rule, am.history[rule], history)
		}
		return slices.Equal(am.history[rule], history)
	})
	return latest
}

func writeAlertFile(t *testing.T, path, format string, args ...any) string {
	t.Helper()
	if err := os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const (
	alertConfig = `
zones: {paths: {"hdfs://nn1": dca1}}
alerts:
  alertmanagers: [%q]
  dashboard_url: https://hicam.example.com
  labels: {team: storage}
  interval: 200ms
  resend: 500ms
  report_interval: 1s
quotas: [{name: quota, per: user, period: 1h, limit: %s}]
link_limits: [{name: link, from: dca1, to: gcp, rate: 10Mbit/s, over: 3s}]`
	alertBatch = `{"tags": {"app": "a", "user": "e\"t<l> ü", "zone": "gcp"},
		"counters": [{"name": "fs.bytes", "value": 3000000000, "tags": {"path": "hdfs://nn1/trips", "op": "read"}}]}`
)

// awaitCheckAfter waits for a round of checks that began after a moment.
func awaitCheckAfter(t *testing.T, s *server, moment time.Time, stale bool) {
	t.Helper()
	eventually(t, fmt.Sprintf("a check with stale=%v", stale), func() bool {
		var status struct {
			EvaluatedAt time.Time `json:"evaluated_at"`
			Stale       bool
		}
		_, body := s.Get("/v1/alerts")
		return json.Unmarshal([]byte(body), &status) == nil && status.EvaluatedAt.After(moment) && status.Stale == stale
	})
}

func TestAlertsFireAndResolveInAlertmanager(t *testing.T) {
	am := startAlertmanager(t)
	address := strings.Replace(am.URL, "//", "//secret-user:secret-word@", 1)
	config := writeAlertFile(t, filepath.Join(t.TempDir(), "hicam.yaml"), alertConfig, address, "2GB")
	s := startServer(t, "--config", config, "--window", "1s", "--flush-interval", "200ms")
	eventuallyOK(t, s, alertBatch)

	quota, link := am.await(t, "quota", "firing"), am.await(t, "link", "firing")
	got := fmt.Sprintln(quota.Labels, quota.Annotations, quota.GeneratorURL, link.Labels, link.Annotations["value"])
	if want := `map[alertname:HiCamQuotaExceeded rule:quota team:storage user:e"t<l> ü] ` +
		`map[limit:2000000000 summary:User e"t<l> ü has moved 3 GB in the last 1h; the quota is 2 GB value:3000000000] ` +
		`https://hicam.example.com/?from=-6h&where=user%3De%22t%3Cl%3E+%C3%BC ` +
		"map[alertname:HiCamLinkLimitExceeded dst_zone:gcp rule:link src_zone:dca1 team:storage] 1000000000\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}

	// Only the new process can resolve the link, and it must leave the quota alone.
	s.Restart()
	am.await(t, "link", "firing", "resolved")
	s.Terminate()
	s.Restart()
	awaitCheckAfter(t, s, time.Now(), false)
	am.await(t, "quota", "firing")

	writeAlertFile(t, config, alertConfig, address, "4GB")
	s.Signal(syscall.SIGHUP)
	am.await(t, "quota", "firing", "resolved")
	eventuallyOK(t, s, alertBatch)
	am.await(t, "quota", "firing", "resolved", "firing")

	for _, path := range []string{"/v1/alerts", "/v1/status", "/metrics"} {
		if _, body := s.Get(path); strings.Contains(body+s.Log(), "secret-") {
			t.Errorf("%s or the log shows a credential:\n%s", path, body)
		}
	}
}

func TestAlertsOutlastAKafkaOutage(t *testing.T) {
	am, kafka := startAlertmanager(t), sharedKafka(t)
	config := writeAlertFile(t, filepath.Join(t.TempDir(), "hicam.yaml"), alertConfig, am.URL, "unlimited")
	s := startServer(t, "--config", config, "--window", "1s", "--flush-interval", "200ms", "--kafka", kafka.Addr, "--topic-prefix", "alerts-"+rand.Text(), "--topic-partitions", "1")
	eventually(t, "the link to fire", func() bool {
		s.Post(alertBatch)
		_, body := s.Get("/v1/alerts")
		return strings.Contains(body, "HiCamLinkLimitExceeded")
	})
	am.await(t, "link", "firing")

	// The flood goes on for as long as the broker takes to stop.
	stopped := make(chan struct{})
	go func() { kafka.Stop(); close(stopped) }()
	for flooding := true; flooding; {
		s.Post(alertBatch)
		select {
		case <-stopped:
			flooding = false
		case <-time.After(100 * time.Millisecond):
		}
	}
	// By then the link's span holds no bytes.
	awaitCheckAfter(t, s, time.Now().Add(8*time.Second), true)
	am.await(t, "link", "firing")

	sharedKafka(t)
	am.await(t, "link", "firing", "resolved")
}
