package query

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hicam/hicam/sink"
)

func (s *Service) embed() error {
	s.write = s.Write
	return errors.Join(s.metricsFeed.LeaveKafka(s.running), s.setsFeed.LeaveKafka(s.running))
}

// Write makes a Service without Kafka a reducer's sink. It returns nil once the
// records are durable, and takes each id once.
func (s *Service) Write(ctx context.Context, records []sink.Record) error {
	var setsErr error
	var taking sync.WaitGroup
	taking.Go(func() { setsErr = s.setsFeed.Take(ctx, records) })
	err := s.metricsFeed.Take(ctx, records)
	taking.Wait()
	return errors.Join(err, setsErr)
}

// FollowReducer tells a Service without Kafka how to learn that Write has had every
// event that was flushed. Answers are as of the last time that delivered was true.
// Call it once; delivered is then called several times a second until Close.
func (s *Service) FollowReducer(delivered func() bool) {
	look := func() {
		if now := time.Now(); delivered() {
			s.metricsFeed.CompleteAt(now)
			s.setsFeed.CompleteAt(now)
		}
	}
	look()
	s.loops.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; look() {
			select {
			case <-ticks:
			case <-s.running.Done():
				return
			}
		}
	})
}
