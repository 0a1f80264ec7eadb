package e2e

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/sink"
)

// restart replaces the rig's sink with that of a new process.
func (g *sinkRig) restart(cfg sink.KafkaConfig) {
	g.Helper()
	g.must(g.Close())
	cfg.Brokers, cfg.TopicPrefix, cfg.Logger = []string{g.broker.Addr}, g.prefix, slog.New(slog.DiscardHandler)
	var err error
	g.Kafka, err = sink.NewKafka(cfg)
	g.must(err)
}

func TestARestartedSinkLeavesOutWhatKafkaHas(t *testing.T) {
	sentFile := filepath.Join(t.TempDir(), "sent")
	for name, tc := range map[string]struct {
		cfg    sink.KafkaConfig
		window time.Time
	}{
		"by the events' windows": {sink.KafkaConfig{}, time.Now().Add(-96 * time.Hour)},
		// Such windows would lead a search past the records.
		"by the time of sending": {sink.KafkaConfig{SentFile: sentFile}, time.Now().Add(96 * time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			records := sinkRecords(0, 9000)
			for i := range records {
				records[i].Value = bytes.Replace(records[i].Value, []byte("1798192800000"), fmt.Append(nil, tc.window.UnixMilli()), 1)
			}
			g := newSinkRig(t, tc.cfg)
			g.deliver(records[:3000])
			g.restart(tc.cfg)
			g.deliver(records[:1000])
			g.deliver(records[1000:6000]) // a caller may divide them otherwise
			g.deliver(records[6000:])
			g.wantStored(g.topic, records)
		})
	}

	g := newSinkRig(t, sink.KafkaConfig{})
	g.write(0, 10)
	g.must(os.WriteFile(sentFile, []byte("damaged"), 0o600))
	g.restart(sink.KafkaConfig{SentFile: sentFile})
	g.write(0, 20)
	g.wantStored(g.topic, sinkRecords(0, 20))
}

func TestAWriteWithoutItsAcknowledgementIsNotRepeated(t *testing.T) {
	g := newClusterRig(t, sink.KafkaConfig{})
	g.place(nil, []int32{3, 1})
	g.deliver(sinkRecords(0, 10))

	// The leader stores the records, and waits for a follower that nobody can declare dead.
	g.cluster.Controller.Freeze()
	g.cluster.Brokers[0].Freeze()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if g.Write(ctx, sinkRecords(10, 100)) == nil {
		t.Fatal("a write was acknowledged without one of its replicas")
	}
	g.must(g.cluster.Start(t.Context()))
	g.awaitRecords(g.topic, 100)
	g.deliver(sinkRecords(10, 200))
	g.wantStored(g.topic, sinkRecords(0, 200))
}

func TestAReturningReducerSendsNoEventAgain(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{})
	s := startServer(t, "--role", "reducer", "--topic-prefix", g.prefix, "--topic-partitions", "1", "--flush-interval", "100ms", "--kafka", unusedAddress(t))
	eventuallyOK(t, s, `{"counters":[{"name":"before","value":1}]}`)
	eventually(t, "a failed delivery", func() bool { return strings.Contains(s.Log(), "could not deliver events") })
	s.Kill()
	outbox := filepath.Join(s.DataDir, "reducer")
	undelivered := filepath.Join(t.TempDir(), "reducer")
	g.must(os.CopyFS(undelivered, os.DirFS(outbox)))

	s.args[len(s.args)-1] = g.broker.Addr
	s.Restart()
	g.awaitRecords(g.topic, 1)

	// This is the disk of a reducer that was killed just before it learned that Kafka had the event.
	s.Kill()
	g.must(os.RemoveAll(outbox))
	g.must(os.Rename(undelivered, outbox))
	s.Restart()
	eventuallyOK(t, s, `{"counters":[{"name":"after","value":1}]}`)
	var stored string
	eventually(t, "the next event", func() bool {
		stored = strings.Join(g.kcat("", "-C", "-e", "-t", g.topic), "")
		return strings.Contains(stored, `"after"`)
	})
	if strings.Count(stored, `"before"`) != 1 {
		t.Errorf("Kafka has:\n%s", stored)
	}
}
