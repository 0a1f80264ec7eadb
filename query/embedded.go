package query

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/hicam/hicam/query/internal/feed"
	"github.com/hicam/hicam/sink"
)

// importsFile stands in for the progress topic where there is no Kafka. It lists the
// imported events outside the set store, so that damage there cannot hide their loss.
const importsFile = "imports.jsonl"

func (s *Service) embed() error {
	imports, err := sink.OpenFile(s.path(importsFile))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, imports.Close)
	s.write = feed.ListImports(s.setsFeed.Write, imports.Write)
	listed, err := os.ReadFile(s.path(importsFile))
	if err != nil {
		return err
	}
	for line := range bytes.Lines(listed) {
		if err := s.setsFeed.Write(s.running, []sink.Record{{Topic: sink.Progress, Value: line}}); err != nil {
			s.opts.Logger.Warn("passed over a damaged line", "file", s.path(importsFile), "error", err)
		}
	}
	return errors.Join(s.metricsFeed.LeaveKafka(s.running), s.setsFeed.LeaveKafka(s.running))
}

// Sink is one store of a Service without Kafka. Give it to a reducer both as a sink and
// for that sink's progress records.
type Sink interface {
	// Write returns nil once the events of the store's topic are durable, and takes each id once.
	Write(ctx context.Context, records []sink.Record) error
}

// Sinks returns the two stores. They are apart so that a slow one does not hold up the other.
func (s *Service) Sinks() (metrics, sets Sink) { return s.metricsFeed, s.setsFeed }
