package query

import (
	"fmt"

	"github.com/hicam/hicam/query/internal/feed"
	"github.com/hicam/hicam/sink"
)

func (s *Service) followKafka() error {
	out, err := sink.NewKafka(s.opts.Kafka)
	if err != nil {
		return fmt.Errorf("--kafka: %w", err)
	}
	s.closers = append(s.closers, out.Close)
	s.write = feed.ListImports(out.Write, out.Write)

	source := sink.ReaderConfig{Brokers: s.opts.Kafka.Brokers, Security: s.opts.Kafka.Security, TopicPrefix: s.opts.Kafka.TopicPrefix, Logger: s.opts.Logger}
	records, err := sink.OpenProgress(source)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, records.Close)
	s.loops.Go(func() {
		feed.Progress{Reader: records, Listed: s.opts.Reducers, Feeds: s.feeds(), Logger: s.opts.Logger}.Follow(s.running)
	})
	for _, f := range s.feeds() {
		r, err := f.OpenKafka(s.running, source)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, r.Close)
		s.loops.Go(func() { f.Follow(s.running, r) })
	}
	if s.opts.Replica {
		return nil
	}
	return s.startPublisher(source)
}
