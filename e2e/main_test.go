// Package e2e tests HiCam against real services.
//
// The services and the binary are made on first use and shared, so each test keeps to topics and a
// chroot of its own. One that stops a shared service does not run in parallel. One that does run in
// parallel asks for its services after t.Parallel, since a test in between may have stopped them.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/services"
)

var (
	sharedDir      string
	sharedServices []*services.Service
	sharedCluster  *services.KafkaCluster
	starting       sync.Mutex // guards the services' starts, and their list

	kafkaOnce     = serviceOnce("kafka", services.StartKafka)
	zooKeeperOnce = serviceOnce("zookeeper", services.StartZooKeeper)
	binaryOnce    = sync.OnceValues(buildHicam)
)

func TestMain(m *testing.M) {
	var err error
	if sharedDir, err = os.MkdirTemp("", "hicam-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	for _, s := range sharedServices {
		s.Stop()
	}
	if sharedCluster != nil {
		sharedCluster.Kill()
	}
	if code != 0 && (len(sharedServices) > 0 || sharedCluster != nil) {
		fmt.Fprintln(os.Stderr, "the services' logs and data are kept in", sharedDir)
	} else {
		_ = os.RemoveAll(sharedDir)
	}
	os.Exit(code)
}

func serviceOnce(name string, start func(context.Context, string, ...string) (*services.Service, error)) func() (*services.Service, error) {
	return sync.OnceValues(func() (*services.Service, error) {
		s, err := start(context.Background(), filepath.Join(sharedDir, name))
		if err == nil {
			sharedServices = append(sharedServices, s)
		}
		return s, err
	})
}

func sharedKafka(t testing.TB) *services.Service {
	t.Helper()
	return runningService(t, kafkaOnce)
}

// sharedKafkaCluster returns three brokers, all running. Its tests do not run in parallel.
func sharedKafkaCluster(t testing.TB) *services.KafkaCluster {
	t.Helper()
	var err error
	if sharedCluster == nil {
		sharedCluster, err = services.StartKafkaCluster(t.Context(), filepath.Join(sharedDir, "kafka-cluster"),
			// So a killed broker returns with an old high watermark every time, and not by chance.
			"replica.high.watermark.checkpoint.interval.ms=3600000")
	} else {
		err = sharedCluster.Start(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return sharedCluster
}

func sharedZooKeeper(t testing.TB) *services.Service {
	t.Helper()
	return runningService(t, zooKeeperOnce)
}

// runningService starts a stopped service again, so that a test which ended in the middle of an
// outage does not fail the next.
func runningService(t testing.TB, once func() (*services.Service, error)) *services.Service {
	t.Helper()
	starting.Lock()
	defer starting.Unlock()
	s, err := once()
	if err == nil {
		err = s.Start(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// hicamBinary returns the path of the command, built from this checkout.
func hicamBinary(t testing.TB) string {
	t.Helper()
	path, err := binaryOnce()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func buildHicam() (string, error) {
	path := filepath.Join(sharedDir, "hicam")
	cmd := exec.Command("go", "build", "-o", path, "./cmd/hicam")
	cmd.Dir = services.Checkout()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build hicam: %w\n%s", err, out)
	}
	return path, nil
}

// eventually waits for cond. The limit is generous because only a failing test reaches it.
func eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	const limit = 90 * time.Second
	for deadline := time.Now().Add(limit); !cond(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v in vain for: %s", limit, what)
		}
	}
}
