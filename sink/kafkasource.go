package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// How often CompleteAt moves, and how soon a new topic, partition or leader is noticed. A survey
	// asks every broker, so a large cluster gets fewer.
	surveyInterval          = 250 * time.Millisecond
	surveyIntervalPerBroker = 25 * time.Millisecond
	maxReadBackoff          = 2 * time.Second
	// Trouble with one broker or partition that passes sooner is not logged.
	quietTrouble = 3 * time.Second
)

// kafkaSource reads every partition itself. It joins no group and commits no
// offsets: the position is the consumer's to keep.
//
// It has one survey under way, and one fetch for each leader, so a broker that hangs holds up only
// its own partitions. These tasks run in the background and touch none of the source's state: each
// ends by offering a result, which read applies.
type kafkaSource struct {
	cluster       *cluster
	topics        []Topic
	pos           *position
	log           *slog.Logger
	reportExpired bool
	// remaining is nil when following. Otherwise only these partitions are read, each up to its offset.
	remaining map[partitionID]int64

	life    context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	results chan result

	layout     layout
	surveying  bool
	nextSurvey time.Duration        // the wait before it
	fetching   map[string]bool      // by the broker's address
	failed     map[partitionID]bool // these wait for the next survey
	// checked has the leader that last took a partition's cursor as valid in its log.
	checked map[partitionID]leader

	// Of the surveys that the reader has not reached, the first lets CompleteAt move on while it
	// stays behind, and the last lets it catch up at once.
	first, last survey
	completeAt  time.Time

	troubleSince, warned time.Time
	waiting              bool // for any of the topics to exist
}

type result func(out *collector) error

