package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hicam/hicam/internal/clock"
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
	id       partitionID
	broker   string  // its leader
	chosen   []int32 // indexes of records, in order
	rejected []rejection
	stamped  brokerTime // zero unless the broker stamped the records with its own time
	err      error
}

type rejection struct {
	index int32
	err   error
}

// produce sends the records of the ready topics that are not done, and marks
// those that then are.
func (k *Kafka) produce(ctx context.Context, records []Record, ready []Topic) error {
	lanes := k.assign(records, ready)
	queue := make(chan *lane, len(lanes))
	for _, l := range lanes {
		queue <- l
	}
	close(queue)
	var silent sync.Map // brokers that gave no answer, so that their other lanes need not wait for none
	var wg sync.WaitGroup
	for worker := range min(maxInFlight, len(lanes)) {
		wg.Go(func() {
			for l := range queue {
				if err, ok := silent.Load(l.broker); ok {
					l.err = err.(error)
					continue
				}
				l.err = k.sendLane(ctx, worker, l, records)
				if errors.Is(l.err, errRequestFailed) {
					silent.Store(l.broker, l.err)
				}
			}
		})
	}
	wg.Wait()

	var first error
	for _, l := range lanes {
		if !l.stamped.was.IsZero() && l.id.topic == k.cluster.name(Metrics) {
			k.resends.brokerTime = l.stamped
		}
		if l.err != nil && first == nil {
			first = fmt.Errorf("write to %s: %w", l.id, l.err)
		}
		for _, rej := range l.rejected {
			r := records[rej.index]
			err := fmt.Errorf("topic %s refuses event %s, of %d bytes: %w", l.id.topic, r.Key, len(r.Value), rej.err)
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
func (k *Kafka) assign(records []Record, ready []Topic) []*lane {
	var busy []*lane
	for _, topic := range ready {
		name := k.cluster.name(topic)
		leaders := k.layout.topics[name].leaders
		if topic == Progress { // readers rely on the order of its records, whatever their keys
			leaders = leaders[:1]
		}
		if len(k.lanes[topic]) != len(leaders) {
			k.lanes[topic] = make([]lane, len(leaders))
		}
		lanes := k.lanes[topic]
		for p := range lanes {
			lanes[p] = lane{id: partitionID{name, int32(p)}, broker: leaders[p].addr, chosen: lanes[p].chosen[:0]}
		}
		murmur2, keyed := kgo.StickyKeyPartitioner(nil).ForTopic(name), new(kgo.Record)
		for i := range records {
			if r := &records[i]; r.Topic == topic && !k.done[i] {
				keyed.Key = r.Key
				l := &lanes[murmur2.Partition(keyed, len(lanes))]
				if len(l.chosen) == 0 {
					busy = append(busy, l)
				}
				l.chosen = append(l.chosen, int32(i))
			}
		}
	}
	return busy
}

func (k *Kafka) sendLane(ctx context.Context, worker int, l *lane, records []Record) error {
	if l.broker == "" {
		return kerr.LeaderNotAvailable
	}
	for rest := l.chosen; len(rest) > 0; {
		n, size := 0, 0
		for ; n < len(rest); n++ {
			r := &records[rest[n]]
			if size += len(r.Key) + len(r.Value) + recordOverhead; size > maxBatchBytes && n > 0 {
				break
			}
		}
		if err := k.sendBatch(ctx, worker, l, records, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// sendBatch halves a batch that the broker refuses for what it holds, until the
// records at fault stand alone.
func (k *Kafka) sendBatch(ctx context.Context, worker int, l *lane, records []Record, chosen []int32) error {
	batch := k.encoders[worker].encode(records, chosen, clock.Now())
	err := k.produceBatch(ctx, connection{l.broker, firstProduceSlot + worker}, l, batch)
	switch {
	case err == nil:
		for _, i := range chosen {
			k.done[i] = true
		}
		return nil
	case !isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord):
		return err
	case len(chosen) == 1:
		l.rejected = append(l.rejected, rejection{chosen[0], err})
		return nil
	}
	if err := k.sendBatch(ctx, worker, l, records, chosen[:len(chosen)/2]); err != nil {
		return err
	}
	return k.sendBatch(ctx, worker, l, records, chosen[len(chosen)/2:])
}

func (k *Kafka) produceBatch(ctx context.Context, to connection, l *lane, batch []byte) error {
	req := kmsg.NewPtrProduceRequest()
	req.Acks, req.TimeoutMillis = -1, int32(requestTimeout.Milliseconds()) // all in-sync replicas
	req.Topics = []kmsg.ProduceRequestTopic{{
		Topic:      l.id.topic,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: l.id.index, Records: batch}},
	}}
	res, err := request[*kmsg.ProduceResponse](ctx, k.cluster, to, req)
	if err != nil {
		return err
	}
	if len(res.Topics) == 0 || len(res.Topics[0].Partitions) == 0 {
		return errRequestFailed
	}
	p := res.Topics[0].Partitions[0]
	if p.ErrorCode == 0 && p.LogAppendTime > 0 {
		l.stamped = brokerTime{time.UnixMilli(p.LogAppendTime), time.Now()}
	}
	return brokerError(p.ErrorCode, p.ErrorMessage)
}
