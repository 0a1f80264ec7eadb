package e2e

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/reporter"
	"github.com/hicam/hicam/wire"
)

// The steps are those of docs/operations/security.md, under "Securing a running cluster".
func TestManualStepsSecureARunningClusterAndLoseNothing(t *testing.T) {
	c := &securingCluster{t: t, keys: newKeyDir(t), ensemble: sharedZooKeeper(t).Addr + "/securing-" + rand.Text()}
	for i := range c.reducers {
		c.reducers[i] = startServer(t, "--role=reducer", "--flush-interval=100ms", "--zookeeper", c.ensemble)
		c.ids[i] = strings.TrimSpace(string(orFail(os.ReadFile(filepath.Join(c.reducers[i].DataDir, "reducer", "id")))(t)))
	}
	plain := []string{c.reducers[0].URL, c.reducers[1].URL}
	secure := strings.Fields(strings.ReplaceAll(strings.Join(plain, " "), "http:", "https:"))
	trusting := func(config *tls.Config) *http.Client {
		return &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
	}
	clients := reporter.Options{URLs: plain}
	c.redeploy(clients)

	t.Log("tokens")
	clients.Token = func() string { return c.keys.token("send") }
	c.redeploy(clients)
	flags := c.keys.tokenFlags()
	c.roll(flags...)

	t.Log("TLS, step 1")
	flags = append(flags, "--tls-ca", c.keys.path("ca.crt"))
	c.roll(flags...)
	clients.Client, clients.URLs = trusting(&tls.Config{RootCAs: c.keys.clientTLS().RootCAs}), append(plain, secure...)
	c.redeploy(clients)

	t.Log("TLS, step 2")
	flags = append(flags, "--tls-cert", c.keys.path("server.crt"), "--tls-key", c.keys.path("server.key"))
	c.roll(append(flags, "--allow-plain-peers")...)

	t.Log("TLS, step 3")
	c.roll(flags...)
	clients.URLs, clients.RequireTLS = secure, true
	c.redeploy(clients)

	t.Log("TLS, step 4")
	clients.Client = trusting(c.keys.clientTLS())
	c.redeploy(clients)
	c.roll(append(flags, "--tls-client-ca", c.keys.path("ca.crt"))...)

	c.stopReporters()
	var reported, crossed int64
	for _, s := range c.reducers {
		if status, _ := c.keys.ask("", s.URL+"/v1/batches", "{}"); status != http.StatusUnauthorized {
			t.Errorf("without a token: %d", status)
		}
		if status, _ := answer(trusting(&tls.Config{RootCAs: c.keys.clientTLS().RootCAs}).Get(s.URL + "/v1/status")); status != http.StatusForbidden {
			t.Errorf("without a certificate: %d", status)
		}
		c.awaitMetric(s, "hicam_held_bytes 0")
	}
	for _, s := range c.reducers {
		s.Terminate()
		sums, _ := eventSums(t, orFail(os.ReadFile(filepath.Join(s.DataDir, "events.jsonl")))(t))
		reported, crossed = reported+sums["reported"], crossed+sums["crossed"]
	}
	if reported != c.reported || crossed != c.crossed {
		t.Errorf("the reducers counted %d of %d reported, and %d of %d sent to the wrong one", reported, c.reported, crossed, c.crossed)
	}
}

// securingCluster is two reducers, and two busy reporters: one finds them in ZooKeeper, and one by URL.
type securingCluster struct {
	t                 *testing.T
	keys              keyDir
	ensemble          string
	reducers          [2]*server
	ids               [2]string
	reporters         []*reporter.Reporter
	stopReporters     func()
	reported, crossed int64
}

// redeploy replaces the reporters, as a release of the jobs does.
func (c *securingCluster) redeploy(byURL reporter.Options) {
	if c.stopReporters != nil {
		c.stopReporters()
	}
	byURL.Interval, byURL.CloseTimeout, byURL.Logger = 50*time.Millisecond, time.Minute, slog.New(slog.NewTextHandler(c.t.Output(), nil))
	byZooKeeper := byURL
	byZooKeeper.URLs, byZooKeeper.ZooKeeper = nil, c.ensemble
	reporters := []*reporter.Reporter{orFail(reporter.New(byURL))(c.t), orFail(reporter.New(byZooKeeper))(c.t)}
	ctx, cancel := context.WithCancel(c.t.Context())
	var adding sync.WaitGroup
	adding.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			for _, r := range reporters {
				r.Add("reported", nil, 1)
				c.reported++
			}
		}
	})
	c.reporters, c.stopReporters = reporters, sync.OnceFunc(func() {
		cancel()
		adding.Wait()
		for _, r := range reporters {
			if err := r.Close(); err != nil {
				c.t.Errorf("closing a reporter: %v", err)
			}
		}
	})
	c.t.Cleanup(c.stopReporters)
}

// roll restarts the reducers one by one with these further flags. After each, the reporters must
// get through, and each reducer must take a batch for the other.
func (c *securingCluster) roll(flags ...string) {
	t := c.t
	for _, s := range c.reducers {
		s.Terminate()
		log := orFail(os.OpenFile(s.logFile, os.O_WRONLY|os.O_APPEND, 0))(t)
		cmd := exec.Command(hicamBinary(t), append(s.args, flags...)...)
		cmd.Stderr = log
		s.cmd = orFail(cmd, cmd.Start())(t)
		_ = log.Close()
		if strings.Contains(cmd.String(), "--tls-cert") {
			s.URL = strings.Replace(s.URL, "http:", "https:", 1)
		}
		c.awaitMetric(s, "hicam_zookeeper_registered 1")

		for i, s := range c.reducers {
			eventually(t, "both reducers to be listed", func() bool {
				var reply struct{ Reducers []discovery.Reducer }
				_, body := c.keys.ask("read", s.URL+"/v1/reducers", "")
				return json.Unmarshal([]byte(body), &reply) == nil && len(reply.Reducers) == 2
			})
			c.crossed++
			batch := fmt.Sprintf(`{"id": "%d", "counters": [{"name": "crossed", "value": 1}]}`, c.crossed)
			if status, body := c.keys.ask("send", s.URL+"/v1/batches", batch, wire.HomeHeader, c.ids[1-i]); status != http.StatusOK && status != http.StatusAccepted {
				t.Fatalf("a batch for the other reducer: %d %s", status, body)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		for i, r := range c.reporters {
			if err := r.Sync(ctx); err != nil {
				t.Fatalf("reporter %d, after %s got %v: %v", i, s.URL, flags, err)
			}
		}
	}
	for _, s := range c.reducers {
		c.awaitMetric(s, "hicam_held_bytes 0")
	}
}

func (c *securingCluster) awaitMetric(s *server, sample string) {
	c.t.Helper()
	eventually(c.t, sample, func() bool {
		_, body := c.keys.ask("read", s.URL+"/metrics", "")
		return strings.Contains(body, "\n"+sample+"\n")
	})
}
