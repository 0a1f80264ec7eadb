package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hicam/hicam/sink"
)

// copy returns a server that is not running, with a copy of the data directory and another address.
func (s *server) copy() *server {
	s.t.Helper()
	addr, dir := unusedAddress(s.t), s.t.TempDir()
	c := &server{URL: "http://" + addr, DataDir: filepath.Join(dir, "data"), t: s.t, binary: s.binary, logFile: filepath.Join(dir, "log")}
	c.args = append([]string{"serve", "--listen", addr, "--data-dir", c.DataDir}, s.args[5:]...)
	if err := os.CopyFS(c.DataDir, os.DirFS(s.DataDir)); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		if c.Kill(); s.t.Failed() {
			s.t.Logf("the log of the copy:\n%s", c.Log())
		}
	})
	return c
}

// wantFailure waits for the server to exit with an error. It starts one that is not running.
func (s *server) wantFailure(message string) {
	s.t.Helper()
	if s.cmd == nil {
		log, err := os.Create(s.logFile)
		if err != nil {
			s.t.Fatal(err)
		}
		defer func() { _ = log.Close() }()
		s.cmd = exec.Command(s.binary, s.args...)
		s.cmd.Stderr = log
		if err := s.cmd.Start(); err != nil {
			s.t.Fatal(err)
		}
	}
	eventually(s.t, "the error "+message, func() bool { return strings.Contains(s.Log(), message) })
	err := s.cmd.Wait()
	s.cmd = nil
	if err == nil {
		s.t.Fatal("the server exited with status 0")
	}
}

func (s *server) postValue(id string, value int) {
	s.t.Helper()
	status, body := s.Post(`{"id": %q, "counters": [{"name": "n", "value": %d}]}`, id, value)
	if status != http.StatusOK {
		s.t.Fatal(status, body)
	}
}

// startUnflushed starts a reducer that has 1,000 in its journal, and flushes only when it starts or stops.
func startUnflushed(t *testing.T, args ...string) clusterMember {
	s := clusterMember{server: startServer(t, append(args, "--role=reducer", "--flush-interval=1h")...)}
	if strings.Contains(strings.Join(args, " "), "--zookeeper") {
		eventually(t, "the reducer to register", func() bool { return s.shows("hicam_zookeeper_registered 1") })
	}
	s.postValue("a", 1000)
	return s
}

func zooKeeperFlag(t *testing.T) string {
	return "--zookeeper=" + sharedZooKeeper(t).Addr + "/" + strings.ReplaceAll(t.Name(), "/", "-")
}

func TestACopyOfAReducerDoesNotStartAndAMovedOneDoes(t *testing.T) {
	t.Parallel()
	g := newSinkRig(t, sink.KafkaConfig{})
	query := startServer(t, g.serverArgs("--role=query")...)
	original := startUnflushed(t, g.serverArgs(zooKeeperFlag(t))...)
	running := "is already running at " + strings.TrimPrefix(original.URL, "http://")
	clone := original.copy()
	clone.wantFailure(running)
	if err := os.Remove(filepath.Join(clone.DataDir, "reducer", "address")); err != nil {
		t.Fatal(err)
	}
	clone.wantFailure(running) // which only ZooKeeper has told it

	original.Kill()
	moved := clusterMember{server: original.copy()}
	moved.Restart()
	eventually(t, "the moved reducer to take the node", func() bool { return moved.shows("hicam_zookeeper_registered 1") })
	moved.postValue("a", 1000)
	moved.postValue("b", 1)
	moved.Restart()
	eventually(t, "the restarted reducer to take the node", func() bool { return moved.shows("hicam_zookeeper_registered 1") })
	moved.Terminate()
	query.wantCompleteSum(1001)

	original.wantFailure("is an old copy")
	clone.wantFailure("is an old copy")
	if err := os.RemoveAll(filepath.Join(clone.DataDir, "reducer")); err != nil {
		t.Fatal(err)
	}
	clone.Restart()
	clone.postValue("c", 10)
	clone.Terminate()
	query.wantCompleteSum(1011)
}

// startBehindItsBack starts a copy while the original is frozen, so that neither can tell at first.
func startBehindItsBack(original clusterMember) (clone clusterMember) {
	original.Signal(syscall.SIGSTOP)
	defer original.Signal(syscall.SIGCONT)
	clone.server = original.copy()
	clone.Restart()
	clone.postValue("b", 1)
	return clone
}

func TestACopyThatKafkaShowsLaterStepsBackAndAnswersSaySo(t *testing.T) {
	t.Parallel()
	g := newSinkRig(t, sink.KafkaConfig{})
	query := startServer(t, g.serverArgs("--role=query")...)
	original := startUnflushed(t, g.serverArgs()...)
	clone := startBehindItsBack(original)
	clone.wantFailure("it has delivered all that it acknowledged")
	clone.wantFailure("has stepped back")

	original.postValue("c", 10)
	original.Restart()
	query.AwaitFeeds()
	v := query.awaitSum("the gap", "", func(v verdictOnSum) bool { return v.warns("may be counted twice") })
	if v.Total != 2011 || v.Completeness != "incomplete" {
		t.Fatalf("%+v", v)
	}
}

func TestACopyThatZooKeeperShowsLaterGivesTheNodeBack(t *testing.T) {
	t.Parallel()
	original := startUnflushed(t, zooKeeperFlag(t))
	clone := startBehindItsBack(original)
	clone.wantFailure("it has delivered all that it acknowledged")
	clone.expectCounted(t, 1001)
	eventually(t, "the original to be listed", func() bool {
		return original.shows("hicam_zookeeper_registered 1") && "http://"+original.listed()[0].Address == original.URL
	})
	original.postValue("c", 10)
}
