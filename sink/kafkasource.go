package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	// How soon a new topic or partition is noticed.
	readerMetadataTTL = 3 * time.Second
	maxReadBackoff    = 2 * time.Second
)

// kafkaSource reads every partition itself. It joins no group and commits no
// offsets: the position is the consumer's to keep.
type kafkaSource struct {
	cluster *cluster
	topics  []Topic
	pos     *position
	log     *slog.Logger
	// ends is nil when following. Otherwise only these partitions are read, each up to its offset.
	ends          map[partitionID]int64
	reportExpired bool

	backoff time.Duration // above zero during an outage
	warned  time.Time     // of the outage
	waiting bool          // for any of the topics to exist
	idle    bool          // the last round brought nothing
	behind  bool          // and left some partition unfinished
	round   int
	values  []byte // the current batch's JSON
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
	c, err := newCluster(cfg.Brokers, cfg.TopicPrefix, cfg.Security, readerMetadataTTL)
	if err != nil {
		return nil, err
	}
	s := &kafkaSource{cluster: c, topics: topics, pos: pos, log: cfg.Logger, reportExpired: cfg.ReportExpired}
	if fromEnd := cfg.FromEnd && !pos.kafkaBegun; fromEnd || !cfg.Follow {
		if err := s.findEnds(ctx, fromEnd, !cfg.Follow); err != nil {
			c.reset()
			return nil, markDenied(err)
		}
	}
	return s, nil
}

func (s *kafkaSource) findEnds(ctx context.Context, startThere, stopThere bool) error {
	for wait := 25 * time.Millisecond; ; wait *= 2 {
		l, err := s.layout(ctx)
		if err == nil && stopThere && len(l.partitions) == 0 {
			return fmt.Errorf("there is no topic %s in Kafka at %s", strings.Join(s.cluster.names(s.topics), " or "), s.cluster.addr)
		}
		var ends map[partitionID]int64
		if err == nil {
			ends, err = s.listOffsets(ctx, l.partitions, kafka.LastOffset)
		}
		if err == nil {
			if startThere {
				s.begin(l, ends)
			}
			if stopThere {
				s.ends = ends
			}
			return nil
		}
		if !leaderUnsettled(err) || wait > maxReadBackoff || sleep(ctx, wait) != nil {
			return err
		}
		s.cluster.reset()
	}
}

func (s *kafkaSource) begin(l layout, offsets map[partitionID]int64) {
	s.pos.kafkaBegun, s.pos.clusterID = true, l.clusterID
	for id, offset := range offsets {
		s.pos.offsets[id] = offset
	}
}

// layout is the partitions that exist now.
type layout struct {
	clusterID  string
	partitions []partitionID
	leaders    map[partitionID]int // lacks those that have no leader
}

func (s *kafkaSource) layout(ctx context.Context) (layout, error) {
	meta, err := s.cluster.metadata(ctx, s.topics)
	if err != nil {
		return layout{}, err
	}
	l := layout{clusterID: meta.ClusterID, leaders: map[partitionID]int{}}
	for _, t := range meta.Topics {
		if t.Error != nil && !errors.Is(t.Error, kafka.UnknownTopicOrPartition) {
			return layout{}, fmt.Errorf("topic %s: %w", t.Name, t.Error)
		}
		for _, p := range t.Partitions {
			id := partitionID{t.Name, int32(p.ID)}
			l.partitions = append(l.partitions, id)
			if p.Leader.Host != "" {
				l.leaders[id] = p.Leader.ID
			}
		}
	}
	return l, nil
}

// listOffsets returns each partition's kafka.FirstOffset or kafka.LastOffset.
func (s *kafkaSource) listOffsets(ctx context.Context, ids []partitionID, which int64) (map[partitionID]int64, error) {
	offsets := map[partitionID]int64{}
	// kafka-go opens a connection for each partition that it is asked about at once.
	for ids := range slices.Chunk(ids, 8) {
		req := &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{}}
		for _, id := range ids {
			req.Topics[id.topic] = append(req.Topics[id.topic], kafka.OffsetRequest{Partition: int(id.index), Timestamp: which})
		}
		res, err := s.cluster.client.ListOffsets(ctx, req)
		if err != nil {
			return nil, err
		}
		for topic, partitions := range res.Topics {
			for _, p := range partitions {
				id := partitionID{topic, int32(p.Partition)}
				if p.Error != nil {
					return nil, fmt.Errorf("%s: %w", id, p.Error)
				}
				offsets[id] = max(p.FirstOffset, p.LastOffset) // the other is -1
			}
		}
	}
	return offsets, nil
}

