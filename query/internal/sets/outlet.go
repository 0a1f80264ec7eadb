package sets

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// Write takes records to their topics, and returns once they are durable. It is
// safe for concurrent use.
type Write func(context.Context, []sink.Record) error

// An outlet gives events their ids, and writes them to one topic.
type outlet struct {
	write Write
	topic sink.Topic
	key   func(*wire.Event) []byte

	mu   sync.Mutex
	run  string // empty before the first write, and after a failure, which may have left a gap
	next uint64
}

func (o *outlet) send(ctx context.Context, events []wire.Event) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.run == "" {
		o.run, o.next = strings.ToLower(rand.Text()[:13]), 0
	}
	run := o.run
	o.run = ""
	records := make([]sink.Record, len(events))
	for i, e := range events {
		e.Version, e.ID = wire.EventVersion, fmt.Sprintf("%s-%d", run, o.next+uint64(i))
		value, err := json.Marshal(e)
		if err != nil {
			return err
		}
		records[i] = sink.Record{Topic: o.topic, Key: o.key(&e), Value: value}
	}
	if err := o.write(ctx, records); err != nil {
		return err
	}
	o.run, o.next = run, o.next+uint64(len(events))
	return nil
}
