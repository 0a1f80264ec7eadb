// Package demo is hicam demo: a server with the simulated traffic of a small
// data platform. All of the traffic has the tag simulated=true.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"text/template"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/internal/access"
	"github.com/hicam/hicam/internal/server"
)

const (
	window         = 10 * time.Second
	flushInterval  = 2 * time.Second
	reportInterval = 5 * time.Second
	day            = 24 * time.Hour
)

//go:embed hicam.yaml.tmpl
var configTemplate string

// Options says where the demo listens, and whom it tells.
type Options struct {
	Listen         string
	AllowAnonymous bool
	Logger         *slog.Logger
	// Listening is called once the server takes requests.
	Listening func(url string)
}

// Run serves until ctx ends. Its data is in a temporary directory, which it removes.
func Run(ctx context.Context, opts Options) (err error) {
	dir, err := os.MkdirTemp("", "hicam-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	serving, err := serverOptions(dir, opts.Listen)
	if err != nil {
		return err
	}
	serving.Access.AllowAnonymous = opts.AllowAnonymous
	listening := make(chan string, 1)
	serving.Listening = func(url string) { listening <- url }

	// The server outlives the traffic, so that each reporter can deliver its last batch.
	serverCtx, stopServer := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Run(serverCtx, serving, opts.Logger, nil) })
	group.Go(func() error {
		defer stopServer()
		select {
		case url := <-listening:
			opts.Listening(url)
			return simulate(ctx, url, opts.Logger)
		case <-ctx.Done():
			return nil
		}
	})
	if err = group.Wait(); errors.Is(err, access.ErrExposed) {
		return fmt.Errorf("%w; the demo has no tokens, so that needs --allow-anonymous", access.ErrExposed)
	}
	return err
}

// serverOptions takes nothing from the environment, which may name a real data
// directory or a real Kafka.
func serverOptions(dir, listen string) (opts server.Options, err error) {
	if err := kong.ApplyDefaults(&opts); err != nil {
		return opts, err
	}
	opts.Listen, opts.DataDir, opts.Config = listen, filepath.Join(dir, "data"), filepath.Join(dir, "hicam.yaml")
	opts.Window, opts.FlushInterval, opts.Simulated = window, flushInterval, true

	file, err := os.Create(opts.Config)
	if err != nil {
		return opts, err
	}
	err = template.Must(template.New("").Parse(configTemplate)).Execute(file, map[string]string{
		"LastYear": time.Now().Add(-365 * day).Format(time.DateOnly),
		"Lately":   time.Now().Add(-9 * day).Format(time.DateOnly),
	})
	return opts, errors.Join(err, file.Close())
}

// simulation is the platform, seen from the moment at which history ends and live
// traffic begins.
type simulation struct {
	start  time.Time
	url    string
	client *http.Client
	log    *slog.Logger
}

func simulate(ctx context.Context, url string, log *slog.Logger) error {
	// This transport knows no proxy, so the traffic stays on the machine.
	s := &simulation{time.Now().UTC(), url, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}, log}
	defer s.client.CloseIdleConnections()
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return s.backfill(running) })
	group.Go(func() error { return s.runUsers(running) })
	for i := range jobs {
		group.Go(func() error { return s.runJob(running, &jobs[i]) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
