package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"
)

const partitions = 2

// event is what the published schemas say. The topics are read as a stranger would read them, with
// Kafka's client and encoding/json, and none of HiCam's readers.
type event struct {
	ID, Kind, Name, Period string
	WindowStart            int64 `json:"window_start"`
	Tags                   tags
	Value, Revision        int64
	Partial                []byte
	Buckets                []struct {
		LE    float64
		Count int64
	}
}

type tags struct{ App, Dataset, Op string }

// topics is what hicam.metrics and hicam.sets hold, taking each event's id once.
type topics struct {
	book
	contents map[string]uint64 // a hash for each id
	repeats  int
	ruleSets map[string]bool // their outputs' names
}

func readTopics(ctx context.Context, broker string) (*topics, error) {
	t := &topics{book: newBook(), contents: map[string]uint64{}, ruleSets: map[string]bool{}}
	return t, readEvents(ctx, broker, t.add, "hicam.metrics", "hicam.sets")
}

func (t *topics) add(e *event, hash uint64) error {
	if first, seen := t.contents[e.ID]; seen {
		if t.repeats++; first != hash {
			return fmt.Errorf("event %s came twice, with different contents", e.ID)
		}
		return nil
	}
	t.contents[e.ID] = hash
	c := cell{e.Name, e.Tags.App, e.Tags.Dataset, e.Tags.Op, e.WindowStart}
	switch e.Kind {
	case "counter":
		if strings.HasPrefix(c.name, rollupMetric) {
			t.ruleSets[c.name], c.name = true, rollupMetric
		}
		t.sums[c] += e.Value
	case "histogram":
		for _, bucket := range e.Buckets {
			t.sums[bucketCell(c.app, c.window, bucket.LE)] += bucket.Count
		}
	case "set":
		return t.addPartial(c, e.Partial)
	default:
		return fmt.Errorf("event %s is a %s, which no container records", e.ID, e.Kind)
	}
	return nil
}

// readPublished returns the counts in hicam.distinct, each at its highest revision.
func readPublished(ctx context.Context, broker string) (map[cell]int64, error) {
	counts, revisions := map[cell]int64{}, map[cell]int64{}
	return counts, readEvents(ctx, broker, func(e *event, _ uint64) error {
		if c := (cell{name: e.Name, app: e.Tags.App, op: e.Period, window: e.WindowStart}); e.Revision > revisions[c] {
			counts[c], revisions[c] = e.Value, e.Revision
		}
		return nil
	}, "hicam.distinct")
}

// readEvents reads the topics up to their present ends, and calls take for one event at a time.
func readEvents(ctx context.Context, broker string, take func(e *event, hash uint64) error, topics ...string) error {
	group, ctx := errgroup.WithContext(ctx)
	var turn sync.Mutex
	for _, topic := range topics {
		for partition := range partitions {
			group.Go(func() error {
				err := readPartition(ctx, broker, topic, partition, func(record []byte) error {
					var e event
					if err := json.Unmarshal(record, &e); err != nil {
						return err
					}
					turn.Lock()
					defer turn.Unlock()
					return take(&e, xxhash.Sum64(record))
				})
				if err != nil {
					return fmt.Errorf("read partition %d of %s: %w", partition, topic, err)
				}
				return nil
			})
		}
	}
	return group.Wait()
}

func readPartition(ctx context.Context, broker, topic string, partition int, take func(record []byte) error) error {
	var end int64
	if err := await(ctx, "its leader", func() error {
		conn, err := kafka.DialLeader(ctx, "tcp", broker, topic, partition)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		_ = conn.SetDeadline(time.Now().Add(patience))
		end, err = conn.ReadLastOffset()
		return err
	}); err != nil {
		return err
	}
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: []string{broker}, Topic: topic, Partition: partition, MaxBytes: 1 << 20, MaxWait: 500 * time.Millisecond, QueueCapacity: 10_000,
	})
	defer func() { _ = reader.Close() }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(patience, func() { cancel(fmt.Errorf("no record came for %v", patience)) })
	defer stalled.Stop()
	for next := int64(0); next < end; stalled.Reset(patience) {
		record, err := reader.FetchMessage(ctx)
		if err != nil {
			return fmt.Errorf("at offset %d of %d: %w", next, end, cmp.Or(context.Cause(ctx), err))
		}
		if err := take(record.Value); err != nil {
			return fmt.Errorf("at offset %d: %w", record.Offset, err)
		}
		next = record.Offset + 1
	}
	return nil
}
