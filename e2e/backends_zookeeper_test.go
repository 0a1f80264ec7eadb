package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/secret"
	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/internal/testcert"
	"github.com/hicam/hicam/reporter"
)

// steadyClient sends one point a batch until it is stopped.
type steadyClient struct {
	acknowledged atomic.Int64
	stop         func()
}

func startSteadyClient(t testing.TB, opts reporter.Options) *steadyClient {
	opts.Logger, opts.CloseTimeout = slog.New(slog.DiscardHandler), time.Minute
	r, err := reporter.New(opts)
	backendCheck(t, err)
	c := &steadyClient{}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			r.Add("n", nil, 1)
			_ = r.Sync(ctx) // only stopping ends it early, and Close then delivers the point
			c.acknowledged.Add(1)
		}
	})
	c.stop = sync.OnceFunc(func() {
		cancel()
		wg.Wait()
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(c.stop)
	return c
}

func TestServersOutliveASecuredZooKeeper(t *testing.T) {
	t.Parallel()
	ca, dir := testcert.New(t), t.TempDir()
	cert, key := ca.Issue(t, "hicam")
	secure, ports := backendPorts(t, 2) // where ZooKeeper is, and where it moves to
	m := &membership{T: t, chroot: "/prod", timeout: 2 * time.Second}
	startOn := func(port int) {
		var err error
		m.zookeeper, err = services.StartZooKeeper(t.Context(), dir,
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
			"secureClientPortAddress=127.0.0.1", fmt.Sprint("secureClientPort=", port),
			"ssl.keyStore.type=PEM", "ssl.keyStore.location="+backendKeyStore(t, ca), "ssl.trustStore.type=PEM", "ssl.trustStore.location="+ca.File)
		m.check(err)
		t.Cleanup(m.zookeeper.Stop)
	}
	startOn(ports[0])
	ensemble := strings.Join(secure, ",") + m.chroot
	args := []string{"--role", "reducer", "--flush-interval", "200ms", "--zookeeper", ensemble, "--zookeeper-session-timeout", "5s",
		"--zookeeper-ca", ca.File, "--zookeeper-cert", cert, "--zookeeper-key", key, "--zookeeper-auth-file", backendFile(t, "hicam:hunter2")}
	reducers := []*server{startServer(t, args...), startServer(t, args...)}

	clientTLS, err := secret.ClientTLS("--zookeeper", ca.File, cert, key, nil)
	m.check(err)
	clients := []*steadyClient{ // without an app, batches spread over the homes
		startSteadyClient(t, reporter.Options{ZooKeeper: ensemble, ZooKeeperTLS: clientTLS}),
		startSteadyClient(t, reporter.Options{URLs: []string{reducers[0].URL}}),
	}
	ingestGoesOn := func(when string) {
		for _, c := range clients {
			before := c.acknowledged.Load()
			eventually(t, "batches "+when, func() bool { return c.acknowledged.Load() > before+5 })
		}
	}
	shows := func(s *server, path, text string) bool {
		_, body := s.Get(path)
		return strings.Contains(body, text)
	}
	// whole asks ZooKeeper itself, because a server keeps its last list.
	whole := func(when string) (list []discovery.Reducer) {
		w := m.watch(m.zookeeper.Addr)
		defer w.Close()
		for _, s := range reducers {
			address := strings.TrimPrefix(s.URL, "http://")
			eventually(t, "registration "+when, func() bool {
				return slices.ContainsFunc(w.Reducers(), func(r discovery.Reducer) bool { return r.Address == address }) &&
					shows(s, "/metrics", "hicam_zookeeper_registered 1\n") && shows(reducers[0], "/v1/reducers", address)
			})
		}
		ingestGoesOn(when)
		eventually(t, "both to be listed "+when, func() bool { list = w.Reducers(); return len(list) >= len(reducers) })
		return list
	}
	outage := func(when string) {
		for _, s := range reducers {
			eventually(t, "the outage to show", func() bool { return shows(s, "/metrics", "hicam_zookeeper_registered 0\n") })
			if status, body := s.Get("/readyz"); status != 200 {
				t.Errorf("%s: %d %s", when, status, body)
			}
		}
		ingestGoesOn(when)
	}

	ids := whole("at first")
	m.wantLocked(m.client(), ids[0].ID)
	wantZooKeeperMistakesNamed(m, secure[0], ca)

	w := m.watch(m.zookeeper.Addr)
	m.awaitList(w, ids...)
	reducers[1].Signal(syscall.SIGSTOP)
	eventually(t, "its session to expire", func() bool { return len(w.Reducers()) == 1 })
	reducers[1].Signal(syscall.SIGCONT)
	w.Close()
	whole("after an expiry")

	m.zookeeper.Stop()
	outage("without ZooKeeper")
	startOn(ports[1])
	whole("at ZooKeeper's new address")

	// The reducers are kept back, so that someone else is first in the empty ZooKeeper.
	m.check(m.zookeeper.Wipe())
	outage("while ZooKeeper loses its data")
	for _, s := range reducers {
		s.Signal(syscall.SIGSTOP)
	}
	m.check(m.zookeeper.Start(t.Context()))
	stranger, path := m.client(), ""
	for _, name := range []string{"prod", "hicam", "reducers", "early"} {
		path += "/" + name
		_, err := stranger.Create(path, nil, map[string]int32{"early": zk.FlagEphemeral}[name], zk.WorldACL(zk.PermAll))
		m.check(err)
	}
	for _, s := range reducers {
		s.Signal(syscall.SIGCONT)
	}
	whole("after lost data")
	m.wantLocked(stranger, ids[1].ID)
	if exists, _, err := stranger.Exists(path); exists || err != nil {
		t.Errorf("the stranger's node is still there: %v", err)
	}

	moved := reducers[1]
	moved.Kill()
	addr := unusedAddress(t)
	moved.URL, moved.args[slices.Index(moved.args, "--listen")+1] = "http://"+addr, addr
	moved.Restart()
	whole("at a reducer's new address")
	eventually(t, "batches to be counted there", func() bool { return !shows(moved, "/metrics", "hicam_points_total 0\n") })

	var want, got int64
	for _, c := range clients {
		c.stop()
		want += c.acknowledged.Load()
	}
	terminateCluster(reducers...)
	for _, s := range reducers {
		events, err := os.ReadFile(filepath.Join(s.DataDir, "events.jsonl"))
		m.check(err)
		sums, _ := eventSums(t, events)
		if got += sums["n"]; strings.Contains(s.Log(), "hunter2") {
			t.Error("the password is in the log")
		}
	}
	if got != want {
		t.Errorf("counted %d of %d", got, want)
	}
}

func wantZooKeeperMistakesNamed(m *membership, secure string, ca *testcert.CA) {
	var wait []func()
	for _, tc := range []struct{ address, ca, want string }{
		{secure, "", "TLS"},
		{secure, ca.File, "certificate"},
		{secure, testcert.New(m).File, "unknown authority"},
		{m.zookeeper.Addr, ca.File, "TLS handshake"},
	} {
		log := &membership{T: m.T, timeout: 2 * time.Second}
		opts := log.options()
		if tc.ca != "" {
			var err error
			opts.TLS, err = secret.ClientTLS("--zookeeper", tc.ca, "", "", nil)
			m.check(err)
		}
		watch := func() *discovery.Watcher {
			w, err := discovery.Watch(tc.address, opts)
			m.check(err)
			m.Cleanup(w.Close)
			return w
		}
		w := watch()
		// A watcher names one cause, and that is a timeout if ZooKeeper was slow to shake hands.
		wait = append(wait, func() {
			for tries := 1; ; tries++ {
				log.awaitLog("out of reach", tries)
				if w.Close(); log.logged(tc.want) > 0 {
					return
				} else if tries == 5 {
					m.Fatalf("no watcher of %s said %q", tc.address, tc.want)
				}
				w = watch()
			}
		})
	}
	for _, f := range wait {
		f()
	}
}
