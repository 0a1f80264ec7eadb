package faults

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// killReducer is the death of a process, whose port then refuses connections, or silently that of
// its machine. It stays down until its clients have moved, so that its return cannot flatter the time.
func (in *injector) killReducer(ctx context.Context, f *fault) error {
	n := in.seats[f.seat]
	if _, err := n.scrape(ctx); err != nil {
		return err
	}
	clients, killed := in.platform.homedAt(n.reducerID()), time.Now()
	heal := n.front.machine.cut(f.silent)
	defer heal()
	if err := n.stop(ctx, syscall.SIGKILL); err != nil {
		return err
	}
	if !f.silent {
		n.front.close()
	}
	if len(clients) > 0 {
		took, err := awaitFailover(ctx, clients, killed)
		if err != nil {
			return err
		}
		in.noteFailover(f, took)
	}
	if err := sleep(ctx, f.length-time.Since(killed)); err != nil {
		return err
	}
	return n.start(ctx)
}

func (in *injector) killQuery(ctx context.Context, f *fault) error {
	return in.query.whileKilled(ctx, func() error { return sleep(ctx, f.length/4) })
}

// whileKilled does something between a kill -9 and the next start.
func (n *node) whileKilled(ctx context.Context, do func() error) error {
	if _, err := n.scrape(ctx); err != nil {
		return err
	}
	if err := n.stop(ctx, syscall.SIGKILL); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return n.start(ctx)
}

// freeze is SIGSTOP, in its larger form for longer than a session lasts.
func (in *injector) freeze(ctx context.Context, f *fault) error {
	p, length := in.seats[f.seat].process, f.length
	if f.wide {
		length = in.SessionTimeout + f.length/4
	}
	return errors.Join(p.Signal(syscall.SIGSTOP), sleep(ctx, length), p.Signal(syscall.SIGCONT))
}

func (in *injector) restartInTurn(ctx context.Context, f *fault) error {
	for _, seat := range f.seated {
		n := in.seats[seat]
		if _, err := n.scrape(ctx); err != nil {
			return err
		}
		if err := n.stop(ctx, syscall.SIGTERM); err != nil {
			return err
		}
		n.front.close()
		if err := n.start(ctx); err != nil {
			return err
		}
		if err := sleep(ctx, f.length/10); err != nil {
			return err
		}
	}
	return nil
}

func (in *injector) add(ctx context.Context, f *fault) error {
	n := in.seats[f.seat]
	if err := n.start(ctx); err != nil {
		return err
	}
	return n.explain(until(ctx, "the new reducer to register", func() bool { return in.listed(n.reducerID()) }))
}

// drain runs hicam drain. The next reducer in that seat starts with an empty directory.
func (in *injector) drain(ctx context.Context, f *fault) error {
	n, began := in.seats[f.seat], time.Now()
	if err := until(ctx, "the retries of earlier faults", func() bool { return in.platform.settledBefore(began) }); err != nil {
		return err
	}
	// A peer that cannot reach the reducer holds batches for it, which the drain must wait for.
	heal := n.front.peers[f.other].cut(false)
	defer heal()
	defer time.AfterFunc(drainQuiet+f.length/2, heal).Stop()

	n.changing.Lock()
	n.process.leaving.Store(true)
	n.changing.Unlock()
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(limited, in.Hicam, "drain", "--server", "http://"+n.addr, "--token-file", filepath.Join(in.dir, n.name+".tokens"))
	cmd.Env = []string{}
	done := make(chan error, 1)
	go func() {
		out, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("hicam drain: %w\n%s", err, out)
		}
		done <- err
	}()
	for {
		_, _ = n.scrape(ctx) // the last that succeeds is kept
		select {
		case <-time.After(flushInterval):
		case err := <-done:
			if err != nil {
				return n.explain(err)
			}
			defer n.front.close()
			n.tenants++
			return n.awaitExit(ctx, false)
		}
	}
}

func (in *injector) reloadRules(context.Context, *fault) error {
	err := in.writeRules()
	for _, n := range in.nodes() {
		err = errors.Join(err, n.reload())
	}
	return err
}
