package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

const (
	// These count compressed bytes, which are about a tenth of the JSON.
	maxFetchBytes          = 1 << 20
	maxPartitionFetchBytes = 256 << 10
	idleFetchWaitMS        = 250
)

// fetch asks the brokers at once, and takes what it can even if some fail.
func (s *kafkaSource) fetch(ctx context.Context, byLeader map[int][]partitionID, out *collector) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	type answer struct {
		res kafka.Response
		err error
	}
	answers := make([]answer, 0, len(byLeader))
	var wg sync.WaitGroup
	for _, ids := range byLeader {
		answers = append(answers, answer{})
		a, req := &answers[len(answers)-1], s.fetchRequest(ids)
		// Client.Fetch would take one partition at a time.
		wg.Go(func() { a.res, a.err = s.cluster.transport.RoundTrip(ctx, s.cluster.addr, req) })
	}
	wg.Wait()

	s.values, s.idle, s.behind = s.values[:0], true, false
	var first error
	for _, a := range answers {
		res, _ := a.res.(*fetch.Response)
		if a.err == nil && res.ErrorCode != 0 {
			a.err = kafka.Error(res.ErrorCode)
		}
		if a.err != nil {
			first = cmp.Or(first, fmt.Errorf("fetch from Kafka: %w", a.err))
			continue
		}
		for _, t := range res.Topics {
			for _, p := range t.Partitions {
				id := partitionID{t.Topic, p.Partition}
				if err := s.take(ctx, id, p, out); err != nil {
					first = cmp.Or(first, fmt.Errorf("%s: %w", id, err))
				}
				s.behind = s.behind || p.ErrorCode != 0 || s.pos.offsets[id] < p.HighWatermark
			}
		}
	}
	return first
}

func (s *kafkaSource) fetchRequest(ids []partitionID) *fetch.Request {
	// Sinks use no transactions, so the default isolation level sees the same records as any other.
	req := &fetch.Request{ReplicaID: -1, MinBytes: 1, MaxBytes: maxFetchBytes, SessionEpoch: -1}
	if s.idle { // otherwise a broker with nothing to give would hold up a busy one
		req.MaxWaitTime = idleFetchWaitMS
	}
	for i, id := range ids {
		if i == 0 || id.topic != ids[i-1].topic {
			req.Topics = append(req.Topics, fetch.RequestTopic{Topic: id.topic})
		}
		t := &req.Topics[len(req.Topics)-1]
		t.Partitions = append(t.Partitions, fetch.RequestPartition{
			Partition:          id.index,
			CurrentLeaderEpoch: -1,
			FetchOffset:        s.pos.offsets[id],
			LogStartOffset:     -1,
			PartitionMaxBytes:  maxPartitionFetchBytes,
		})
	}
	return req
}

// take collects one partition's records and moves its offset past them.
func (s *kafkaSource) take(ctx context.Context, id partitionID, p fetch.ResponsePartition, out *collector) error {
	if kafka.Error(p.ErrorCode) == kafka.OffsetOutOfRange {
		return s.crossGap(ctx, id, out)
	}
	if p.ErrorCode != 0 {
		return kafka.Error(p.ErrorCode)
	}
	start, end := s.pos.offsets[id], int64(math.MaxInt64)
	if s.ends != nil {
		if end = s.ends[id]; start > end { // Kafka has this offset, so the position is newer than the end
			s.ends[id] = start
			return nil
		}
	}
	if p.RecordSet.Records == nil {
		return nil
	}
	s.idle = false
	// Whatever came covers the offset asked for, if only with a transaction's
	// marker or a batch that compaction has emptied, which kafka-go hides.
	next := start
	defer func() { s.pos.offsets[id] = min(next, end) }()
	for {
		r, err := p.RecordSet.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			next = max(next, start+1)
			return nil
		}
		if err != nil {
			return err
		}
		if r.Offset >= next && r.Offset < end {
			if err := s.collect(r, out); err != nil {
				out.skipped(fmt.Sprintf("%s, offset %d", id, r.Offset), err)
			}
		}
		next = max(next, r.Offset+1)
		release(r.Key)
		release(r.Value)
	}
}

func (s *kafkaSource) collect(r *protocol.Record, out *collector) error {
	if r.Value == nil {
		return errors.New("the record has no value")
	}
	at, n := len(s.values), r.Value.Len()
	s.values = slices.Grow(s.values, n)[:at+n]
	value := s.values[at : at+n : at+n]
	if _, err := io.ReadFull(r.Value, value); err != nil {
		return err
	}
	return out.add(value)
}

// release lets kafka-go reuse the memory.
func release(b protocol.Bytes) {
	if b != nil {
		_ = b.Close()
	}
}

// crossGap goes on from the oldest record of a partition that lacks our offset.
func (s *kafkaSource) crossGap(ctx context.Context, id partitionID, out *collector) error {
	firsts, err := s.listOffsets(ctx, []partitionID{id}, kafka.FirstOffset)
	if err != nil {
		return err
	}
	offset, first := s.pos.offsets[id], firsts[id]
	if offset < first {
		out.expired(id.String(), s.writtenAt(ctx, id, first), fmt.Sprintf("Kafka removed offsets %d to %d before they were read", offset, first-1))
	} else {
		out.gap(id.String(), time.Now(), fmt.Sprintf("it no longer reaches offset %d, so it was replaced or cut short; reading it from the beginning", offset))
	}
	s.pos.offsets[id] = first
	if s.ends != nil {
		s.ends[id] = max(s.ends[id], first)
	}
	return nil
}

// writtenAt returns the time of the record at an offset, or now if it gets none.
func (s *kafkaSource) writtenAt(ctx context.Context, id partitionID, offset int64) time.Time {
	res, err := s.cluster.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: id.topic, Partition: int(id.index), Offset: offset, MaxBytes: maxPartitionFetchBytes, MaxWait: time.Millisecond,
	})
	if err == nil && res.Error == nil {
		if r, err := res.Records.ReadRecord(); err == nil {
			return r.Time
		}
	}
	return time.Now()
}
