package services

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaAdmin does what an operator would to the Kafka that has these brokers, each a host:port.
// Brokers learn of a change a moment after its method returns.
type KafkaAdmin []string

// Request sends any request to the broker that it is for.
func (a KafkaAdmin) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(a...), kgo.DisableClientMetrics())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Request(ctx, req)
}

// DeleteTopic deletes a topic with its records.
func (a KafkaAdmin) DeleteTopic(ctx context.Context, topic string) error {
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.TopicNames, req.Topics = []string{topic}, []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
	res, err := req.RequestWith(ctx, a)
	if err == nil {
		err = kerr.ErrorForCode(res.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("delete topic %s: %w", topic, err)
	}
	return nil
}

// SetConsumerQuota limits how fast HiCam's clients, together, may fetch from each broker. Zero
// lifts the limit.
func (a KafkaAdmin) SetConsumerQuota(ctx context.Context, bytesPerSecond int) error {
	req := kmsg.NewPtrAlterClientQuotasRequest()
	req.Entries = []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: new("hicam")}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "consumer_byte_rate", Value: float64(bytesPerSecond), Remove: bytesPerSecond == 0}},
	}}
	res, err := req.RequestWith(ctx, a)
	if err == nil {
		err = kerr.ErrorForCode(res.Entries[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("set a consumer quota: %w", err)
	}
	return nil
}

// Partitions returns the leader, replicas and in-sync replicas of each of a topic's partitions, in order.
func (a KafkaAdmin) Partitions(ctx context.Context, topic string) ([]kmsg.MetadataResponseTopicPartition, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	res, err := req.RequestWith(ctx, a)
	if err != nil {
		return nil, err
	}
	if len(res.Topics) == 0 {
		return nil, errors.New("the broker's answer has no topic")
	}
	partitions := res.Topics[0].Partitions
	slices.SortFunc(partitions, func(p, q kmsg.MetadataResponseTopicPartition) int { return int(p.Partition - q.Partition) })
	return partitions, kerr.ErrorForCode(res.Topics[0].ErrorCode)
}
