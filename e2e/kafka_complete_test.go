package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/sink"
)

// watchedReader adds up what a reader with heartbeats gives.
type watchedReader struct {
	g      *sinkRig
	reader *sink.Reader
	next   func(context.Context) (sink.Batch, error)

	events     int
	problems   []error
	completeAt time.Time
}

func (g *sinkRig) watch(r *sink.Reader) *watchedReader {
	return &watchedReader{g: g, reader: r, next: r.Read}
}

func (g *sinkRig) watchProgress() *watchedReader {
	r, err := sink.OpenProgress(sink.ReaderConfig{Brokers: []string{g.broker.Addr}, TopicPrefix: g.prefix, Logger: slog.New(slog.DiscardHandler)})
	g.must(err)
	g.Cleanup(func() { g.must(r.Close()) })
	return &watchedReader{g: g, next: func(ctx context.Context) (sink.Batch, error) {
		values, completeAt, err := r.Read(ctx)
		return sink.Batch{Events: make([]sink.Event, len(values)), CompleteAt: completeAt}, err
	}}
}

// read takes one batch, and reports whether one came within a second.
func (w *watchedReader) read() bool {
	w.g.Helper()
	ctx, cancel := context.WithTimeout(w.g.Context(), time.Second)
	defer cancel()
	b, err := w.next(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	w.g.must(err)
	w.events += len(b.Events)
	w.problems = append(w.problems, b.Problems...)
	if !b.CompleteAt.IsZero() {
		w.completeAt = b.CompleteAt
	}
	return true
}

// awaitComplete reads until the reader first says that it has all that Kafka has now, and checks that it does.
func (w *watchedReader) awaitComplete(events int) {
	w.g.Helper()
	now := time.Now()
	eventually(w.g, "the reader to be complete", func() bool {
		w.read()
		return w.completeAt.After(now)
	})
	if w.events != events {
		w.g.Fatalf("the reader is complete with %d events of %d", w.events, events)
	}
}

func TestAThrottledReaderIsNotComplete(t *testing.T) {
	for _, topic := range []sink.Topic{sink.Metrics, sink.Progress} {
		g := newClusterRig(t, sink.KafkaConfig{Partitions: 1})
		g.must(g.operator.SetConsumerQuota(t.Context(), 100_000))
		t.Cleanup(func() { g.must(g.operator.SetConsumerQuota(context.Background(), 0)) })
		const events = 400 // of 3 MB once compressed, where the quota allows 1 MB at once
		for first := 0; first < events; first += 10 {
			var records []sink.Record
			for n := first; n < first+10; n++ {
				record := sinkRecord(n, randomText(8000))
				record.Topic = topic
				records = append(records, record)
			}
			g.deliver(records)
		}
		r := g.watchProgress()
		if topic == sink.Metrics {
			r = g.watch(g.reader(sink.ReaderConfig{Follow: true, Heartbeats: true}))
		}
		eventually(t, "the broker to throttle the reader", func() bool {
			silent := !r.read()
			if !r.completeAt.IsZero() {
				t.Fatalf("%s: complete with %d records of %d", topic, r.events, events)
			}
			return silent && r.events > 0
		})
		g.must(g.operator.SetConsumerQuota(t.Context(), 0))
		r.awaitComplete(events)
	}
}

func TestAReaderIsNotCompleteWithoutANewTopicOrPartition(t *testing.T) {
	g := newClusterRig(t, sink.KafkaConfig{Partitions: 1})
	r := g.watch(g.reader(sink.ReaderConfig{Follow: true, Heartbeats: true}))
	r.awaitComplete(0)
	g.deliver(sinkRecords(0, 1))
	r.awaitComplete(1)
	for n := 1; n < 4; n++ {
		res, err := g.admin.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: g.topic, Count: int32(n + 1)}}})
		g.must(err)
		g.must(res.Errors[g.topic])
		eventually(t, "the new partition", func() bool {
			partitions, _ := g.operator.Partitions(t.Context(), g.topic)
			return len(partitions) > n
		})
		g.kcat(string(sinkRecords(n, n+1)[0].Value)+"\n", "-P", "-t", g.topic, "-p", fmt.Sprint(n))
		r.awaitComplete(n + 1)
	}
}

