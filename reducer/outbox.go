package reducer

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// The outbox holds events as the very bytes that sinks get, so that not even
// an upgrade can bring an id back with other contents. A record is a block:
//
//	version byte | length byte | topic | S2 of the events, each ending in a newline
const (
	blockVersion = 1
	blockBytes   = 256 << 10
)

var eventPrefix = `{"v":` + strconv.Itoa(wire.EventVersion) + `,"id":"`

// run numbers the events of one topic, for the life of the process.
type run struct {
	topic sink.Topic
	id    string
	next  uint64
}

func newRun(topic sink.Topic) run { return run{topic: topic, id: randomID(13)} }

// randomID returns 5 random bits a character.
func randomID(length int) string { return strings.ToLower(rand.Text()[:length]) }

// blockWriter stamps events with ids and appends them to the outbox.
type blockWriter struct {
	run
	outbox        *seglog.Log
	lines, packed []byte
	span          wire.Span // of the events added; End is 0 before the first
}

// add takes an event's fields after its id, without braces, and the bounds of its window.
func (w *blockWriter) add(fields []byte, from, to int64) error {
	if w.span.End > 0 {
		from, to = min(from, w.span.From), max(to, w.span.To)
	}
	w.span = wire.Span{End: w.next + 1, From: from, To: to}
	line := append(append(append(w.lines, eventPrefix...), w.id...), '-')
	line = append(strconv.AppendUint(line, w.next, 10), `",`...)
	w.lines = append(append(line, fields...), "}\n"...)
	w.next++
	if len(w.lines) < blockBytes {
		return nil
	}
	return w.flush()
}

func (w *blockWriter) flush() error {
	if len(w.lines) == 0 {
		return nil
	}
	w.packed = s2.Encode(w.packed[:cap(w.packed)], w.lines)
	w.lines = w.lines[:0]
	_, err := w.outbox.Append([]byte{blockVersion, byte(len(w.topic))}, []byte(w.topic), w.packed)
	return err
}

// blockReader gathers the events of consecutive blocks.
type blockReader struct {
	lines   []byte // backs records, as far as it did not have to grow
	records []sink.Record
}

func (r *blockReader) reset() { r.lines, r.records = r.lines[:0], r.records[:0] }

func (r *blockReader) add(block []byte) error {
	if len(block) < 2 || block[0] != blockVersion || len(block) < 2+int(block[1]) {
		return fmt.Errorf("not a block of events of version %d", blockVersion)
	}
	topic, packed := sink.Topic(block[2:2+block[1]]), block[2+block[1]:]
	size, err := s2.DecodedLen(packed)
	if err != nil {
		return err
	}
	start := len(r.lines)
	r.lines = slices.Grow(r.lines, size)[:start+size]
	if _, err := s2.Decode(r.lines[start:], packed); err != nil {
		return err
	}
	for line := range bytes.Lines(r.lines[start:]) {
		id, _, _ := bytes.Cut(line[len(eventPrefix):], []byte(`"`))
		r.records = append(r.records, sink.Record{Topic: topic, Key: id, Value: line[:len(line)-1]})
	}
	return nil
}
