// Package services runs real Apache Kafka brokers and a real ZooKeeper on loopback, for tests,
// benchmarks and trying HiCam out. It needs Java 17 and Maven on the PATH.
//
// A service keeps its configuration, its data and server.log in the directory that it is given. It
// runs until it is stopped or the process that started it ends; a context bounds only its start.
package services

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hicam/hicam/internal/ports"
)

const (
	startLimit = 3 * time.Minute
	stopLimit  = 20 * time.Second
	configFile = "server.properties"
	logFile    = "server.log"
	dataDir    = "data"
)

// Service is one Java server. Its methods are not for concurrent use.
type Service struct {
	// Addr is the host:port for clients. It stays the same across restarts.
	Addr string

	name    string
	dir     string
	java    []string                    // options, main class and arguments
	prepare func(context.Context) error // runs before each start, if set
	ready   func(log []byte) bool

	process *os.Process
	exited  chan struct{}
}

// tether replaces itself with its arguments, beside a shell that kills the process group when
// standard input closes. Only the parent holds the other end, so not even its SIGKILL leaves a JVM.
const tether = `exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null`

// Start runs a stopped service again, on the same port and data, and waits until it serves. It
// thaws one that is frozen, and does nothing to one that is running.
func (s *Service) Start(ctx context.Context) error {
	if s.running() {
		s.Thaw()
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	if err := s.launch(ctx); err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	if log, err := s.await(ctx); err != nil {
		s.Stop()
		return fmt.Errorf("start %s: %w; its log ends:\n%s", s.name, err, log[max(0, len(log)-4096):])
	}
	return nil
}

func (s *Service) launch(ctx context.Context) error {
	// Were the port taken, its owner could pass for this service.
	listener, err := net.Listen("tcp", s.Addr)
	if err != nil {
		return err
	}
	_ = listener.Close()
	if s.prepare != nil {
		if err := s.prepare(ctx); err != nil {
			return err
		}
	}
	log, err := os.Create(filepath.Join(s.dir, logFile))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command("sh", append([]string{"-c", tether, s.name, "java"}, s.java...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil { // open until Wait returns
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // the log says why
		close(exited)
	}()
	return nil
}

func (s *Service) await(ctx context.Context) (log []byte, err error) {
	for {
		running := s.running()
		if log, err = os.ReadFile(filepath.Join(s.dir, logFile)); err != nil {
			return nil, err
		}
		if !running {
			return log, errors.New("it exited")
		}
		if s.ready(log) {
			return nil, nil
		}
		select {
		case <-ctx.Done():
			return log, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *Service) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

// Stop shuts the service down and waits until it is gone. It does nothing to one that is stopped.
func (s *Service) Stop() {
	if !s.running() {
		return
	}
	s.signal(syscall.SIGTERM)
	s.Thaw()
	select {
	case <-s.exited:
	case <-time.After(stopLimit):
		s.Kill()
	}
}

// Kill ends the service as a crash would, and waits until it is gone.
func (s *Service) Kill() {
	if s.running() {
		s.signal(syscall.SIGKILL)
		<-s.exited
	}
}

// Freeze suspends the service. Its port still accepts connections, but nothing answers.
func (s *Service) Freeze() { s.signal(syscall.SIGSTOP) }

// Thaw lets a frozen service go on.
func (s *Service) Thaw() { s.signal(syscall.SIGCONT) }

func (s *Service) signal(sig syscall.Signal) {
	if s.running() {
		_ = s.process.Signal(sig) // fails only if it has just exited
	}
}

// Wipe stops the service and deletes its data, so that it next starts as after a lost disk.
func (s *Service) Wipe() error {
	s.Stop()
	return os.RemoveAll(filepath.Join(s.dir, dataDir))
}

// javaArgs favours a quick start and a small footprint over peak speed.
func javaArgs(classpath, heap string, args ...string) []string {
	return append([]string{
		"-Xmx" + heap, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-cp", classpath,
	}, args...)
}

// loopback returns an address for each port, reserving one for those that are zero.
func loopback(wanted ...int) (addrs []string, err error) {
	for _, port := range wanted {
		addr := "127.0.0.1:" + strconv.Itoa(port)
		if port == 0 {
			if addr, err = ports.Reserve(); err != nil {
				return nil, err
			}
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

func (s *Service) configureAndStart(ctx context.Context, config string, properties []string) (*Service, error) {
	config += strings.Join(properties, "\n") + "\n" // the last line for a key wins
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(s.dir, configFile), []byte(config), 0o644); err != nil {
		return nil, err
	}
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	return s, nil
}
