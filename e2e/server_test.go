package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hicam/hicam/internal/ports"
)

// server is a hicam serve process. It keeps its address and its data directory
// across restarts, and ends with the test.
type server struct {
	URL, DataDir string

	t               testing.TB
	binary, workDir string
	args            []string
	logFile         string
	cmd             *exec.Cmd
}

func unusedAddress(t testing.TB) string {
	t.Helper()
	addr, err := ports.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	return addr
}

func startServer(t testing.TB, args ...string) *server {
	t.Helper()
	return startServerFrom(t, hicamBinary(t), "", args...)
}

// startServerFrom runs another build of hicam, in another working directory.
func startServerFrom(t testing.TB, binary, workDir string, args ...string) *server {
	t.Helper()
	addr, dir := unusedAddress(t), t.TempDir()
	s := &server{URL: "http://" + addr, DataDir: filepath.Join(dir, "data"), t: t, binary: binary, workDir: workDir, logFile: filepath.Join(dir, "log")}
	s.args = append([]string{"serve", "--listen", addr, "--data-dir", s.DataDir}, args...)
	t.Cleanup(func() {
		if s.Kill(); t.Failed() {
			t.Logf("the log of %s:\n%s", s.URL, s.Log())
		}
	})
	s.Restart()
	return s
}

// Restart starts the server, having killed it if it was running.
func (s *server) Restart() {
	s.t.Helper()
	s.Kill()
	log, err := os.OpenFile(s.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(s.binary, s.args...)
	cmd.Dir, cmd.Stderr = s.workDir, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd = cmd
	eventually(s.t, "the server to listen", func() bool {
		status, _ := s.Get("/healthz")
		return status == http.StatusOK
	})
}

// Kill is kill -9.
func (s *server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// Terminate sends SIGTERM, and requires a clean exit.
func (s *server) Terminate() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	err := s.cmd.Wait()
	if s.cmd = nil; err != nil {
		s.t.Fatalf("after SIGTERM: %v", err)
	}
}

// terminateCluster stops reducers once none holds a batch for another. A held batch is acknowledged,
// but if its holder or its home stops first, it is counted only after their next start.
func terminateCluster(reducers ...*server) {
	for _, s := range reducers {
		eventually(s.t, "held batches to be handed over", func() bool {
			_, metrics := s.Get("/metrics")
			return strings.Contains(metrics, "\nhicam_held_bytes 0\n")
		})
	}
	for _, s := range reducers {
		s.Terminate()
	}
}

func (s *server) Signal(signal os.Signal) {
	s.t.Helper()
	if err := s.cmd.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) Log() string {
	text, _ := os.ReadFile(s.logFile)
	return string(text)
}

// Get returns status 0 if the server does not answer, and so does Post.
func (s *server) Get(path string) (status int, body string) { return answer(http.Get(s.URL + path)) }

// Post sends a batch as plain curl -d does.
func (s *server) Post(format string, args ...any) (status int, body string) {
	return answer(http.Post(s.URL+"/v1/batches", "application/x-www-form-urlencoded", strings.NewReader(fmt.Sprintf(format, args...))))
}

func answer(response *http.Response, err error) (status int, body string) {
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}
