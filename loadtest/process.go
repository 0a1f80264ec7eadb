package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const startStopLimit = 2 * time.Minute

// usage is what a process took over its whole life.
type usage struct {
	cpu     time.Duration // user and system
	peakRSS int64         // bytes
}

// process is a server under measurement.
type process struct {
	cmd     *exec.Cmd
	log     string
	exited  chan struct{}
	waitErr error
}

// startProcess runs a server in dir and waits until readyURL answers. It gets
// only env, so that nothing in the caller's shell tunes it unseen.
func startProcess(ctx context.Context, dir, readyURL string, env []string, binary string, args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, binary, args...), log: filepath.Join(dir, "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, append([]string{}, env...), log, log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.waitErr = p.cmd.Wait()
		close(p.exited)
	}()
	ctx, cancel := context.WithTimeout(ctx, startStopLimit)
	defer cancel()
	for {
		if _, err = get(ctx, readyURL); err == nil {
			return p, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.exited:
			err = p.waitErr
		case <-ctx.Done():
		}
		p.kill()
		return nil, p.explain(fmt.Errorf("it did not become ready: %v", err))
	}
}

// stop signals the process and waits for it. Unless killed, it must exit with 0.
func (p *process) stop(signal syscall.Signal) (usage, error) {
	// The peak that wait4 reports starts from the parent's, which can be the
	// larger. VmHWM does not, but it can be read only while the process lives.
	peak, err := p.peakRSS()
	if err = errors.Join(err, p.cmd.Process.Signal(signal)); err != nil {
		return usage{}, err
	}
	for limit := time.After(startStopLimit); ; {
		select {
		case <-time.After(2 * time.Millisecond):
			now, _ := p.peakRSS()
			peak = max(peak, now)
		case <-limit:
			return usage{}, fmt.Errorf("it was still running %v after the signal", startStopLimit)
		case <-p.exited:
			if signal != syscall.SIGKILL && p.waitErr != nil {
				return usage{}, p.waitErr
			}
			return usage{p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), peak}, nil
		}
	}
}

func (p *process) peakRSS() (int64, error) {
	return procBytes(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), "VmHWM")
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// explain adds the end of the server's log to an error.
func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(p.log)
	return fmt.Errorf("%w\nits log ends:\n%s", err, bytes.TrimSpace(log[max(0, len(log)-2000):]))
}

// procValue returns the value of the first "key: value" line in a file of /proc.
func procValue(path, key string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if k, v, _ := strings.Cut(line, ":"); strings.TrimSpace(k) == key {
			return strings.TrimSpace(v), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, key)
}

func procBytes(path, key string) (int64, error) {
	value, err := procValue(path, key)
	if err != nil {
		return 0, err
	}
	var kib int64
	_, err = fmt.Sscanf(value, "%d kB", &kib)
	return kib << 10, err
}
