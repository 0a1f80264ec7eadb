package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"
)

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
	if s.guard.Secure() {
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
		case <-s.steppingBack():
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
