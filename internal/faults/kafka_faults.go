package faults

import (
	"context"
	"errors"
	"time"

	"github.com/hicam/hicam/internal/services"
)

func (in *injector) broker(f *fault) *services.Service {
	return in.kafka.Brokers[f.variant%brokerCount]
}

func (in *injector) admin() services.KafkaAdmin { return in.kafka.Addrs() }

func (in *injector) restartBroker(ctx context.Context, f *fault) error {
	in.broker(f).Stop()
	return in.broker(f).Start(ctx)
}

func (in *injector) killBroker(ctx context.Context, f *fault) error {
	in.broker(f).Kill()
	return in.broker(f).Start(ctx)
}

// freezeBroker is SIGSTOP, in its larger form for long enough that other brokers take over.
func (in *injector) freezeBroker(ctx context.Context, f *fault) error {
	length := f.length
	if f.wide {
		length += 8 * time.Second
	}
	in.broker(f).Freeze()
	defer in.broker(f).Thaw()
	return sleep(ctx, length)
}

// throttleKafka lets the query process read far less than is written.
func (in *injector) throttleKafka(ctx context.Context, f *fault) error {
	set := func(bytesPerSecond int) error {
		return await(ctx, "a change of the quota", func() error { return in.admin().SetConsumerQuota(ctx, bytesPerSecond) })
	}
	return errors.Join(set(2000), sleep(ctx, 2*f.length), set(0))
}

// deleteTopic deletes events that the query process was kept from reading.
func (in *injector) deleteTopic(ctx context.Context, f *fault) error {
	for _, g := range in.query.kafkaGates() {
		defer g.cut(false)()
	}
	if err := sleep(ctx, f.length+2*flushInterval); err != nil {
		return err
	}
	topic := [...]string{"hicam.metrics", "hicam.sets"}[f.variant%2]
	return await(ctx, "a topic to delete", func() error { return in.admin().DeleteTopic(ctx, topic) })
}
