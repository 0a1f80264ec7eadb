package sink

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// These count compressed bytes, which are about a tenth of the JSON.
	maxFetchBytes          = 1 << 20
	maxPartitionFetchBytes = 256 << 10

	// ListOffsets takes these in place of a time.
	latestOffset   = -1
	earliestOffset = -2
)

type (
	listedOffset     = kmsg.ListOffsetsResponseTopicPartition
	fetchedPartition = kmsg.FetchResponseTopicPartition
)

// listOffsets asks the partitions' leaders for their earliestOffset, their latestOffset, or that of
// their first record at or after a time in Unix milliseconds, which is -1 if there is none.
func (c *cluster) listOffsets(ctx context.Context, l layout, ids []partitionID, which int64) (map[partitionID]listedOffset, error) {
	requests := map[string]*kmsg.ListOffsetsRequest{}
	for _, id := range ids {
		leader := l.leader(id)
		if leader.addr == "" {
			return nil, fmt.Errorf("%s: %w", id, kerr.LeaderNotAvailable)
		}
		if requests[leader.addr] == nil {
			requests[leader.addr] = kmsg.NewPtrListOffsetsRequest()
			requests[leader.addr].TimeoutMillis = int32(requestTimeout.Milliseconds())
		}
		req := requests[leader.addr]
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != id.topic {
			req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: id.topic})
		}
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.Timestamp = id.index, leader.epoch, which
		t := &req.Topics[len(req.Topics)-1]
		t.Partitions = append(t.Partitions, p)
	}
	var (
		mu      sync.Mutex
		offsets = map[partitionID]listedOffset{}
		failure error
		wg      sync.WaitGroup
	)
	for addr, req := range requests {
		wg.Go(func() {
			res, err := request[*kmsg.ListOffsetsResponse](ctx, c, connection{addr, controlSlot}, req)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failure = cmp.Or(failure, err)
				return
			}
			for _, t := range res.Topics {
				for _, p := range t.Partitions {
					offsets[partitionID{t.Topic, p.Partition}] = p
				}
			}
		})
	}
	wg.Wait()
	for _, id := range ids {
		p, answered := offsets[id]
		if !answered {
			return nil, fmt.Errorf("%s: %w", id, cmp.Or(failure, errRequestFailed))
		}
		if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
	}
	return offsets, nil
}

// fetchFrom is where to read a partition.
type fetchFrom struct {
	id     partitionID
	offset int64
	// lastEpoch is the leader epoch of the record before offset, or -1. Given one, the broker checks
	// that its log has not been truncated below offset, and answers with a DivergingEpoch if it has.
	lastEpoch int32
}

// fetchByName is a fetch in the last version that names its topics, for those that have no id.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return 12 }

// fetch reads partitions that have one leader, which waits so long for records. A broker that
// enforces a quota answers with no partitions at all.
func (c *cluster) fetch(ctx context.Context, l layout, wanted []fetchFrom, wait time.Duration) (map[partitionID]*fetchedPartition, error) {
	// Sinks use no transactions, so the default isolation level sees the same records as any other.
	req := kmsg.NewPtrFetchRequest()
	req.MinBytes, req.MaxBytes, req.MaxWaitMillis = 1, maxFetchBytes, int32(wait.Milliseconds())
	var versioned kmsg.Request = req
	names := map[topicID]string{}
	for i, from := range wanted {
		if name := from.id.topic; i == 0 || name != wanted[i-1].id.topic {
			id := l.topics[name].id
			names[id] = name
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: name, TopicID: id})
			if id == (topicID{}) {
				versioned = fetchByName{req}
			}
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch = from.id.index, l.leader(from.id).epoch
		p.FetchOffset, p.LastFetchedEpoch, p.PartitionMaxBytes = from.offset, from.lastEpoch, maxPartitionFetchBytes
		t := &req.Topics[len(req.Topics)-1]
		t.Partitions = append(t.Partitions, p)
	}
	res, err := request[*kmsg.FetchResponse](ctx, c, connection{l.leader(wanted[0].id).addr, fetchSlot}, versioned)
	if err == nil {
		err = kerr.ErrorForCode(res.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("fetch from Kafka: %w", err)
	}
	fetched := map[partitionID]*fetchedPartition{}
	for _, t := range res.Topics {
		for i, p := range t.Partitions {
			fetched[partitionID{cmp.Or(t.Topic, names[t.TopicID]), p.Partition}] = &t.Partitions[i]
		}
	}
	return fetched, nil
}

var decompressor = kgo.DefaultDecompressor()

// decodeRecords returns the fetched records from an offset on, and the offset to fetch next, which
// is also past transactions' markers and what compaction has removed.
func decodeRecords(p *fetchedPartition, offset int64) (records []*kgo.Record, next int64, err error) {
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: offset}, p, decompressor, nil)
	if len(decoded.Records) == 0 && decoded.Err != nil {
		return nil, offset, decoded.Err
	}
	if decoded.Err != nil { // the next fetch meets it again
		next = decoded.Records[len(decoded.Records)-1].Offset + 1
	}
	return decoded.Records, next, nil
}
