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

	"golang.org/x/sync/semaphore"
)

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
	// Replication is for topics that the sink creates. The default is 3, or
	// as many as the cluster has brokers if that is fewer.
	Replication int
	// SentFile, if set, is the path of a small file in which the sink keeps when
	// it last sent events. After a restart, that tells it where in Kafka to look
	// for those that it need not send again. Without it, it goes by their windows.
	SentFile string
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
// Where it may read, it leaves out the records of [Metrics] that Kafka has from
// a Write that failed or an earlier process. Calls of Prepare and Write from
// several goroutines take turns.
type Kafka struct {
	cfg     KafkaConfig
	cluster *cluster
	// turn is held for all of a call, and guards the fields below.
	turn   *semaphore.Weighted
	closed bool

	layout   layout
	layoutAt time.Time
	resends  resends

	encoders [maxInFlight]batchEncoder
	lanes    map[Topic][]lane
	// done marks the records of the current Write that need no more sending.
	done []bool
	// sent has the values that failed Writes left done, so that a retry sends
	// only the rest. Keys would not do: totals share theirs.
	sent map[Topic]map[string]bool
}

// NewKafka checks the configuration. It does not use the network.
func NewKafka(cfg KafkaConfig) (*Kafka, error) {
	if cfg.Partitions < 0 || cfg.Partitions > math.MaxInt32 {
		return nil, fmt.Errorf("a topic cannot have %d partitions", cfg.Partitions)
	}
	if cfg.Replication < 0 || cfg.Replication > math.MaxInt16 {
		return nil, fmt.Errorf("a topic cannot have a replication factor of %d", cfg.Replication)
	}
	c, err := newCluster(cfg.Brokers, cfg.TopicPrefix, cfg.Security)
	if err != nil {
		return nil, err
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	k := &Kafka{cfg: cfg, cluster: c, turn: semaphore.NewWeighted(1), lanes: map[Topic][]lane{}, sent: map[Topic]map[string]bool{}}
	if cfg.SentFile != "" {
		k.openSentFile()
	}
	return k, nil
}

// Prepare creates the topics that are missing. Where all exist, it needs no
// right to create any. Write does the same for the topics that it needs.
func (k *Kafka) Prepare(ctx context.Context) error {
	if err := k.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer k.turn.Release(1)
	k.layoutAt = time.Time{}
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
		k.done[i] = len(k.sent) > 0 && k.sent[r.Topic][string(r.Value)]
		if !slices.Contains(topics, r.Topic) {
			if !slices.Contains(writableTopics, r.Topic) {
				return fmt.Errorf("record %q has the unknown topic %q", r.Key, r.Topic)
			}
			topics = append(topics, r.Topic)
		}
	}
	if len(records) == 0 {
		return nil
	}
	err := k.untilLeadersSettle(ctx, func() error { return k.attempt(ctx, records, topics) })
	for _, topic := range topics {
		delete(k.sent, topic)
	}
	if err == nil {
		return nil
	}
	for i, r := range records {
		if !k.done[i] {
			continue
		}
		if k.sent[r.Topic] == nil {
			k.sent[r.Topic] = map[string]bool{}
		}
		k.sent[r.Topic][string(r.Value)] = true
	}
	return err
}

// attempt sends the records that are not done. A topic that cannot be had does not hold up the others.
func (k *Kafka) attempt(ctx context.Context, records []Record, topics []Topic) error {
	ready, topicsErr := k.ensureTopics(ctx, topics)
	if !slices.Contains(ready, Metrics) {
		return errors.Join(topicsErr, k.produce(ctx, records, ready))
	}
	found, err := k.skipStored(ctx, records)
	if err != nil {
		ready = slices.DeleteFunc(ready, func(t Topic) bool { return t == Metrics })
	}
	err = errors.Join(topicsErr, err, k.produce(ctx, records, ready))
	// If Kafka had some of these, it may have some of the next too.
	k.resends.settled = err == nil && !found
	return err
}

// Close ends the connections. It never waits for Kafka, since nothing is
// buffered. To interrupt a Write, end its context.
func (k *Kafka) Close() error {
	k.closed = true
	k.cluster.disconnect()
	file := k.resends.file
	if file == nil {
		return nil
	}
	k.resends.file = nil
	return file.Close()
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
		k.layoutAt = time.Time{}
		if ctx.Err() != nil {
			k.cluster.disconnect() // so that no abandoned request can still go out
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
