package sink

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"time"
)

// ProgressReader follows the topic [Progress]. It is for one goroutine at a time.
type ProgressReader struct{ records Reader }

// OpenProgress opens a reader at the topic's oldest record. Of cfg, it uses Brokers,
// Security, TopicPrefix and Logger. It does not use the network.
func OpenProgress(cfg ReaderConfig) (*ProgressReader, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	pos := newPosition()
	source, err := newKafkaSource(cfg, []Topic{Progress}, pos)
	if err != nil {
		return nil, err
	}
	return &ProgressReader{Reader{source: source, pos: pos, heartbeats: true}}, nil
}

// Read returns the values of the next records, in order; they are the caller's to keep.
// completeAt, if not zero, is a moment by which it has now given every record that Kafka had.
//
// Read returns a few times a second while Kafka is healthy, and waits out an outage for as long
// as ctx allows. A topic that does not exist counts as empty, and one that was created anew is
// read from its start. If the reader may not read, the error wraps [ErrDenied]. After any
// error, Read may be called again.
func (p *ProgressReader) Read(ctx context.Context) (values [][]byte, completeAt time.Time, err error) {
	batch, err := p.records.Read(ctx)
	for _, record := range batch.Events {
		values = append(values, bytes.Clone(record.JSON))
	}
	return values, batch.CompleteAt, err
}

// Close ends the connections. To interrupt a Read, end its context.
func (p *ProgressReader) Close() error { return p.records.Close() }
