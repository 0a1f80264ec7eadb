package query

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/query/internal/election"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/sink"
)

const (
	publisherFile = "publisher"
	// publisherPoll is how soon publishing follows the election.
	publisherPoll = 100 * time.Millisecond
)

var errNotPublisher = errors.New("this process is no longer sure to be the publisher")

// Publisher says whether this process publishes distinct totals and writes the archive, as
// /v1/status does: "publishing"; "standby" while another process does; "waiting" while
// Kafka has not told which; or "replica" if it never will.
func (s *Service) Publisher() string {
	if s.opts.Replica {
		return "replica"
	}
	return string(s.publisherState())
}

// publisherState may be called from the moment that the stores open.
func (s *Service) publisherState() election.State {
	e := s.election.Load()
	switch {
	case s.opts.Replica:
		return election.Standby
	case len(s.opts.Kafka.Brokers) == 0:
		return election.Publishing
	case e == nil:
		return election.Waiting
	default:
		return e.State()
	}
}

func (s *Service) archiveMode() store.ArchiveMode {
	switch s.publisherState() {
	case election.Publishing:
		return store.ArchiveOn
	case election.Standby:
		return store.ArchiveOff
	default:
		return store.ArchivePaused
	}
}

// startPublisher stands for election, and publishes whenever it has won.
func (s *Service) startPublisher(source sink.ReaderConfig) error {
	in, err := sink.OpenProgress(source)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, in.Close)
	out, err := sink.NewKafka(s.opts.Kafka) // heartbeats must not wait behind totals and imports
	if err != nil {
		return err
	}
	s.closers = append(s.closers, out.Close)

	e := election.New(election.Options{Read: in.Read, Write: out.Write, File: s.path(publisherFile), Revision: s.sets.Revision, Logger: s.opts.Logger})
	s.election.Store(e)
	for _, state := range []election.State{election.Publishing, election.Standby, election.Waiting} {
		promauto.With(s.opts.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
			Name: "hicam_publisher_state", Help: "1 for the state of a query process that has no --replica.", ConstLabels: prometheus.Labels{"state": string(state)},
		}, func() float64 {
			if e.State() == state {
				return 1
			}
			return 0
		})
	}
	s.loops.Go(func() {
		var publishing sync.WaitGroup
		publishing.Go(func() { s.publishWhenElected(e) })
		e.Run(s.running)
		publishing.Wait()
		e.Resign()
	})
	return nil
}

// publishWhenElected holds totals back until the set store has caught up with the time of the
// election: they outrank all that were published before, so a store that is behind would set them back.
func (s *Service) publishWhenElected(e *election.Election) {
	for s.poll(func() bool { return e.State() == election.Publishing }) {
		elected := time.Now()
		s.poll(func() bool { return s.setsFeed.CaughtUpTo(elected) || e.State() == election.Standby })
		if !s.setsFeed.CaughtUpTo(elected) {
			continue
		}
		ctx, cancel := context.WithCancel(s.running)
		var term sync.WaitGroup
		term.Go(func() { s.publish(ctx, e) })
		s.poll(func() bool { return e.State() == election.Standby })
		cancel()
		term.Wait()
	}
}

// publish runs until ctx ends. While the election is in doubt, its writes fail and are tried again.
func (s *Service) publish(ctx context.Context, e *election.Election) {
	for {
		err := s.sets.Outrank(ctx, e.RevisionFloor())
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			break
		}
		s.opts.Logger.Warn("cannot publish distinct counts; trying until it works", "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(s.opts.FlushInterval):
		}
	}
	s.sets.Publish(ctx, func(ctx context.Context, records []sink.Record) error {
		if e.State() != election.Publishing {
			return errNotPublisher
		}
		return s.write(ctx, records)
	}, s.opts.FlushInterval)
}

// poll waits for a condition, and reports false if the Service closes first.
func (s *Service) poll(condition func() bool) bool {
	for s.running.Err() == nil {
		if condition() {
			return true
		}
		select {
		case <-s.running.Done():
		case <-time.After(publisherPoll):
		}
	}
	return false
}
