package query

import (
	"fmt"
	"time"

	"github.com/hicam/hicam/sink"
)

func (s *Service) followKafka() error {
	out, err := sink.NewKafka(s.opts.Kafka)
	if err != nil {
		return fmt.Errorf("--kafka: %w", err)
	}
	s.closers = append(s.closers, out.Close)
	s.write = out.Write

	for _, f := range s.feeds() {
		r, err := f.OpenKafka(s.running, sink.ReaderConfig{Brokers: s.opts.Kafka.Brokers, Security: s.opts.Kafka.Security, TopicPrefix: s.opts.Kafka.TopicPrefix})
		if err != nil {
			return err
		}
		s.closers = append(s.closers, r.Close)
		s.loops.Go(func() { f.Follow(s.running, r) })
	}
	if !s.opts.Replica {
		s.loops.Go(s.publish)
	}
	return nil
}

// publish holds totals back while the set store is behind: they outrank all that
// were published before, so a restored or rebuilt store would set them back.
func (s *Service) publish() {
	for started := time.Now(); s.setsFeed.State().AsOf.Before(started); {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-s.running.Done():
			return
		}
	}
	s.sets.Publish(s.running, s.write, s.opts.FlushInterval)
}
