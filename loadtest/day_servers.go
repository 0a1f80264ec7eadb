package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/sink"
)

// dayRig is the Kafka that the parts of a day share, each under a topic prefix of its own.
type dayRig struct {
	trialFlags
	broker, kafkaDir string
}

// footprint is what a server took in one part.
type footprint struct {
	usage
	written int64 // to the device, so with the padding of each sync
}

// dayRun is the outcome of one part.
type dayRun struct {
	*dayLedger
	delays                      waits // none with real reporters
	reducer, query              footprint
	journal, outbox, ids, kafka int64
	store                       int64
}

func (g dayRig) args(role, part string, more ...string) []string {
	return append([]string{"--role=" + role, "--kafka=" + g.broker, "--topic-prefix=" + part}, more...)
}

// reduce has send fill the ledger through a reducer, and checks it against Kafka.
func (g dayRig) reduce(ctx context.Context, part string, args []string, send func(url string, r *dayRun) error) (*dayRun, error) {
	r := &dayRun{dayLedger: newDayLedger()}
	err := g.withServer(ctx, nil, g.args("reducer", part, args...), func(s *server) (err error) {
		if err := send(s.url, r); err != nil {
			return err
		}
		if r.reducer, err = s.finish(); err != nil {
			return err
		}
		// The logs are trimmed as they go, and their positions count all that they ever had.
		commit, ends, err := mark.Open(vfs.Disk, filepath.Join(s.dir, "data", "reducer", "commit"), 0, 0, 0)
		if err != nil {
			return err
		}
		r.journal, r.outbox, r.ids = ends[0], ends[1], ends[2]
		return commit.Close()
	})
	if err != nil {
		return nil, err
	}
	if err := eachEvent(ctx, sink.ReaderConfig{Brokers: []string{g.broker}, TopicPrefix: part}, r.observe); err != nil {
		return nil, err
	}
	if r.kafka, err = sizeOfFiles(filepath.Join(g.kafkaDir, "data", part+".metrics-*", "*.log")); err != nil {
		return nil, err
	}
	return r, r.check()
}

// store has a query process read a part's events, and checks its sums. It runs after the
// reducer so that its commits are large, as at full scale, and not a slice's share of a flush.
func (g dayRig) store(ctx context.Context, part string, r *dayRun) error {
	return g.withServer(ctx, nil, g.args("query", part), func(s *server) (err error) {
		if err := s.awaitStored(ctx, r.events); err != nil {
			return err
		}
		for _, name := range []string{"fs.bytes", byHostName, "fs.calls", "fs.errors"} {
			got, err := s.sum(ctx, "by=app&from=-3d&name="+name)
			if err == nil {
				err = got.differ(r.byApp(name))
			}
			if err != nil {
				return fmt.Errorf("the store's %s: %w", name, err)
			}
		}
		if r.query, err = s.finish(); err != nil {
			return err
		}
		r.store, err = sizeOfFiles(filepath.Join(s.dir, "data", "query", "store", "metrics.duckdb*"))
		return err
	})
}

func (s *server) awaitStored(ctx context.Context, events int) error {
	ctx, cancel := context.WithTimeout(ctx, retryLimit)
	defer cancel()
	for {
		body, err := get(ctx, s.url+"/v1/status")
		if err != nil {
			return err
		}
		var status struct{ Feeds []struct{ Events int } }
		if err := json.Unmarshal(body, &status); err != nil {
			return err
		}
		stored := 0
		for _, f := range status.Feeds {
			stored += f.Events
		}
		if stored == events {
			return nil
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return fmt.Errorf("the store has %d events, and Kafka %d: %w", stored, events, err)
		}
	}
}

// finish stops a server in the way that makes it flush.
func (s *server) finish() (f footprint, err error) {
	if f.usage, err = s.stop(syscall.SIGTERM); err == nil {
		f.written = 512 * s.cmd.ProcessState.SysUsage().(*syscall.Rusage).Oublock
	}
	return f, err
}

func sizeOfFiles(pattern string) (bytes int64, _ error) {
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		return 0, cmp.Or(err, fmt.Errorf("no file matches %s", pattern))
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		bytes += info.Size()
	}
	return bytes, nil
}
