package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	defaultPartitions = 6
	defaultReplicas   = 3
	// How soon a sink uses partitions that were added. Any failure refreshes its layout at once.
	sinkLayoutLife = 30 * time.Second
)

var writableTopics = []Topic{Metrics, Sets, Distinct, Progress}

// ensureTopics returns the topics that are ready in k.layout, and an error if any
// is not. One that it has just created is not ready yet.
func (k *Kafka) ensureTopics(ctx context.Context, topics []Topic) ([]Topic, error) {
	if time.Since(k.layoutAt) > sinkLayoutLife {
		l, err := k.cluster.layout(ctx, writableTopics)
		if err != nil {
			return nil, err
		}
		k.layout, k.layoutAt = l, time.Now()
	}
	var ready []Topic
	var errs []error
	for _, topic := range topics {
		name := k.cluster.name(topic)
		t, exists := k.layout.topics[name]
		if !exists {
			if err := k.create(ctx, topic); err != nil {
				errs = append(errs, fmt.Errorf("topic %s does not exist, and creating it failed (create it, or allow this client to): %w", name, err))
				continue
			}
		}
		if len(t.leaders) == 0 {
			errs = append(errs, fmt.Errorf("topic %s: %w", name, cmp.Or(t.err, error(kerr.LeaderNotAvailable))))
			continue
		}
		ready = append(ready, topic)
	}
	return ready, errors.Join(errs...)
}

// create asks for fewer replicas only once Kafka has refused more. The layout cannot tell how many
// it allows: that lacks the brokers that are down, which can be given replicas all the same.
func (k *Kafka) create(ctx context.Context, topic Topic) error {
	for replicas := cmp.Or(k.cfg.Replication, defaultReplicas); ; replicas-- {
		spec := k.topicSpec(topic, replicas)
		req := kmsg.NewPtrCreateTopicsRequest()
		req.Topics, req.TimeoutMillis = []kmsg.CreateTopicsRequestTopic{spec}, int32(requestTimeout.Milliseconds())
		res, err := request[*kmsg.CreateTopicsResponse](ctx, k.cluster, connection{k.layout.controller, controlSlot}, req)
		if err != nil {
			return err
		}
		if len(res.Topics) == 0 {
			return errRequestFailed
		}
		err = brokerError(res.Topics[0].ErrorCode, res.Topics[0].ErrorMessage)
		if err == nil {
			k.cfg.Logger.Info("created a Kafka topic", "topic", spec.Topic, "partitions", spec.NumPartitions, "replicas", replicas)
		}
		if errors.Is(err, kerr.TopicAlreadyExists) {
			return nil
		}
		if !errors.Is(err, kerr.InvalidReplicationFactor) || k.cfg.Replication != 0 || replicas == 1 {
			return err
		}
	}
}

func (k *Kafka) topicSpec(topic Topic, replicas int) kmsg.CreateTopicsRequestTopic {
	spec := kmsg.CreateTopicsRequestTopic{
		Topic:             k.cluster.name(topic),
		NumPartitions:     int32(cmp.Or(k.cfg.Partitions, defaultPartitions)),
		ReplicationFactor: int16(replicas),
	}
	set := func(name, value string) {
		spec.Configs = append(spec.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	// A majority, but never so many that one broker's restart stops the writes.
	set("min.insync.replicas", strconv.Itoa(max(1, min(replicas/2+1, replicas-1))))
	// Retention goes by this time, so a reducer whose clock is wrong must not set it.
	set("message.timestamp.type", "LogAppendTime")
	if topic == Distinct || topic == Progress { // only the latest record of each key matters
		set("cleanup.policy", "compact")
	}
	if topic == Progress {
		spec.NumPartitions = 1
		set("segment.ms", "3600000")
	}
	return spec
}
