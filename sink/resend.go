package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/wire"
)

const (
	// Limits of one search. Its bytes are compressed, and stand for some millions of events.
	searchBytes = 128 << 20
	searchTime  = 15 * time.Second
	// The brokers' clocks differ from each other, and from this one.
	clockMargin = 5 * time.Minute
	// A reducer takes batches that are dated this far ahead.
	windowMargin = time.Hour
)

// resends keeps a sink from sending events that Kafka already has.
//
// After a crash or a lost acknowledgement, the caller writes the same records again, perhaps days
// later. By then a consumer that remembers ids only for a while would count them twice. So before
// its first write to Metrics, and after one that failed, the sink searches each record's partition
// from the time at which it can first have been sent, and leaves out what it finds.
//
// The other topics need no search: a repeated set or total changes nothing.
type resends struct {
	// settled says that Kafka has none of the records that the caller will write next.
	settled bool
	// since is a time before which none of them was sent, or zero if that is not known.
	since time.Time
	file  *mark.Mark // keeps since, in Unix milliseconds, for the next process; may be nil

	brokerTime brokerTime
}

// brokerTime is what a broker's clock read at some moment.
type brokerTime struct{ was, at time.Time }

// now returns the timestamp that a record would get: the broker's time if it has been seen to stamp
// records, and otherwise ours.
func (b brokerTime) now() time.Time {
	if b.was.IsZero() {
		return clock.Now()
	}
	return b.was.Add(time.Since(b.at))
}

// openSentFile only logs a failure: a reducer must deliver on a full disk, too.
func (k *Kafka) openSentFile() {
	path := k.cfg.SentFile
	file, values, err := mark.Open(vfs.Disk, path, 0)
	if errors.Is(err, mark.ErrDamaged) && mark.Reset(vfs.Disk, path, 0) == nil {
		file, values, err = mark.Open(vfs.Disk, path, 0)
	}
	if err != nil {
		k.cfg.Logger.Warn("cannot keep the time of sending; after a crash, events may reach Kafka twice", "error", err)
		return
	}
	k.resends.file = file
	if values[0] != 0 {
		k.resends.since = time.UnixMilli(values[0])
	}
}

// skipStored marks as done the records of Metrics that Kafka already has, and notes when the rest
// are sent. It reports whether it found any.
func (k *Kafka) skipStored(ctx context.Context, records []Record) (found bool, err error) {
	r := &k.resends
	if !r.settled {
		if err := k.search(ctx, records); err != nil {
			return false, err
		}
	}
	r.settled = false
	for i := range records {
		if records[i].Topic == Metrics && k.done[i] {
			return true, nil
		}
	}
	r.since = r.brokerTime.now()
	if r.file != nil {
		_ = r.file.Set(r.since.UnixMilli()) // an older time only makes a search longer
	}
	return false, nil
}

// search fails only where sending would fail too. If it may not read, or reaches a limit, the
// records are sent.
func (k *Kafka) search(ctx context.Context, records []Record) error {
	lanes := k.assign(records, []Topic{Metrics})
	var ids []partitionID
	for _, l := range lanes {
		ids = append(ids, l.id)
	}
	starts, err := k.cluster.listOffsets(ctx, k.layout, ids, max(0, k.resends.searchFrom(records).UnixMilli()))
	if err != nil {
		return k.unlessFinal(ctx, err)
	}
	ends, err := k.cluster.listOffsets(ctx, k.layout, ids, latestOffset)
	if err != nil {
		return k.unlessFinal(ctx, err)
	}
	limited, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	var unsearched error
	for _, l := range lanes {
		err := k.searchLane(limited, l, records, starts[l.id].Offset, ends[l.id].Offset, searchBytes/len(lanes))
		if passing(err) {
			return err
		}
		unsearched = cmp.Or(unsearched, err)
	}
	return k.unlessFinal(ctx, unsearched)
}

// unlessFinal returns a search's error if another try may do better, and otherwise gives the search up.
func (k *Kafka) unlessFinal(ctx context.Context, err error) error {
	if err == nil || passing(err) || ctx.Err() != nil {
		return err
	}
	k.cfg.Logger.Info("cannot tell whether Kafka already has some events; sending them", "topic", k.cluster.name(Metrics), "reason", err)
	return nil
}

// searchFrom goes by the first record's window if the time of sending is not known. If any record
// was sent, that one was flushed before it, and no event is flushed long before its window.
func (r *resends) searchFrom(records []Record) time.Time {
	if !r.since.IsZero() {
		return r.since.Add(-clockMargin)
	}
	for _, record := range records {
		if record.Topic != Metrics {
			continue
		}
		if e, err := wire.ParseEvent(record.Value); err == nil {
			return time.UnixMilli(e.WindowStart).Add(-windowMargin - clockMargin)
		}
	}
	return r.brokerTime.now()
}

var errSearchLimit = errors.New("there is too much to search")

// searchLane reads a lane's partition from start, which is -1 if there is nothing to read, until it
// has found all of the lane's records or reached end. It reads about budget bytes at most.
func (k *Kafka) searchLane(ctx context.Context, l *lane, records []Record, start, end int64, budget int) error {
	sought := make(map[string]int32, len(l.chosen))
	for _, i := range l.chosen {
		sought[string(records[i].Key)] = i
	}
	for offset := start; offset >= 0 && offset < end && len(sought) > 0; {
		fetched, err := k.cluster.fetch(ctx, k.layout, []fetchFrom{{l.id, offset, -1}}, finishingFetchWait)
		if budget <= 0 || ctx.Err() != nil {
			return errSearchLimit
		}
		if err != nil {
			return err
		}
		p := fetched[l.id]
		if p == nil {
			continue // throttled; the next fetch waits its turn
		}
		stored, next, err := decodeRecords(p, offset)
		if err != nil {
			return err
		}
		for _, r := range stored {
			if i, ok := sought[string(r.Key)]; ok && bytes.Equal(r.Value, records[i].Value) {
				k.done[i] = true
				delete(sought, string(r.Key))
			}
		}
		offset, budget = next, budget-len(p.RecordBatches)
	}
	return nil
}
