package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// How long a broker waits for records before it answers without.
const (
	followingFetchWait = 250 * time.Millisecond
	finishingFetchWait = 10 * time.Millisecond
)

// fetchResult is what one broker answered.
type fetchResult struct {
	layout  layout
	wanted  []fetchFrom
	fetched map[partitionID]*fetchedPartition
	// oldest is for the partitions that lack the offset that was wanted.
	oldest map[partitionID]oldestRecord
	err    error
}

type oldestRecord struct {
	offset  int64
	written time.Time // or the time of asking, if the partition is empty
}

// startFetches gives each idle leader a fetch of its partitions.
func (s *kafkaSource) startFetches() {
	byLeader := map[string][]fetchFrom{}
	for _, id := range s.layout.partitions() {
		_, unfinished := s.remaining[id]
		addr := s.layout.leader(id).addr
		if (s.remaining == nil || unfinished) && addr != "" && !s.fetching[addr] && !s.failed[id] {
			byLeader[addr] = append(byLeader[addr], s.pos.cursors[id].fetchFrom(id))
		}
	}
	wait := followingFetchWait
	if s.remaining != nil {
		wait = finishingFetchWait
	}
	for addr, wanted := range byLeader {
		// A broker fills its answer in the order asked, and only the first partition
		// may exceed the limits, so each gets its chance at the front.
		front := rand.IntN(len(wanted))
		r := fetchResult{layout: s.layout, wanted: slices.Concat(wanted[front:], wanted[:front])}
		s.fetching[addr] = true
		s.start(func() result {
			r.fetched, r.err = s.cluster.fetch(s.life, r.layout, r.wanted, wait)
			if r.err == nil {
				r.oldest, r.err = s.cluster.findOldest(s.life, r.layout, r.outOfRange())
			}
			return func(out *collector) error {
				delete(s.fetching, addr)
				return s.takeFetch(r, out)
			}
		})
	}
}

func (r fetchResult) outOfRange() []partitionID {
	var ids []partitionID
	for id, p := range r.fetched {
		if p.ErrorCode == kerr.OffsetOutOfRange.Code {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, partitionID.compare)
	return ids
}

func (c *cluster) findOldest(ctx context.Context, l layout, ids []partitionID) (map[partitionID]oldestRecord, error) {
	starts, err := c.listOffsets(ctx, l, ids, earliestOffset)
	if err != nil {
		return nil, err
	}
	records, err := c.listOffsets(ctx, l, ids, 0) // only a search by time returns a time
	if err != nil {
		return nil, err
	}
	oldest := map[partitionID]oldestRecord{}
	for _, id := range ids {
		written := time.Now()
		if records[id].Offset >= 0 {
			written = time.UnixMilli(records[id].Timestamp)
		}
		oldest[id] = oldestRecord{starts[id].Offset, written}
	}
	return oldest, nil
}

// takeFetch takes what it can, even if some partitions fail.
func (s *kafkaSource) takeFetch(r fetchResult, out *collector) error {
	var first error
	for _, from := range r.wanted {
		id := from.id
		if s.outdated(r.layout, from) {
			continue
		}
		err := r.err
		if p := r.fetched[id]; err == nil && p != nil {
			err = s.takePartition(id, p, r.oldest[id], out)
		}
		if err != nil {
			s.failed[id] = true
			first = cmp.Or(first, fmt.Errorf("%s: %w", id, err))
		}
	}
	return first
}

// outdated reports whether the topic, the leader or the cursor has changed since a fetch was sent.
func (s *kafkaSource) outdated(then layout, from fetchFrom) bool {
	id, now := from.id, s.layout
	return then.clusterID != now.clusterID || then.topics[id.topic].id != now.topics[id.topic].id ||
		then.leader(id) != now.leader(id) || from != s.pos.cursors[id].fetchFrom(id)
}

// takePartition collects one partition's records and moves its cursor past them.
func (s *kafkaSource) takePartition(id partitionID, p *fetchedPartition, oldest oldestRecord, out *collector) error {
	c := s.pos.cursors[id]
	if p.ErrorCode == kerr.OffsetOutOfRange.Code {
		reportOutOfRange(id, c, oldest, out)
		s.pos.cursors[id] = cursor{offset: oldest.offset, fromOldest: c.fromOldest}
		return nil
	}
	if p.DivergingEpoch.EndOffset >= 0 {
		rewound := c.rewind(p.DivergingEpoch.Epoch, p.DivergingEpoch.EndOffset)
		out.gap(id.String(), time.Now(), fmt.Sprintf(
			"a new leader lacks records before offset %d, so the log was truncated; reading on from offset %d", c.offset, rewound.offset))
		s.pos.cursors[id] = rewound
		return nil
	}
	records, next, err := decodeRecords(p, c.offset)
	if err != nil {
		return err
	}
	end := int64(math.MaxInt64)
	if s.remaining != nil {
		end = max(s.remaining[id], c.offset) // the position may be newer than the end
	}
	for _, r := range records {
		if r.Offset >= end {
			break
		}
		err := errNoValue
		if r.Value != nil {
			err = out.add(r.Value)
		}
		if err != nil {
			out.skipped(fmt.Sprintf("%s, offset %d", id, r.Offset), err)
		}
	}
	s.pos.cursors[id] = c.advance(p.RecordBatches, min(next, end))
	s.checked[id] = s.layout.leader(id)
	if next >= end {
		delete(s.remaining, id)
	}
	return nil
}

var errNoValue = errors.New("the record has no value")

func reportOutOfRange(id partitionID, c cursor, oldest oldestRecord, out *collector) {
	switch {
	case c.fromOldest:
	case c.offset < oldest.offset:
		out.expired(id.String(), oldest.written, fmt.Sprintf("Kafka removed offsets %d to %d before they were read", c.offset, oldest.offset-1))
	default:
		out.gap(id.String(), time.Now(), fmt.Sprintf("it no longer reaches offset %d, so it was replaced or cut short; reading it from the beginning", c.offset))
	}
}
