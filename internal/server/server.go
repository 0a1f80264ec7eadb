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
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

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
	if opts.Role != roleQuery {
		if err := s.openReducer(rules); err != nil {
			return err
		}
		defer func() { failure = errors.Join(failure, s.closeReducer()) }()
	}
	if err := s.join(cmp.Or(opts.Advertise, listener.Addr().String())); err != nil {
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
		ErrorLog:       s.guard.ErrorLog(),
	}
	s.cluster.drain.web = web
	ctx, end := context.WithCancel(ctx)
	defer end()
	reloader := s.newReloader()
	stopped := make(chan error, 1)
	go func() { stopped <- web.Serve(s.guard.Listener(netutil.LimitListener(listener, s.maxConnections()))) }()
	url := "http://" + listener.Addr().String()
	if s.secure() {
		url = "https://" + listener.Addr().String()
	}
	s.log.Info("listening", "url", url, "role", s.opts.Role, "reducer", s.cluster.self.ID, "data_dir", s.opts.DataDir)
	if s.opts.Listening != nil {
		s.opts.Listening(url)
	}

	for {
		select {
		case <-reload:
			reloader.reload()
		case <-s.cluster.drained:
			end()
		case err := <-stopped:
			s.cluster.leave()
			return errors.Join(err, web.Close())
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
