package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"golang.org/x/sync/semaphore"
)

const defaultPartitions = 6

// KafkaConfig says where a [Kafka] sink writes.
type KafkaConfig struct {
	// Brokers holds one or more host:port.
	Brokers []string
	// Security is for brokers that want TLS or SASL.
	Security Security
	// TopicPrefix begins each topic's name. The default is "hicam".
	TopicPrefix string
	// Partitions is for topics that the sink creates. The default is 6.
	Partitions int
	// Replication is for topics that the sink creates. The default is the
	// cluster's default.replication.factor.
	Replication int
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// Rejected is given, on Write's goroutine, each record that the broker will
	// never take, such as one above the topic's size limit. If it returns nil,
	// the record counts as written. Otherwise, or if Rejected is nil, Write
	// fails, having sent the other records.
	Rejected func(Record, error) error

	_ struct{} // literals must name their fields, so that more can come
}

// Kafka is a sink that writes each record to its topic, in the partition that
// Java's client would choose for its key, and waits for all in-sync replicas.
// Calls of Prepare and Write from several goroutines take turns.
type Kafka struct {
	cfg     KafkaConfig
	cluster *cluster
	// turn is held for all of a call: one that fails resets the connections,
	// which would strand another's request until its timeout.
	turn   *semaphore.Weighted
	closed bool

	encoders [maxInFlight]batchEncoder
	lanes    map[Topic]*topicLanes
	// done marks the records of the current Write that need no more sending.
	done []bool
	// settled names those that failed Writes left done, so that a retry sends
	// only the rest. A key alone would not do: totals share theirs.
	settled map[recordName]bool
}

type recordName struct {
	topic Topic
	value string
}

// NewKafka checks the configuration. It does not use the network.
func NewKafka(cfg KafkaConfig) (*Kafka, error) {
	if cfg.Partitions < 0 || cfg.Partitions > math.MaxInt32 {
		return nil, fmt.Errorf("a topic cannot have %d partitions", cfg.Partitions)
	}
	if cfg.Replication < 0 || cfg.Replication > math.MaxInt16 {
		return nil, fmt.Errorf("a topic cannot have a replication factor of %d", cfg.Replication)
	}
	c, err := newCluster(cfg.Brokers, cfg.TopicPrefix, cfg.Security, requestTimeout)
	if err != nil {
		return nil, err
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &Kafka{cfg: cfg, cluster: c, turn: semaphore.NewWeighted(1), lanes: map[Topic]*topicLanes{}}, nil
}

// Prepare creates the topics that are missing. Where all exist, it needs no
// right to create any. Write does the same for the topics that it needs.
func (k *Kafka) Prepare(ctx context.Context) error {
	if err := k.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer k.turn.Release(1)
	return k.untilLeadersSettle(ctx, func() error {
		_, err := k.ensureTopics(ctx, allTopics)
		return err
	})
}

// Write returns nil once every record is acknowledged or was taken by
// [KafkaConfig.Rejected]. After an error, some may have arrived all the same.
func (k *Kafka) Write(ctx context.Context, records []Record) error {
	if err := k.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer k.turn.Release(1)
	k.done = slices.Grow(k.done[:0], len(records))[:len(records)]
	var topics []Topic
	for i, r := range records {
		k.done[i] = k.settled != nil && k.settled[recordName{r.Topic, string(r.Value)}]
		if !slices.Contains(topics, r.Topic) {
			if !slices.Contains(allTopics, r.Topic) && r.Topic != Progress {
				return fmt.Errorf("record %q has the unknown topic %q", r.Key, r.Topic)
			}
			topics = append(topics, r.Topic)
		}
	}
	if len(records) == 0 {
		return nil
	}
	err := k.untilLeadersSettle(ctx, func() error {
		// A topic that cannot be had does not hold up the others.
		ready, err := k.ensureTopics(ctx, topics)
		return errors.Join(err, k.produce(ctx, records, ready))
	})
	k.settled = nil
	if err != nil {
		k.settled = map[recordName]bool{}
		for i, r := range records {
			if k.done[i] {
				k.settled[recordName{r.Topic, string(r.Value)}] = true
			}
		}
	}
	return err
}

// Close ends the connections. It never waits for Kafka, since nothing is
// buffered. To interrupt a Write, end its context.
func (k *Kafka) Close() error {
	k.closed = true
	k.cluster.reset()
	return nil
}

// untilLeadersSettle repeats try for a few seconds while it fails only as a new
// topic or a leader's move makes it fail. Other retries are the caller's.
func (k *Kafka) untilLeadersSettle(ctx context.Context, try func() error) error {
	if k.closed {
		return fmt.Errorf("write to Kafka: %w", os.ErrClosed)
	}
	for wait := 25 * time.Millisecond; ; wait *= 2 {
		err := try()
		if err == nil {
			return nil
		}
		k.cluster.reset()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !leaderUnsettled(err) || wait > 2*time.Second {
			return markDenied(err)
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func leaderUnsettled(err error) bool {
	return errors.Is(err, kafka.UnknownTopicOrPartition) || errors.Is(err, kafka.LeaderNotAvailable) ||
		errors.Is(err, kafka.NotLeaderForPartition) || errors.Is(err, protocol.ErrNoLeader)
}

// ensureTopics returns the partition counts of the topics that are ready, and an
// error if any is not. One that it has just created is not ready yet.
func (k *Kafka) ensureTopics(ctx context.Context, topics []Topic) (map[Topic]int, error) {
	meta, err := k.cluster.metadata(ctx, topics)
	if err != nil {
		return nil, err
	}
	ready := map[Topic]int{}
	var errs []error
	for i, t := range meta.Topics {
		if errors.Is(t.Error, kafka.UnknownTopicOrPartition) {
			if err := k.create(ctx, t.Name); err != nil {
				errs = append(errs, fmt.Errorf("topic %s does not exist, and creating it failed (create it, or allow this client to): %w", t.Name, err))
				continue
			}
		}
		if t.Error != nil || len(t.Partitions) == 0 {
			errs = append(errs, fmt.Errorf("topic %s: %w", t.Name, cmp.Or(t.Error, error(kafka.LeaderNotAvailable))))
			continue
		}
		ready[topics[i]] = len(t.Partitions)
	}
	return ready, errors.Join(errs...)
}

func (k *Kafka) create(ctx context.Context, name string) error {
	topic := kafka.TopicConfig{
		Topic:             name,
		NumPartitions:     cmp.Or(k.cfg.Partitions, defaultPartitions),
		ReplicationFactor: cmp.Or(k.cfg.Replication, -1),
	}
	if name == k.cluster.name(Distinct) { // only the latest count of each key matters
		topic.ConfigEntries = []kafka.ConfigEntry{{ConfigName: "cleanup.policy", ConfigValue: "compact"}}
	}
	if name == k.cluster.name(Progress) {
		topic.NumPartitions = 1
		topic.ConfigEntries = []kafka.ConfigEntry{{ConfigName: "cleanup.policy", ConfigValue: "compact"}, {ConfigName: "segment.ms", ConfigValue: "3600000"}}
	}
	res, err := k.cluster.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err != nil {
		return err
	}
	switch err := res.Errors[name]; {
	case err == nil:
		k.cfg.Logger.Info("created a Kafka topic", "topic", name, "partitions", topic.NumPartitions)
	case !errors.Is(err, kafka.TopicAlreadyExists):
		return err
	}
	return nil
}
