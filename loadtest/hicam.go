package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/internal/ports"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const (
	hicamRules = `rules: [{match: "*", without: [container, host]}]` + "\n"
	hicamZones = `zones: {paths: {"hdfs://nn1": dca1, "hdfs://nn2": dca1, "hdfs://nn3": dca4, "hdfs://nn4": phx2}}` + "\n"
)

func (c *ingestCmd) hicamConfig() (yaml string) {
	if !c.DefaultRules {
		yaml += hicamRules
	}
	if c.Zones {
		yaml += hicamZones
	}
	return yaml
}

// runHicam uses name as the prefix of the run's topics and profiles.
func (c *ingestCmd) runHicam(ctx context.Context, w *workload, format, broker, name, dir string) (result, error) {
	r := result{server: "HiCam", format: format, series: w.series(), points: c.Points}
	addr, err := ports.Reserve()
	if err != nil {
		return r, err
	}
	args := []string{"serve", "--role", "reducer", "--listen", addr, "--data-dir", "data", "--kafka", broker, "--topic-prefix", name, "--flush-interval", flushInterval.String()}
	if yaml := c.hicamConfig(); yaml != "" {
		if err := os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(yaml), 0o600); err != nil {
			return r, err
		}
		args = append(args, "--config", "rules.yaml")
	}
	if c.Profile != "" {
		args = append(args, "--pprof")
	}
	base := "http://" + addr
	t := target{base + wire.BatchesPath, http.Header{"Content-Type": {wire.ContentTypeProto}}, protoEncoders(w)}
	switch format {
	case "json":
		t.header, t.newEncoder = http.Header{"Content-Type": {"application/json"}}, jsonEncoders(w)
	case "protobuf-zstd":
		t.header.Set("Content-Encoding", "zstd")
		if t.newEncoder, err = withZstd(t.newEncoder); err != nil {
			return r, err
		}
	}
	l := newLedger(w, c.DefaultRules)

	p, err := startProcess(ctx, dir, base+"/readyz", c.HicamEnv, c.Hicam, append(args, c.HicamArg...)...)
	if err != nil {
		return r, err
	}
	defer p.kill()
	group, groupCtx := errgroup.WithContext(ctx)
	sent := make(chan struct{})
	group.Go(func() (err error) {
		defer close(sent)
		r.elapsed, err = send(groupCtx, l, t, c.Connections, c.Rate)
		return err
	})
	if c.Profile != "" {
		group.Go(func() error { return profile(groupCtx, base, filepath.Join(c.Profile, name), sent) })
	}
	if err := group.Wait(); err != nil {
		return r, p.explain(err)
	}
	// SIGTERM makes it flush and deliver, so that work is counted too.
	if r.usage, err = p.stop(syscall.SIGTERM); err != nil {
		return r, p.explain(err)
	}
	if err := readBack(ctx, l, sink.ReaderConfig{Brokers: []string{broker}, TopicPrefix: name}); err != nil {
		return r, p.explain(err)
	}
	r.events, err = l.check()
	return r, p.explain(err)
}

// readBack enters every event in the ledger.
func readBack(ctx context.Context, l *ledger, cfg sink.ReaderConfig) error {
	return eachEvent(ctx, cfg, func(e sink.Event) { l.observe(e.Name, e.Tags, e.Value) })
}

// profile saves CPU profiles one after another, since each needs its length in
// advance, until the flush after the last request has had its time.
func profile(ctx context.Context, base, prefix string, sent <-chan struct{}) error {
	const length = flushInterval + 2*time.Second
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return err
	}
	stale, _ := filepath.Glob(prefix + ".*.pprof")
	for _, path := range stale {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	for n, last := 1, false; !last; n++ {
		select {
		case <-sent:
			last = true
		default:
		}
		data, err := get(ctx, fmt.Sprintf("%s/debug/pprof/profile?seconds=%.0f", base, length.Seconds()))
		if err != nil {
			return err
		}
		if err := os.WriteFile(fmt.Sprintf("%s.%d.pprof", prefix, n), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