func (s *kafkaSource) read(ctx context.Context, out *collector) error {
	err := s.poll(ctx, out)
	switch err {
	case nil:
		if s.backoff > 0 {
			s.log.Info("reading from Kafka again")
		}
		s.backoff = 0
		return nil
	case io.EOF: // ours; a broken connection's is wrapped
		return err
	}
	s.cluster.reset()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, kafka.TopicAuthorizationFailed) || errors.Is(err, errTopicGone) {
		return markDenied(err)
	}
	// An outage can change its cause, as when a broker returns with another password.
	if s.backoff == 0 || time.Since(s.warned) >= time.Minute {
		s.warned = time.Now()
		s.log.Warn("cannot read from Kafka; trying until it works", "error", err)
	}
	s.backoff = min(max(2*s.backoff, 50*time.Millisecond), maxReadBackoff)
	if len(out.Events) > 0 {
		return nil // the partitions that work are not kept waiting
	}
	return sleep(ctx, s.backoff)
}

var errTopicGone = errors.New("it was deleted before it was read to its end")

// poll fetches once from every broker that leads a wanted partition.
func (s *kafkaSource) poll(ctx context.Context, out *collector) error {
	start := time.Now()
	l, err := s.layout(ctx)
	if err != nil {
		return err
	}
	if s.pos.kafkaBegun && s.pos.clusterID != l.clusterID {
		out.gap("Kafka at "+s.cluster.addr.String(), start, fmt.Sprintf(
			"the position is from cluster %q and this is %q; reading it from the beginning", s.pos.clusterID, l.clusterID))
		s.pos.kafkaBegun = false
		clear(s.pos.offsets)
	}
	if !s.pos.kafkaBegun && s.reportExpired {
		s.begin(l, nil) // every partition is owed from offset 0
	} else if !s.pos.kafkaBegun {
		firsts, err := s.listOffsets(ctx, l.partitions, kafka.FirstOffset)
		if err != nil {
			return err
		}
		s.begin(l, firsts)
	}
	wanted, err := s.wanted(l)
	if err != nil {
		return err
	}
	if len(wanted) == 0 {
		if !s.waiting {
			s.log.Info("waiting for a topic to be created", "topics", strings.Join(s.cluster.names(s.topics), ","))
		}
		s.waiting, out.CompleteAt = true, start.Add(-readerMetadataTTL)
		return sleep(ctx, 100*time.Millisecond)
	}

	// A broker fills its answer in the order asked, and only the first partition
	// may exceed the limits, so each takes a turn at the front.
	s.round++
	front := s.round % len(wanted)
	byLeader := map[int][]partitionID{}
	var leaderless error
	for _, id := range slices.Concat(wanted[front:], wanted[:front]) {
		if leader, ok := l.leaders[id]; ok {
			byLeader[leader] = append(byLeader[leader], id)
		} else {
			leaderless = fmt.Errorf("%s: %w", id, kafka.LeaderNotAvailable)
		}
	}
	if err = cmp.Or(s.fetch(ctx, byLeader, out), leaderless); err == nil && !s.behind {
		out.CompleteAt = start
	}
	return err
}

// wanted returns the partitions that are left to read, or io.EOF.
func (s *kafkaSource) wanted(l layout) ([]partitionID, error) {
	if s.ends == nil {
		return l.partitions, nil
	}
	var wanted []partitionID
	for id, end := range s.ends {
		// An offset beyond the end is from a topic since replaced; fetching finds that out.
		if s.pos.offsets[id] == end {
			continue
		}
		if !slices.Contains(l.partitions, id) {
			return nil, fmt.Errorf("%s: %w", id, errTopicGone)
		}
		wanted = append(wanted, id)
	}
	if len(wanted) == 0 {
		return nil, io.EOF
	}
	slices.SortFunc(wanted, partitionID.compare)
	return wanted, nil
}

func (s *kafkaSource) close() error {
	s.cluster.reset()
	return nil
}
