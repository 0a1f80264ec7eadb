package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

const (
	maxInFlight = 4
	// Before compression, so that a batch fits Kafka's default limit of 1 MiB
	// whatever it holds. A larger record travels alone.
	maxBatchBytes = 768 << 10
	// The most that a record adds to its key and value.
	recordOverhead = 24
)

// lane is one partition's share of a Write.
type lane struct {
	topic     string
	partition int
	chosen    []int32 // indexes of records, in order
	rejected  []rejection
	err       error
}

type rejection struct {
	index int32
	err   error
}

type topicLanes struct {
	lanes      []lane
	partitions []int // 0, 1, 2, ...
}

// produce sends the records of the ready topics that are not done, and marks
// those that then are.
func (k *Kafka) produce(ctx context.Context, records []Record, ready map[Topic]int) error {
	lanes := k.assign(records, ready)
	queue := make(chan *lane, len(lanes))
	for _, l := range lanes {
		queue <- l
	}
	close(queue)
	var wg sync.WaitGroup
	for i := range min(maxInFlight, len(lanes)) {
		wg.Go(func() {
			for l := range queue {
				l.err = k.sendLane(ctx, &k.encoders[i], l, records)
			}
		})
	}
	wg.Wait()

	var first error
	for _, l := range lanes {
		if l.err != nil && first == nil {
			first = fmt.Errorf("write to topic %s, partition %d: %w", l.topic, l.partition, l.err)
		}
		for _, rej := range l.rejected {
			r := records[rej.index]
			err := fmt.Errorf("topic %s refuses event %s, of %d bytes: %w", l.topic, r.Key, len(r.Value), rej.err)
			if k.cfg.Rejected != nil {
				err = k.cfg.Rejected(r, err)
			}
			k.done[rej.index] = err == nil
			first = cmp.Or(first, err)
		}
	}
	return first
}

// assign returns the lanes that have something to send.
func (k *Kafka) assign(records []Record, ready map[Topic]int) []*lane {
	var busy []*lane
	for topic, count := range ready {
		t := k.lanes[topic]
		if t == nil || len(t.lanes) != count {
			t = &topicLanes{make([]lane, count), make([]int, count)}
			k.lanes[topic] = t
		}
		name := k.cluster.name(topic)
		for p := range t.lanes {
			t.lanes[p] = lane{topic: name, partition: p, chosen: t.lanes[p].chosen[:0]}
			t.partitions[p] = p
		}
		balancer := kafka.Murmur2Balancer{Consistent: true}
		for i := range records {
			if r := &records[i]; r.Topic == topic && !k.done[i] {
				l := &t.lanes[balancer.Balance(kafka.Message{Key: r.Key}, t.partitions...)]
				if len(l.chosen) == 0 {
					busy = append(busy, l)
				}
				l.chosen = append(l.chosen, int32(i))
			}
		}
	}
	return busy
}

func (k *Kafka) sendLane(ctx context.Context, enc *batchEncoder, l *lane, records []Record) error {
	for rest := l.chosen; len(rest) > 0; {
		n, size := 0, 0
		for ; n < len(rest); n++ {
			r := &records[rest[n]]
			if size += len(r.Key) + len(r.Value) + recordOverhead; size > maxBatchBytes && n > 0 {
				break
			}
		}
		if err := k.sendBatch(ctx, enc, l, records, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// sendBatch halves a batch that the broker refuses for what it holds, until the
// records at fault stand alone.
func (k *Kafka) sendBatch(ctx context.Context, enc *batchEncoder, l *lane, records []Record, chosen []int32) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	res, err := k.cluster.client.RawProduce(ctx, &kafka.RawProduceRequest{
		Topic:        l.topic,
		Partition:    l.partition,
		RequiredAcks: kafka.RequireAll,
		RawRecords:   protocol.RawRecordSet{Reader: bytes.NewReader(enc.encode(records, chosen, time.Now()))},
	})
	if err != nil {
		enc.out = nil // kafka-go may still be reading it
		return err
	}
	switch {
	case res.Error == nil:
		for _, i := range chosen {
			k.done[i] = true
		}
		return nil
	case !errors.Is(res.Error, kafka.MessageSizeTooLarge) && !errors.Is(res.Error, kafka.RecordListTooLarge) &&
		!errors.Is(res.Error, kafka.InvalidRecord):
		return res.Error
	case len(chosen) == 1:
		l.rejected = append(l.rejected, rejection{chosen[0], res.Error})
		return nil
	}
	if err := k.sendBatch(ctx, enc, l, records, chosen[:len(chosen)/2]); err != nil {
		return err
	}
	return k.sendBatch(ctx, enc, l, records, chosen[len(chosen)/2:])
}