func TestProgressRecordsShareOnePartition(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{})
	g.topic = g.prefix + ".progress"
	g.create(4)
	records := sinkRecords(0, 20)
	for i := range records {
		records[i].Topic = sink.Progress
	}
	g.deliver(records)
	if got := strings.Join(g.kcat("", "-C", "-e", "-t", g.topic, "-f", "%p"), ""); got != strings.Repeat("0", 20) {
		t.Errorf("they are in the partitions %s", got)
	}
}

func (g *sinkRig) deleteTopic(topic string) {
	g.Helper()
	g.must(services.KafkaAdmin{g.broker.Addr}.DeleteTopic(g.Context(), topic))
	eventually(g, "deletion", func() bool { return !strings.Contains(strings.Join(g.kcat("", "-L"), ""), topic) })
}

func TestAReaderKnowsARecreatedTopic(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{Partitions: 2})
	live := g.watch(g.reader(sink.ReaderConfig{Follow: true, Heartbeats: true}))
	g.deliver(sinkRecords(0, 1000))
	live.awaitComplete(1000)
	saved := live.reader.Position()
	unfinished := g.reader(sink.ReaderConfig{})

	g.deleteTopic(g.topic)
	g.deliver(sinkRecords(1000, 6000))
	live.awaitComplete(6000)
	resumed := g.wantRead(g.reader(sink.ReaderConfig{Position: saved}), 1000, 6000, true)
	for _, problems := range [][]error{live.problems, resumed} {
		if len(problems) != 1 || !errors.Is(problems[0], sink.ErrGap) {
			t.Errorf("problems: %v", problems)
		}
	}
	if _, err := unfinished.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "deleted before it was read") {
		t.Errorf("a reader that was to stop at the old topic's end: %v", err)
	}

	progress := g.watchProgress()
	for n := 1; n <= 2; n++ {
		g.deliver([]sink.Record{{Topic: sink.Progress, Key: []byte("k"), Value: []byte("v")}})
		progress.awaitComplete(n)
		g.deleteTopic(g.prefix + ".progress")
	}
}

func TestSumsOutliveTheirTopic(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{})
	flags := []string{"--kafka", g.broker.Addr, "--topic-prefix", g.prefix, "--topic-partitions", "1", "--flush-interval", "100ms"}
	reducer := startServer(t, append(flags, "--role", "reducer")...)
	query := startServer(t, append(flags, "--role", "query")...)
	send := func(value int) {
		eventuallyOK(t, reducer, `{"id":%q,"counters":[{"name":"n","value":%d}]}`, rand.Text(), value)
	}
	wantSum := func(sum int) {
		eventually(t, fmt.Sprint("a sum of ", sum), func() bool {
			_, body := query.Get("/v1/sum?name=n")
			return strings.Contains(body, fmt.Sprintf(`"value":%d`, sum))
		})
	}
	send(1000)
	wantSum(1000)
	g.deleteTopic(g.topic)
	send(5000)
	wantSum(6000)

	query.Kill()
	g.deleteTopic(g.topic)
	send(20_000)
	g.awaitRecords(g.topic, 1)
	query.Restart()
	wantSum(26_000)
}

// awaitRecords waits until a topic of one partition exists and has so many records, or more.
func (g *sinkRig) awaitRecords(topic string, records int) {
	g.Helper()
	eventually(g, fmt.Sprint(records, " records in ", topic), func() bool {
		partitions, _ := services.KafkaAdmin{g.broker.Addr}.Partitions(g.Context(), topic)
		return len(partitions) > 0 && len(g.kcat("", "-C", "-e", "-t", topic, "-f", `%o\n`)) >= records
	})
}
