// Package server is hicam serve: it joins a reducer, its sinks, the query role,
// ZooKeeper and the HTTP routes into one process.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/hicam/hicam/internal/access"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/query"
	"github.com/hicam/hicam/reducer"
)

type server struct {
	opts     Options
	log      *slog.Logger
	registry *prometheus.Registry
	config   atomic.Pointer[query.Config]
	guard    *access.Guard
	cluster  *cluster

	// A role that the process does not have is nil.
	reducer *reducer.Reducer
	sinks   *sinks
	query   *query.Service
}

// Run serves until ctx ends, then flushes and delivers for a bounded time. It
// reads the configuration again each time that reload yields.
func Run(ctx context.Context, opts Options, log *slog.Logger, reload <-chan os.Signal) (failure error) {
	s := &server{opts: opts, log: log, registry: prometheus.NewRegistry()}
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	pacing, stopPacing := context.WithCancel(context.Background())
	var pacer sync.WaitGroup
	pacer.Go(func() { paceGC(pacing) })
	defer func() { stopPacing(); pacer.Wait() }()

	settings, rules, err := ReadConfig(opts.Config)
	if err != nil {
		return err
	}
	s.config.Store(settings)
	// Resolved once, so that the address that is judged is the one listened on.
	address, err := net.ResolveTCPAddr("tcp", opts.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if err := s.openGuard(address.IP); err != nil {
		return err
	}
	defer s.guard.Close()
	unlock, err := lock(opts.DataDir)
	if err != nil {
		return err
	}
	defer unlock()
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }() // if serve has not

	if s.cluster, err = s.watch(); err != nil {
		return err
	}
	defer s.cluster.leave()

	// The stores close last, so that the reducer's last flush reaches them.
	if opts.Role != roleReducer {
		if err := s.openQuery(); err != nil {
			return err
		}
		defer s.closeQuery()
	}
	advertised := cmp.Or(opts.Advertise, listener.Addr().String())
	if opts.Role != roleQuery {
		if err := s.openReducer(rules, advertised); err != nil {
			return err
		}
		defer func() { failure = errors.Join(failure, s.closeReducer()) }()
	}
	if err := s.join(advertised); err != nil {
		return err
	}
	return s.serve(ctx, listener, reload)
}

func lock(dir string) (unlock func(), err error) {
	if err := vfs.Disk.MakeDir(dir); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	l := flock.New(filepath.Join(dir, "lock"))
	if locked, err := l.TryLock(); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another process is using %s; stop it, or give this one its own --data-dir", dir)
	}
	return func() { _ = l.Close() }, nil // exiting unlocks it too
}
