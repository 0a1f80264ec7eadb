package sink

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/ports"
)

func TestNewKafkaNamesWhatIsWrong(t *testing.T) {
	ok := []string{"127.0.0.1:1"}
	for want, cfg := range map[string]KafkaConfig{
		"no Kafka brokers":            {},
		`"broker"`:                    {Brokers: []string{"broker"}},
		`"a:1,b:2"`:                   {Brokers: []string{"a:1,b:2"}},
		`"a:99999"`:                   {Brokers: []string{"a:99999"}},
		`"my topics"`:                 {Brokers: ok, TopicPrefix: "my topics"},
		"-1 partitions":               {Brokers: ok, Partitions: -1},
		"factor of 70000":             {Brokers: ok, Replication: 70000},
		`"gssapi"`:                    {Brokers: ok, Security: Security{SASL: "gssapi"}},
		"needs a SASL mechanism":      {Brokers: ok, Security: Security{User: "u"}},
		"needs a user and a password": {Brokers: ok, Security: Security{SASL: "Plain", User: "u"}},
	} {
		if _, err := NewKafka(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBatchAgainstTheLibrarysDecoder(t *testing.T) {
	rs := records(0, 9000) // offset deltas of one, two and three bytes
	for i, size := range []int{0, 1, 63, 64, 8191, 8192, 1 << 20} {
		rs[i].Value = bytes.Repeat([]byte{'x'}, size)
	}
	chosen := make([]int32, len(rs))
	for i := range chosen {
		chosen[i] = int32(i)
	}
	var enc batchEncoder
	now := time.UnixMilli(1798192800123)
	decoded, next, err := decodeRecords(&fetchedPartition{RecordBatches: enc.encode(rs, chosen, now)}, 0)
	if err != nil || len(decoded) != len(rs) || next != int64(len(rs)) {
		t.Fatalf("got %d records, up to offset %d: %v", len(decoded), next, err)
	}
	for i, want := range rs {
		got := decoded[i]
		key, value := got.Key, got.Value
		if got.Offset != int64(i) || !got.Timestamp.Equal(now) || !bytes.Equal(key, want.Key) || !bytes.Equal(value, want.Value) {
			t.Fatalf("record %d is at offset %d, time %v, with key %q and %d bytes", i, got.Offset, got.Timestamp, key, len(value))
		}
	}
	if allocs := testing.AllocsPerRun(3, func() { enc.encode(rs, chosen, now) }); allocs > 2 {
		t.Errorf("%v allocations for a batch", allocs)
	}
}

// The server prepares the topics while it delivers what an earlier run left. Were the two
// to overlap, the race detector would see one replace the other's layout.
func TestPrepareAndWriteTakeTurns(t *testing.T) {
	nobody, err := ports.Reserve()
	must(t, err)
	k, err := NewKafka(KafkaConfig{Brokers: []string{nobody}, Logger: quiet})
	must(t, err)
	prepared := make(chan error)
	go func() { prepared <- k.Prepare(t.Context()) }()
	for _, err := range []error{k.Write(t.Context(), records(0, 1)), <-prepared} {
		if !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("got %v", err)
		}
	}
	must(t, k.Close())
}

// The broker's silence must hold up neither Write nor Close, and leave no
// connection on which an abandoned request could still go out.
func TestWriteToABrokerThatNeverAnswers(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	k, err := NewKafka(KafkaConfig{Brokers: []string{l.Addr().String()}, Logger: quiet})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() { done <- k.Write(ctx, records(0, 10)) }()
	conn, err := l.Accept()
	must(t, err)
	_, err = conn.Read(make([]byte, 1))
	must(t, err)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_, err = io.Copy(io.Discard, conn)
	must(t, errors.Join(err, conn.Close(), l.Close(), k.Close()))
	if err := k.Write(t.Context(), records(0, 1)); err == nil {
		t.Error("Write after Close succeeded")
	}
}
