package server

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/hicam/hicam/query"
	"github.com/hicam/hicam/reducer"
	"github.com/hicam/hicam/sink"
)

const (
	roleReducer = "reducer"
	roleQuery   = "query"

	queryDir = "query" // in the data directory
	// clientRetryTime is for how long HiCam's clients retry a batch.
	clientRetryTime = time.Hour
)

func (s *server) kafkaConfig() (sink.KafkaConfig, error) {
	cfg := sink.KafkaConfig{
		Brokers: s.opts.Kafka, TopicPrefix: s.opts.TopicPrefix, Partitions: s.opts.TopicPartitions, Replication: s.opts.TopicReplication, Logger: s.log,
	}
	err := s.opts.KafkaAccess.Apply(&cfg)
	return cfg, err
}

// embedded reports whether events go from the reducer straight to the stores.
func (s *server) embedded() bool { return s.opts.Role != roleReducer && len(s.opts.Kafka) == 0 }

func (s *server) openQuery() error {
	kafka, err := s.kafkaConfig()
	if err != nil {
		return err
	}
	s.query, err = query.Open(query.Options{
		Dir: filepath.Join(s.opts.DataDir, queryDir), MemoryBytes: int64(s.opts.QueryMemory), Config: s.config.Load(),
		Window: s.opts.Window, FlushInterval: s.opts.FlushInterval, Kafka: kafka, Replica: s.opts.Replica,
		HoldLimit: s.opts.HoldLimit, Reducers: s.cluster.running, Logger: s.log, Metrics: s.registry,
	})
	return err
}

func (s *server) closeQuery() {
	if err := s.query.Close(); err != nil {
		s.log.Warn("could not close the stores; the next start recovers them", "error", err)
	}
}

func (s *server) openReducer(rules *reducer.Rules, address string) (err error) {
	if s.sinks, err = s.openSinks(); err != nil {
		return err
	}
	opts := reducer.Options{
		Dir: filepath.Join(s.opts.DataDir, "reducer"), Sinks: s.sinks.byName, Progress: s.sinks.progress, Rules: rules, Retention: s.retentionPolicy(),
		FlushInterval: s.opts.FlushInterval, Window: s.opts.Window, RememberIDs: s.opts.RememberIDs,
		MemoryBytes: int64(s.opts.Memory), OutboxBytes: int64(s.opts.MaxOutbox),
		PeerClient: s.guard.PeerClient(), HoldLimit: s.opts.HoldLimit, HeldBytes: int64(s.opts.MaxHeld), DrainQuiet: s.opts.DrainQuiet,
		Logger: s.log, Metrics: s.registry,
	}
	// A copy of a server that shares neither Kafka nor ZooKeeper with others harms nobody.
	if len(s.opts.Kafka) > 0 || s.cluster.watcher != nil {
		opts.Address, opts.TLS, opts.ProgressReader = address, s.guard.Secure(), s.sinks.progressReader
	}
	if s.cluster.watcher != nil {
		opts.Cluster = s.cluster.watcher
		if s.opts.HoldLimit+clientRetryTime >= s.opts.RememberIDs {
			s.log.Warn("a retried or held batch can outlast the memory of its id, and count twice; keep --remember-ids above --hold-limit plus an hour")
		}
	}
	if s.reducer, err = reducer.Open(opts); err != nil {
		s.sinks.close()
		return err
	}
	return nil
}

// steppingBack returns a channel that is closed if the reducer turns out to be a copy of another.
func (s *server) steppingBack() <-chan struct{} {
	if s.reducer == nil {
		return nil
	}
	return s.reducer.SteppingBack()
}

// closeReducer fails only after a drain or stepping back, when there may be no next start.
func (s *server) closeReducer() error {
	defer s.sinks.close()
	ctx, cancel := context.WithTimeout(context.Background(), s.opts.ShutdownTimeout)
	defer cancel()
	err := s.reducer.Close(ctx)
	if err == nil {
		s.log.Info("stopped with every event delivered")
		return nil
	}
	select {
	case <-s.steppingBack():
		return err
	case <-s.cluster.drained:
		return fmt.Errorf("a batch came as the drain ended; keep the data directory, start the reducer and drain it again: %w", err)
	default:
		s.log.Warn("stopped with work left on disk, which the next start takes up", "left", err)
		return nil
	}
}
