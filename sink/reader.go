package sink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/hicam/hicam/wire"
)

// ReaderConfig says what a [Reader] reads. Set either Brokers or File.
type ReaderConfig struct {
	// Brokers holds one or more host:port of Kafka.
	Brokers []string
	// Security is for brokers that want TLS or SASL.
	Security Security
	// TopicPrefix begins each topic's name. The default is "hicam".
	TopicPrefix string
	// Topics are read in all their partitions. The default is every topic.
	Topics []Topic

	// File is the path of an events file, or of a pipe that carries one.
	File string

	// Follow waits for more events, and for topics, partitions or a file that do
	// not exist yet. Without it, reading stops at what was the end when the reader
	// was opened.
	Follow bool
	// FromEnd passes over what is there when the reader is opened, unless
	// Position has a place to go on from.
	FromEnd bool
	// ReportExpired makes it a gap, for a reader that starts at the beginning, if
	// Kafka has already removed a topic's oldest records.
	ReportExpired bool
	// Heartbeats makes Read return empty batches too, a few times a second, for
	// their CompleteAt.
	Heartbeats bool
	// Position, if not empty, is what [Reader.Position] returned.
	Position []byte

	// Logger hears of outages and waits. It defaults to [slog.Default].
	Logger *slog.Logger

	_ struct{} // literals must name their fields, so that more can come
}

// Event is an event together with the text that it was read from.
type Event struct {
	wire.Event
	// JSON is the record's value, or the line without its ending.
	JSON []byte
}

// Batch is the result of one [Reader.Read]. It is good until the next; the
// strings, tags and other fields of a [wire.Event] in it may be kept for longer.
type Batch struct {
	// Events have not been given before. Across partitions they have no order.
	Events []Event
	// Repeats counts the events that were dropped because they had been.
	Repeats int
	// Problems are what the reader had to pass over. Each names its place, and
	// wraps [ErrGap] or [ErrBadRecord].
	Problems []error
	// CompleteAt, if not zero, is a moment by which the reader has now given every
	// event that Kafka had. It stands still while any broker is in doubt, and is
	// always zero for a file.
	CompleteAt time.Time
}

var (
	// ErrGap means that events were, or may have been, removed before they were
	// read: Kafka expired them, or the topic or file was replaced.
	ErrGap = errors.New("events may be missing")
	// ErrBadRecord means that a record or a line is no event that this release reads.
	ErrBadRecord = errors.New("skipped")
	// ErrDenied means that Kafka's ACLs forbid creating, writing or reading a topic.
	ErrDenied = errors.New("access denied")
)

// GapError is the type of a problem that wraps [ErrGap].
type GapError struct {
	// Before is a time by which the missing events had been written: that of the
	// oldest record that Kafka has kept, or else the time of noticing.
	Before time.Time
	// Expired says that Kafka removed unread records, by retention or on request.
	// Otherwise the file, topic or cluster was replaced or truncated.
	Expired bool

	place, why string
}

func (g *GapError) Error() string { return fmt.Sprintf("%s: %v: %s", g.place, ErrGap, g.why) }
func (g *GapError) Unwrap() error { return ErrGap }

// Reader reads events and gives each id once. It is for one goroutine at a
// time. Between calls, it only finishes the requests that are under way.
type Reader struct {
	source     source
	pos        *position
	out        collector
	heartbeats bool
}

// A source moves the position past exactly what it hands to the collector. One
// call to read may hand over nothing. It returns io.EOF at the end.
type source interface {
	read(ctx context.Context, out *collector) error
	close() error
}

// OpenReader opens a reader. It fails if Kafka cannot be reached or there is no
// such file or topic, except that with Follow it leaves waiting for those to
// Read. FromEnd does need Kafka, to learn where the end is.
func OpenReader(ctx context.Context, cfg ReaderConfig) (*Reader, error) {
	if (len(cfg.Brokers) == 0) == (cfg.File == "") {
		return nil, errors.New("a reader needs either Kafka brokers or a file, and not both")
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.Default()
	}
	pos, err := decodePosition(cfg.Position)
	if err != nil {
		return nil, err
	}
	r := &Reader{pos: pos, out: collector{seen: pos.seen}, heartbeats: cfg.Heartbeats}
	if cfg.File != "" {
		r.source, err = openFileSource(cfg, pos)
	} else {
		r.source, err = openKafkaSource(ctx, cfg, pos)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Read waits until it has a batch that is not empty, or a heartbeat. It waits out Kafka's
// outages for as long as ctx allows, and may be called again after ctx has
// ended. At the end it returns [io.EOF]. With an error, the batch is empty.
func (r *Reader) Read(ctx context.Context) (Batch, error) {
	if r.source == nil {
		return Batch{}, fmt.Errorf("read events: %w", os.ErrClosed)
	}
	clear(r.out.Events)
	r.out.Batch = Batch{Events: r.out.Events[:0]}
	for ctx.Err() == nil {
		r.out.CompleteAt = time.Time{}
		err := r.source.read(ctx, &r.out)
		// The position is past these, so they go out even if an error followed.
		if !r.out.empty() || r.heartbeats && !r.out.CompleteAt.IsZero() {
			return r.out.Batch, nil
		}
		if err != nil {
			return Batch{}, err
		}
	}
	return Batch{}, ctx.Err()
}

// Position returns the place after the last batch, with all the ids seen so far.
// Store it in one transaction with what you made of the batches, and a reader
// that resumes from it gives you every event exactly once.
func (r *Reader) Position() []byte { return r.pos.encode() }

// Missing counts the event numbers of a run, from from up to and without to,
// that the reader has not given.
func (r *Reader) Missing(run string, from, to uint64) uint64 {
	return r.pos.seen.Missing(run, from, to)
}

// Close releases the file or the connections. To interrupt a Read, end its context.
func (r *Reader) Close() error {
	if r.source == nil {
		return nil
	}
	err := r.source.close()
	r.source = nil
	return err
}
