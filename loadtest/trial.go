package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/hicam/hicam/internal/ports"
	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/sink"
)

// trialFlags are those of the commands that put one server through a trial.
type trialFlags struct {
	Hicam    string   `type:"existingfile" placeholder:"PATH" help:"The hicam binary. Default: built from this checkout."`
	Dir      string   `type:"existingdir" placeholder:"DIR" help:"Where the server keeps its data. Default: the temporary directory."`
	HicamArg []string `sep:"none" placeholder:"FLAG" help:"A further flag for hicam serve."`
	HicamEnv []string `sep:"none" placeholder:"KEY=VALUE" help:"A variable for HiCam."`
}

// server is a hicam serve on loopback.
type server struct {
	*process
	url, dir string
	settings string // for a report
}

// Where a reducer that runs alone puts its events, within its directory.
const eventsFile = "events.jsonl"

var loneReducer = []string{"--role=reducer", "--events-file=" + eventsFile}

// withServer runs a trial against a server of its own, and leaves nothing behind.
func (f trialFlags) withServer(ctx context.Context, env, args []string, trial func(*server) error) error {
	dir, err := os.MkdirTemp(f.Dir, "hicam-loadtest-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, err := buildHicam(ctx, f.Hicam, dir)
	if err != nil {
		return err
	}
	addr, err := ports.Reserve()
	if err != nil {
		return err
	}
	env, args = slices.Concat(env, f.HicamEnv), slices.Concat(args, f.HicamArg)
	s := &server{url: "http://" + addr, dir: dir, settings: describe(binary, env, args)}
	args = append([]string{"serve", "--listen", addr, "--data-dir", "data"}, args...)
	if s.process, err = startProcess(ctx, dir, s.url+"/readyz", env, binary, args...); err != nil {
		return err
	}
	defer s.kill()
	log.Printf("hicam is at %s", s.url)
	return s.explain(trial(s))
}

// buildHicam builds the checkout's binary in dir, unless one is given.
func buildHicam(ctx context.Context, given, dir string) (string, error) {
	if given != "" {
		return given, nil
	}
	log.Print("building hicam")
	binary := filepath.Join(dir, "hicam")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/hicam")
	cmd.Dir = services.Checkout()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build hicam: %w\n%s", err, out)
	}
	return binary, nil
}

// settle stops a lone reducer, which flushes, and checks its events against the ledger.
func (s *server) settle(ctx context.Context, l *ledger) error {
	if _, err := s.stop(syscall.SIGTERM); err != nil {
		return err
	}
	if err := readBack(ctx, l, sink.ReaderConfig{File: filepath.Join(s.dir, eventsFile)}); err != nil {
		return err
	}
	_, err := l.check()
	return err
}

// A claim is something that a trial is meant to show.
type claim struct {
	holds bool
	text  string
}

func claimf(holds bool, format string, args ...any) claim {
	return claim{holds, fmt.Sprintf(format, args...)}
}

// conclude prints a trial's report and claims, and fails if any does not hold.
func conclude(report string, claims []claim) (err error) {
	fmt.Printf("%s- Hardware: %s, shared by server and generator.\n\n", report, hardware())
	for _, c := range claims {
		if c.holds {
			fmt.Println("holds:", c.text)
		} else {
			fmt.Println("FAILS:", c.text)
			err = errors.Join(err, errors.New("it does not hold that "+c.text))
		}
	}
	return err
}
