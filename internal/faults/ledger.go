package faults

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hicam/hicam/internal/flat"
)

// ledger is what the clients know. It shares only the decoder of batches with the server, and the
// containers' own counts check that.
type ledger struct {
	points, retried, reporters atomic.Int64

	mu           sync.Mutex
	ids          map[string]bool
	acknowledged book
	counted      book // by the containers, without windows
	entered      time.Time
	// bytes has the batches of each window, and members when each of blocksSet first came.
	bytes   map[int64][]receipt
	members map[uint64]receipt

	zstd  *zstd.Decoder
	body  []byte
	batch flat.Batch
}

// receipt is an amount that the cluster cannot have had before it was sent, and had by when it was acknowledged.
type receipt struct {
	amount             int64
	sent, acknowledged time.Time
}

func newLedger() *ledger {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // only an option can be wrong
	return &ledger{
		ids: map[string]bool{}, acknowledged: newBook(), counted: newBook(),
		bytes: map[int64][]receipt{}, members: map[uint64]receipt{}, zstd: decoder,
	}
}

// acknowledge enters a request's body, unless its id is there already, and returns its time.
func (l *ledger) acknowledge(sent []byte, firstSent time.Time) (timeMS int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := &l.batch
	if l.body, err = l.zstd.DecodeAll(sent, l.body[:0]); err == nil {
		err = b.DecodeProto(l.body)
	}
	if err != nil {
		return 0, fmt.Errorf("an acknowledged batch cannot be read: %w", err)
	}
	if l.ids[string(b.ID)] {
		return b.TimeMS, nil
	}
	l.ids[string(b.ID)], l.entered = true, time.Now()
	l.points.Add(int64(len(b.Points)))

	tag := func(tags []flat.Tag, key string) []byte {
		for _, t := range tags {
			if string(b.Strings[t.Key]) == key {
				return b.Strings[t.Value]
			}
		}
		return nil
	}
	app, op, start := string(tag(b.Tags, "app")), string(tag(b.Tags, "op")), b.TimeMS-b.TimeMS%window.Milliseconds()
	// A batch has the paths of a dataset in a row, so most points need no look-up.
	var row cell
	var sum int64
	endRow := func() {
		if sum != 0 {
			l.acknowledged.sums[row] += sum
		}
	}
	defer endRow()
	whole := receipt{sent: firstSent, acknowledged: l.entered}
	defer func() { l.bytes[start] = append(l.bytes[start], whole) }()
	for i := range b.Points {
		p := &b.Points[i]
		name := b.Strings[p.Name]
		switch p.Kind {
		case flat.Counter:
			dataset, _, _ := bytes.Cut(tag(b.PointTags(p), "path"), []byte(partitionKey))
			if string(name) != row.name || string(dataset) != row.dataset {
				endRow()
				row, sum = cell{string(name), app, string(dataset), op, start}, 0
			}
			sum += p.Value
			whole.amount += p.Value
		case flat.Histogram:
			for _, bucket := range b.Buckets(p) {
				l.acknowledged.sums[bucketCell(app, start, bucket.LE)] += bucket.Count
			}
		case flat.Set:
			set := cell{name: string(name), app: app, window: start}
			before := len(l.acknowledged.sets[set])
			if err := l.acknowledged.addPartial(set, b.Sets[p.Value].Partial); err != nil {
				return 0, fmt.Errorf("an acknowledged batch: %w", err)
			}
			if set.name == blocksSet {
				l.enterMembers(l.acknowledged.sets[set][before:], firstSent)
			}
		default:
			return 0, fmt.Errorf("a batch has %s, which no container records", name)
		}
	}
	return b.TimeMS, nil
}

func (l *ledger) enterMembers(members []uint64, sent time.Time) {
	for _, member := range members {
		r, known := l.members[member]
		if !known {
			r = receipt{1, sent, l.entered}
		} else if sent.Before(r.sent) {
			r.sent = sent
		}
		l.members[member] = r
	}
}

func (l *ledger) enterCounted(counted book) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counted.merge(counted, asItIs)
}

func (l *ledger) lastEntry() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entered
}
