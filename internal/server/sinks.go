package server

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/reducer"
	"github.com/hicam/hicam/sink"
)

// The names of the stores among the sinks of a reducer in the same process.
const (
	metricsSink = "store"
	setsSink    = "sets"
)

type sinks struct {
	byName   map[string]reducer.Sink
	progress map[string]reducer.Sink // by the name of the sink that the records describe
	// progressReader is nil without Kafka.
	progressReader reducer.ProgressReader

	log       *slog.Logger
	closers   []io.Closer
	stop      context.CancelFunc
	preparing sync.WaitGroup
}

func (s *server) openSinks() (*sinks, error) {
	ctx, stop := context.WithCancel(context.Background())
	all := &sinks{byName: map[string]reducer.Sink{}, progress: map[string]reducer.Sink{}, log: s.log, stop: stop}
	path := s.opts.EventsFile
	if s.embedded() {
		all.byName[metricsSink], all.byName[setsSink] = s.query.Sinks()
		maps.Copy(all.progress, all.byName)
	} else if path == "" && len(s.opts.Kafka) == 0 {
		path = filepath.Join(s.opts.DataDir, "events.jsonl")
	}
	if path != "" {
		file, err := sink.OpenFile(path)
		if err != nil {
			all.close()
			return nil, fmt.Errorf("--events-file: %w", err)
		}
		all.byName["file"], all.closers = file, append(all.closers, file)
		s.log.Info("writing events to a file", "file", path)
	}
	if len(s.opts.Kafka) > 0 {
		if err := s.openKafka(ctx, all); err != nil {
			all.close()
			return nil, err
		}
	}
	return all, nil
}

func (s *server) openKafka(ctx context.Context, all *sinks) error {
	cfg, err := s.kafkaConfig()
	if err != nil {
		return err
	}
	// Progress records have a writer of their own, so that they pass events that are stuck.
	progress, err := sink.NewKafka(cfg)
	if err != nil {
		return fmt.Errorf("--kafka: %w", err)
	}
	all.progress["kafka"], all.closers = progress, append(all.closers, progress)
	// The writers already log Kafka's outages.
	reader, err := sink.OpenProgress(sink.ReaderConfig{Brokers: cfg.Brokers, Security: cfg.Security, TopicPrefix: cfg.TopicPrefix, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return fmt.Errorf("--kafka: %w", err)
	}
	all.progressReader, all.closers = reader, append(all.closers, reader)
	cfg.Rejected = s.setAside()
	cfg.SentFile = filepath.Join(s.opts.DataDir, "kafka-sent")
	kafka, err := sink.NewKafka(cfg)
	if err != nil {
		return fmt.Errorf("--kafka: %w", err)
	}
	all.byName["kafka"], all.closers = kafka, append(all.closers, kafka)
	s.log.Info("writing events to Kafka", "brokers", s.opts.Kafka, "topic_prefix", s.opts.TopicPrefix)
	// Consumers can then subscribe before the first event, and a wrong address shows at once.
	all.preparing.Go(func() {
		if err := kafka.Prepare(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("Kafka is not ready; events will wait in the outbox", "error", err)
		}
	})
	return nil
}

// setAside keeps the events that Kafka will never take, so that they neither
// block the rest nor get lost.
func (s *server) setAside() func(sink.Record, error) error {
	path := filepath.Join(s.opts.DataDir, "rejected.jsonl")
	count := promauto.With(s.registry).NewCounter(prometheus.CounterOpts{
		Name: "hicam_events_rejected_total", Help: "Events that Kafka refused for good, kept in rejected.jsonl.",
	})
	return func(record sink.Record, cause error) error {
		file, err := sink.OpenFile(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // Write has synced it
		if err := file.Write(context.Background(), []sink.Record{record}); err != nil {
			return err
		}
		count.Inc()
		s.log.Error("Kafka refuses an event; it is kept in a file", "event", string(record.Key), "file", path, "error", cause)
		return nil
	}
}

func (all *sinks) close() {
	all.stop()
	all.preparing.Wait()
	for _, c := range all.closers {
		if err := c.Close(); err != nil {
			all.log.Warn("could not close a sink", "error", err)
		}
	}
}