func newKafkaSource(cfg ReaderConfig, topics []Topic, pos *position) (*kafkaSource, error) {
	c, err := newCluster(cfg.Brokers, cfg.TopicPrefix, cfg.Security)
	if err != nil {
		return nil, err
	}
	s := &kafkaSource{
		cluster: c, topics: topics, pos: pos, log: cfg.Logger, reportExpired: cfg.ReportExpired, results: make(chan result),
		fetching: map[string]bool{}, failed: map[partitionID]bool{}, checked: map[partitionID]leader{},
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func openKafkaSource(ctx context.Context, cfg ReaderConfig, pos *position) (source, error) {
	topics := slices.Compact(slices.Sorted(slices.Values(cfg.Topics)))
	for _, t := range topics {
		if !slices.Contains(allTopics, t) {
			return nil, fmt.Errorf("unknown topic %q: choose from %s, %s and %s", t, Metrics, Sets, Distinct)
		}
	}
	if len(topics) == 0 {
		topics = allTopics
	}
	s, err := newKafkaSource(cfg, topics, pos)
	if err != nil {
		return nil, err
	}
	if fromEnd := cfg.FromEnd && !pos.kafkaBegun; fromEnd || !cfg.Follow {
		if err := s.findEnds(ctx, fromEnd, !cfg.Follow); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	return s, nil
}

func (s *kafkaSource) findEnds(ctx context.Context, startThere, stopThere bool) error {
	found, err := s.cluster.awaitEnds(ctx, s.topics)
	if err != nil {
		return err
	}
	if stopThere && len(found.ends) == 0 {
		return fmt.Errorf("there is no topic %s in %s", strings.Join(s.cluster.names(s.topics), " or "), s.cluster)
	}
	if stopThere {
		s.remaining = maps.Clone(found.ends)
	}
	if startThere {
		s.begin(found.layout)
		for id, end := range found.ends {
			s.pos.cursors[id] = cursor{offset: end}
		}
	}
	s.surveying = true
	s.start(func() result { return func(out *collector) error { return s.takeSurvey(found, out) } })
	return nil
}

// start runs a task in the background.
func (s *kafkaSource) start(task func() result) {
	s.tasks.Go(func() {
		select {
		case s.results <- task():
		case <-s.life.Done():
		}
	})
}

func (s *kafkaSource) read(ctx context.Context, out *collector) error {
	if s.remaining != nil && len(s.remaining) == 0 {
		return io.EOF
	}
	s.startSurvey()
	var err error
	select {
	case apply := <-s.results:
		err = apply(out)
	case <-ctx.Done():
		return ctx.Err()
	}
	if isAny(err, kerr.TopicAuthorizationFailed, errTopicGone) {
		return markDenied(err)
	}
	if err != nil {
		s.noteTrouble(err)
	}
	s.startFetches()
	if s.advanceCompleteAt() || !out.empty() {
		out.CompleteAt = s.completeAt
	}
	return nil
}

func (s *kafkaSource) startSurvey() {
	if s.surveying {
		return
	}
	s.surveying = true
	wait, earlier := s.nextSurvey, s.layout
	s.start(func() result {
		_ = sleep(s.life, wait) // after close, the survey fails at once
		found := s.cluster.survey(s.life, s.topics, earlier)
		return func(out *collector) error { return s.takeSurvey(found, out) }
	})
}

func (s *kafkaSource) takeSurvey(found survey, out *collector) error {
	s.surveying = false
	if !found.answered() {
		s.nextSurvey = min(max(2*s.nextSurvey, surveyInterval), maxReadBackoff)
		s.warn(found.err)
		return found.err
	}
	s.nextSurvey = max(surveyInterval, time.Duration(len(found.layout.brokers))*surveyIntervalPerBroker)
	changed := !found.layout.sameLeaders(s.layout)
	if err := s.adopt(found.layout, out); err != nil {
		return err
	}
	clear(s.failed)
	if changed {
		s.first, s.last = survey{}, survey{}
	}
	if changed && found.err == nil {
		s.nextSurvey = 0 // the next has the ends
	}
	if found.ends == nil {
		return found.err
	}
	s.last = found
	if s.first.ends == nil {
		s.first = found
	}
	for id, end := range s.remaining {
		s.remaining[id] = min(end, found.ends[id]) // less if the log was truncated
	}
	if len(found.ends) == 0 && !s.waiting {
		s.log.Info("waiting for a topic to be created", "topics", strings.Join(s.cluster.names(s.topics), ","))
	}
	s.waiting = len(found.ends) == 0
	return nil
}

// advanceCompleteAt moves completeAt to the latest survey that the reader has reached, if any.
func (s *kafkaSource) advanceCompleteAt() bool {
	switch {
	case s.reached(s.last):
		s.completeAt, s.first, s.last = s.last.at, survey{}, survey{}
	case s.reached(s.first):
		s.completeAt, s.first = s.first.at, s.last
	default:
		return false
	}
	if !s.warned.IsZero() {
		s.log.Info("reading from Kafka again")
	}
	s.troubleSince, s.warned = time.Time{}, time.Time{}
	return true
}

// reached needs each cursor checked too: one from before a truncation can be past records that are unread.
func (s *kafkaSource) reached(target survey) bool {
	for id, end := range target.ends {
		if s.pos.cursors[id].offset < end || s.checked[id] != target.layout.leader(id) {
			return false
		}
	}
	return target.ends != nil
}

func (s *kafkaSource) noteTrouble(err error) {
	if s.troubleSince.IsZero() {
		s.troubleSince = time.Now()
	}
	if time.Since(s.troubleSince) >= quietTrouble {
		s.warn(err)
	}
}

// warn repeats itself once a minute: an outage can change its cause, as when a broker returns with
// another password.
func (s *kafkaSource) warn(err error) {
	if time.Since(s.warned) >= time.Minute {
		s.warned = time.Now()
		s.log.Warn("cannot read from Kafka; trying until it works", "error", err)
	}
}

func (s *kafkaSource) close() error {
	s.stop()
	s.tasks.Wait()
	s.cluster.disconnect()
	return nil
}
