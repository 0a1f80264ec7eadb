// Package server is hicam serve: it joins a reducer, its sinks, ZooKeeper and
// the HTTP routes into one process.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/reducer"
)

type server struct {
	opts     Options
	log      *slog.Logger
	registry *prometheus.Registry
	reducer  *reducer.Reducer
	cluster  *cluster
}

// Run serves until ctx ends, then flushes and delivers for a bounded time. It
// reads the configuration again each time that reload yields.
func Run(ctx context.Context, opts Options, log *slog.Logger, reload <-chan os.Signal) error {
	s := &server{opts: opts, log: log, registry: prometheus.NewRegistry()}
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	pacing, stopPacing := context.WithCancel(context.Background())
	var pacer sync.WaitGroup
	pacer.Go(func() { paceGC(pacing) })
	defer func() { stopPacing(); pacer.Wait() }()

	rules, err := ReadRules(opts.Config)
	if err != nil {
		return err
	}
	unlock, err := lock(opts.DataDir)
	if err != nil {
		return err
	}
	defer unlock()
	listener, err := net.Listen("tcp", opts.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }() // if serve has not

	sinks, err := s.openSinks()
	if err != nil {
		return err
	}
	defer sinks.close()
	s.reducer, err = reducer.Open(reducer.Options{
		Dir: filepath.Join(opts.DataDir, "reducer"), Sinks: sinks.byName, Rules: rules,
		FlushInterval: opts.FlushInterval, Window: opts.Window, RememberIDs: opts.RememberIDs,
		MemoryBytes: int64(opts.Memory), OutboxBytes: int64(opts.MaxOutbox),
		Logger: log, Metrics: s.registry,
	})
	if err != nil {
		return err
	}
	defer s.closeReducer()
	if s.cluster, err = s.join(cmp.Or(opts.Advertise, listener.Addr().String())); err != nil {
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

// Requests in progress get this long to finish at shutdown.
const requestGrace = 3 * time.Second

func (s *server) serve(ctx context.Context, listener net.Listener, reload <-chan os.Signal) error {
	web := &http.Server{
		Handler:        s.routes(),
		ReadTimeout:    s.opts.ReadTimeout,
		WriteTimeout:   s.opts.ReadTimeout + 2*time.Minute,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	reloader := s.newReloader()
	stopped := make(chan error, 1)
	go func() { stopped <- web.Serve(netutil.LimitListener(listener, s.maxConnections())) }()
	s.log.Info("listening", "url", "http://"+listener.Addr().String(), "reducer", s.reducer.ID(), "data_dir", s.opts.DataDir)

	for {
		select {
		case <-reload:
			reloader.reload()
		case err := <-stopped:
			s.cluster.leave()
			return err
		case <-ctx.Done():
			s.log.Info("shutting down")
			s.cluster.leave()
			grace, cancel := context.WithTimeout(context.Background(), requestGrace)
			defer cancel()
			if web.Shutdown(grace) != nil {
				_ = web.Close() // their senders retry
			}
			if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		}
	}
}

// maxConnections keeps file descriptors back for the journal and the sinks: a
// log that cannot open its directory must assume the worst, and stops.
func (s *server) maxConnections() int {
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return s.opts.MaxConnections
	}
	spare := files.Cur - min(files.Cur*3/4, 512)
	if spare >= uint64(s.opts.MaxConnections) {
		return s.opts.MaxConnections
	}
	s.log.Warn("the limit on open files allows fewer connections than --max-connections", "open_files", files.Cur, "connections", spare)
	return int(spare)
}

func (s *server) closeReducer() {
	ctx, cancel := context.WithTimeout(context.Background(), s.opts.ShutdownTimeout)
	defer cancel()
	if err := s.reducer.Close(ctx); err != nil {
		s.log.Warn("stopped with work left on disk, which the next start takes up", "left", err)
	} else {
		s.log.Info("stopped with every event delivered")
	}
}
