package e2e

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/secret"
	"github.com/hicam/hicam/reporter"
)

func TestASecuredClusterCountsOnceWhileEverySecretRotates(t *testing.T) {
	ensemble := sharedZooKeeper(t).Addr + "/secured-" + rand.Text()
	keys, next, dir := newKeyDir(t), newKeyDir(t), t.TempDir()
	secrets := append(keys.secrets(), next.secrets()...)
	var reducers [2]*server
	var ids [2]string
	for i := range reducers {
		reducers[i] = keys.serve("--role", "reducer", "--zookeeper", ensemble, "--events-file", filepath.Join(dir, fmt.Sprint(i)), "--drain-quiet", "200ms")
	}
	for i, s := range reducers {
		eventually(t, "both reducers to be listed", func() bool {
			var status struct {
				Reducers []any
				Reducer  struct{ ID string }
			}
			_, body := keys.ask("read", s.URL+"/v1/status", "")
			err := json.Unmarshal([]byte(body), &status)
			ids[i] = status.Reducer.ID
			return err == nil && len(status.Reducers) == 2
		})
	}

	forwarded := 0
	wantForwarding := func() {
		t.Helper()
		forwarded++
		// 202 means that the home was slow, or refused its peer. Slowness wears off.
		eventually(t, fmt.Sprintf("batch %d to be forwarded", forwarded), func() bool {
			batch := fmt.Sprintf(`{"id": "batch-%d", "counters": [{"name": "forwarded", "value": 1}]}`, forwarded)
			status, body := keys.ask("send", reducers[0].URL+"/v1/batches", batch, "Hicam-Home", ids[1])
			if status != http.StatusOK && status != http.StatusAccepted {
				t.Fatalf("at the wrong reducer: %d %s", status, body)
			}
			return status == http.StatusOK
		})
	}
	// rotate is one step of the manual's, which is done once both reducers say so.
	rotate := func(files map[string]string, flags ...string) {
		t.Helper()
		logged := [2]int{len(reducers[0].Log()), len(reducers[1].Log())}
		for name, text := range files {
			keys.replace(name, text)
		}
		for i, s := range reducers {
			for _, flag := range flags {
				eventually(t, flag+" to be reloaded", func() bool {
					return strings.Contains(strings.ReplaceAll(s.Log()[logged[i]:], `"`, ""), "reloaded a secret flag="+flag)
				})
			}
		}
		wantForwarding()
	}
	both := func(name string) string { return keys.read(name) + next.read(name) }

	stopReporting := reportThroughRotation(t, keys, ensemble)
	wantForwarding()
	rotate(map[string]string{"ca.crt": both("ca.crt"), "send.tokens": both("send.tokens"), "peer.tokens": both("peer.tokens")},
		"--tls-ca", "--tls-client-ca", "--send-tokens", "--peer-tokens")
	moved := map[string]string{"send.tokens": next.read("send.tokens") + keys.token("send"), "peer.tokens": next.read("peer.tokens") + keys.token("peer")}
	for _, name := range []string{"server.crt", "server.key", "client.crt", "client.key"} {
		moved[name] = next.read(name)
	}
	rotate(moved, "--tls-cert", "--send-tokens", "--peer-tokens")
	rotate(map[string]string{"ca.crt": next.read("ca.crt"), "send.tokens": next.read("send.tokens"), "peer.tokens": next.read("peer.tokens")},
		"--tls-ca", "--tls-client-ca", "--send-tokens", "--peer-tokens")
	reported := stopReporting()
	if status, body := keys.ask("", reducers[0].URL+"/v1/batches", "{}", "Authorization", "Bearer "+secrets[0]); status != http.StatusUnauthorized {
		t.Errorf("the old send token gets %d %s", status, body)
	}

	for _, s := range reducers {
		for _, path := range []string{"/v1/status", "/metrics"} {
			status, body := keys.ask("read", s.URL+path, "")
			if wantNoSecret(t, path, body, secrets); status != http.StatusOK {
				t.Errorf("%s: %d %s", path, status, body)
			}
		}
	}
	inPod := strings.Join(keys.serverEnv(), " ") + " HICAM_TOKEN_FILE=" + keys.path("peer.tokens")
	if out, ok := runHicam(t, inPod, "drain", "--stay", "--server", strings.TrimPrefix(reducers[0].URL, "https://")); !ok {
		t.Errorf("hicam drain: %s", out)
	}
	var sums [2]map[string]int64
	for i, s := range reducers {
		s.Terminate()
		wantNoSecret(t, "the log", s.Log(), secrets)
		events, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i)))
		if err != nil {
			t.Fatal(err)
		}
		sums[i], _ = eventSums(t, events)
	}
	if sums[0]["forwarded"] != 0 || sums[1]["forwarded"] != int64(forwarded) || sums[0]["reported"]+sums[1]["reported"] != reported {
		t.Errorf("%d were forwarded and %d reported, but the reducers have %v", forwarded, reported, sums)
	}
}

// reportThroughRotation keeps a reporter busy that follows the files. Stopping it returns its total.
func reportThroughRotation(t *testing.T, keys keyDir, ensemble string) (stop func() int64) {
	t.Helper()
	config, err := secret.ClientTLS("--tls", keys.path("ca.crt"), keys.path("client.crt"), keys.path("client.key"), nil)
	if err != nil {
		t.Fatal(err)
	}
	r, err := reporter.New(reporter.Options{
		ZooKeeper: ensemble, Interval: 50 * time.Millisecond, CloseTimeout: time.Minute, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Token: func() string { return keys.token("send") },
		Client: &http.Client{Transport: &http.Transport{DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&tls.Dialer{Config: config()}).DialContext(ctx, network, address)
		}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var adding sync.WaitGroup
	var total int64
	add := func() { r.Add("reported", nil, 1); total++ }
	adding.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			add()
		}
	})
	stop = sync.OnceValue(func() int64 {
		cancel()
		adding.Wait()
		add() // so that something is sent after the last step
		if err := r.Close(); err != nil {
			t.Errorf("the reporter: %v", err)
		}
		return total
	})
	t.Cleanup(func() { stop() })
	return stop
}
