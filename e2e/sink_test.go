package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/sink"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// sinkRig is a sink on topics of its own.
type sinkRig struct {
	testing.TB
	*sink.Kafka
	broker        *services.Service
	prefix, topic string
	admin         *kafka.Client
}

func newSinkRig(t testing.TB, cfg sink.KafkaConfig) *sinkRig {
	t.Helper()
	return newSinkRigOn(t, sharedKafka(t), cfg)
}

func newSinkRigOn(t testing.TB, broker *services.Service, cfg sink.KafkaConfig) *sinkRig {
	t.Helper()
	g := &sinkRig{TB: t, broker: broker, prefix: "sink-" + rand.Text()}
	g.topic = g.prefix + ".metrics"
	cfg.Brokers, cfg.TopicPrefix, cfg.Logger = []string{g.broker.Addr}, g.prefix, slog.New(slog.DiscardHandler)
	var err error
	g.Kafka, err = sink.NewKafka(cfg)
	g.must(err)
	transport := &kafka.Transport{MetadataTTL: time.Second}
	g.admin = &kafka.Client{Addr: kafka.TCP(g.broker.Addr), Transport: transport}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		g.must(g.Close())
	})
	return g
}

func (g *sinkRig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// sinkRecords returns the events from first up to, and without, end. Each has its number as its value.
func sinkRecords(first, end int) []sink.Record {
	var rs []sink.Record
	for n := first; n < end; n++ {
		rs = append(rs, sinkRecord(n, fmt.Sprintf("hdfs://nn1/warehouse/db_%d/table_%x/day=2026-12-25", n/4%17, n/4*2654435761%1000003)))
	}
	return rs
}

func sinkRecord(n int, path string) sink.Record {
	id := fmt.Sprint("k3x9q2mf7a4c-", n)
	return sink.Record{Topic: sink.Metrics, Key: []byte(id), Value: fmt.Appendf(nil,
		`{"v":1,"id":%q,"kind":"counter","name":"fs.bytes","window_start":1798192800000,"window_ms":60000,`+
			`"tags":{"app":"application_1735_%04d","engine":"spark","op":"read","path":%q,"user":"etl","zone":"dca1"},"value":%d}`, id, n/1000, path, n)}
}

func randomText(size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(rand.Text())
	}
	return b.String()
}

func (g *sinkRig) write(first, end int) {
	g.Helper()
	g.must(g.Write(g.Context(), sinkRecords(first, end)))
}

func (g *sinkRig) kcat(stdin string, args ...string) []string {
	g.Helper()
	ctx, cancel := context.WithTimeout(g.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "kcat", append([]string{"-b", g.broker.Addr, "-q"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		g.Fatalf("kcat %q: %v\n%s", args, err, &stderr)
	}
	return slices.Sorted(strings.Lines(string(out)))
}

// wantStored checks that kcat finds exactly these records, each once.
func (g *sinkRig) wantStored(topic string, rs []sink.Record) {
	g.Helper()
	var want []string
	for _, r := range rs {
		want = append(want, fmt.Sprintf("%s %s\n", r.Key, r.Value))
	}
	slices.Sort(want)
	if got := g.kcat("", "-C", "-e", "-X", "check.crcs=true", "-t", topic, "-f", `%k %s\n`); !slices.Equal(got, want) {
		g.Fatalf("%s holds %d records that are not the %d written", topic, len(got), len(want))
	}
}

func (g *sinkRig) create(partitions int, config ...kafka.ConfigEntry) {
	g.Helper()
	res, err := g.admin.CreateTopics(g.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{
		{Topic: g.topic, NumPartitions: partitions, ReplicationFactor: 1, ConfigEntries: config}}})
	g.must(err)
	g.must(res.Errors[g.topic])
}

func (g *sinkRig) reader(cfg sink.ReaderConfig) *sink.Reader {
	g.Helper()
	cfg.Brokers, cfg.TopicPrefix, cfg.Logger = []string{g.broker.Addr}, g.prefix, slog.New(slog.DiscardHandler)
	r, err := sink.OpenReader(g.Context(), cfg)
	g.must(err)
	g.Cleanup(func() { g.must(r.Close()) })
	return r
}

// wantRead checks that the events from first to end come next, each once, and if toEnd nothing more.
func (g *sinkRig) wantRead(r *sink.Reader, first, end int, toEnd bool) (problems []error) {
	g.Helper()
	ctx, cancel := context.WithTimeout(g.Context(), 90*time.Second)
	defer cancel()
	got := map[int]bool{}
	for toEnd || len(got) < end-first {
		b, err := r.Read(ctx)
		if err == io.EOF {
			break
		}
		g.must(err)
		for _, e := range b.Events {
			n := int(e.Value)
			if n < first || n >= end || got[n] || !bytes.Equal(e.JSON, sinkRecords(n, n+1)[0].Value) {
				g.Fatalf("did not expect %s", e.JSON)
			}
			got[n] = true
		}
		problems = append(problems, b.Problems...)
	}
	if len(got) != end-first {
		g.Fatalf("read %d events, want %d", len(got), end-first)
	}
	return problems
}

// wantNothing reads for a moment.
func (g *sinkRig) wantNothing(r *sink.Reader) {
	g.Helper()
	ctx, cancel := context.WithTimeout(g.Context(), 300*time.Millisecond)
	defer cancel()
	if b, err := r.Read(ctx); !errors.Is(err, context.DeadlineExceeded) {
		g.Fatalf("read %d events, %v, %v", len(b.Events), b.Problems, err)
	}
}

func TestSinkCreatesTopicsAndPartitionsAsJavaDoes(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{})
	rs := sinkRecords(0, 30_000)
	rs[0].Topic = sink.Sets
	rs[1] = sinkRecord(1, randomText(899<<10)) // the largest that a reducer writes
	g.must(g.Write(t.Context(), rs))
	g.wantStored(g.prefix+".sets", rs[:1])
	g.wantStored(g.topic, rs[1:])

	g.must(g.Prepare(t.Context()))
	var keys strings.Builder
	for _, r := range rs[1:] {
		fmt.Fprintf(&keys, "%s:x\n", r.Key)
	}
	g.kcat(keys.String(), "-P", "-K:", "-X", "partitioner=murmur2", "-t", g.prefix+".distinct")
	places := func(topic string) []string { return g.kcat("", "-C", "-e", "-t", topic, "-f", `%p %k\n`) }
	if ours := places(g.topic); !slices.Equal(ours, places(g.prefix+".distinct")) || ours[len(ours)-1][0] != '5' {
		t.Error("the records are not in the six partitions that librdkafka's Java-compatible partitioner chooses")
	}
}

func TestSinkRecordThatKafkaNeverTakes(t *testing.T) {
	var rejected []string
	refusal := errors.New("no room to set it aside")
	g := newSinkRig(t, sink.KafkaConfig{Rejected: func(r sink.Record, err error) error {
		if !errors.Is(err, kerr.MessageTooLarge) || !strings.Contains(err.Error(), string(r.Key)) {
			t.Errorf("rejected with %v", err)
		}
		rejected = append(rejected, string(r.Key))
		return refusal
	}})
	g.create(2, kafka.ConfigEntry{ConfigName: "max.message.bytes", ConfigValue: "8000"})
	good, big := sinkRecords(1, 3000), sinkRecord(0, randomText(20_000))
	rs := slices.Insert(slices.Clone(good), 5, big)
	for range 2 {
		if err := g.Write(t.Context(), rs); !errors.Is(err, refusal) {
			t.Fatalf("got %v", err)
		}
	}
	g.wantStored(g.topic, good)
	refusal = nil
	g.must(g.Write(t.Context(), append(rs, sinkRecords(3000, 3100)...)))
	g.wantStored(g.topic, sinkRecords(1, 3100)) // so no retry sent an acknowledged record
	if !slices.Equal(rejected, slices.Repeat([]string{string(big.Key)}, 3)) {
		t.Errorf("rejected %q", rejected)
	}
}

func TestSinkThatCannotCreateTopics(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{Replication: 3})
	g.create(1)
	eventually(t, "a write to the topic that exists", func() bool { return g.Write(t.Context(), sinkRecords(0, 10)) == nil })
	if err := g.Prepare(t.Context()); !errors.Is(err, kerr.InvalidReplicationFactor) || !strings.Contains(err.Error(), g.prefix+".sets does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestSinkWithoutTheRightToCreateOrReadTopics(t *testing.T) {
	broker, err := services.StartKafka(t.Context(), t.TempDir(),
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found=true")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Stop)
	made, missing := newSinkRigOn(t, broker, sink.KafkaConfig{}), newSinkRigOn(t, broker, sink.KafkaConfig{})
	made.must(made.Prepare(t.Context()))
	var acls []kafka.ACLEntry
	for resource, name := range map[kafka.ResourceType]string{kafka.ResourceTypeCluster: "kafka-cluster", kafka.ResourceTypeTopic: "*"} {
		allow := kafka.ACLEntry{ResourceType: resource, ResourceName: name, ResourcePatternType: kafka.PatternTypeLiteral,
			Principal: "User:*", Host: "*", Operation: kafka.ACLOperationTypeAll, PermissionType: kafka.ACLPermissionTypeAllow}
		deny := allow
		deny.Operation, deny.PermissionType = kafka.ACLOperationTypeCreate, kafka.ACLPermissionTypeDeny
		if resource == kafka.ResourceTypeTopic {
			unread := deny
			unread.Operation = kafka.ACLOperationTypeRead
			acls = append(acls, unread)
		}
		acls = append(acls, allow, deny)
	}
	res, err := made.admin.CreateACLs(t.Context(), &kafka.CreateACLsRequest{ACLs: acls})
	made.must(err)
	made.must(errors.Join(res.Errors...))
	eventually(t, "the broker to apply what it has stored", func() bool {
		probe := kafka.TopicConfig{Topic: "probe-" + rand.Text(), NumPartitions: 1, ReplicationFactor: 1}
		res, err := made.admin.CreateTopics(t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{probe}})
		return err == nil && errors.Is(res.Errors[probe.Topic], kafka.TopicAuthorizationFailed)
	})

	if err := missing.Prepare(t.Context()); !errors.Is(err, sink.ErrDenied) || !strings.Contains(err.Error(), missing.topic+" does not exist") {
		t.Errorf("got %v", err)
	}
	made.must(made.Prepare(t.Context()))
	made.write(0, 10)
	made.restart(sink.KafkaConfig{})
	made.write(0, 20) // it cannot see that Kafka has half of these
	if _, err := made.reader(sink.ReaderConfig{Follow: true}).Read(t.Context()); !errors.Is(err, sink.ErrDenied) {
		t.Errorf("reading gave %v", err)
	}
	allowReading := kafka.DeleteACLsFilter{ResourceTypeFilter: kafka.ResourceTypeTopic, ResourcePatternTypeFilter: kafka.PatternTypeAny,
		ResourceNameFilter: "*", PrincipalFilter: "User:*", HostFilter: "*", Operation: kafka.ACLOperationTypeRead, PermissionType: kafka.ACLPermissionTypeDeny}
	_, err = made.admin.DeleteACLs(t.Context(), &kafka.DeleteACLsRequest{Filters: []kafka.DeleteACLsFilter{allowReading}})
	made.must(err)
	eventually(t, "the right to read", func() bool {
		_, err := made.reader(sink.ReaderConfig{}).Read(t.Context())
		return err == nil
	})
	made.wantStored(made.topic, append(sinkRecords(0, 10), sinkRecords(0, 20)...))
}

func TestSinkAndReaderOutliveTheBroker(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{})
	r := g.reader(sink.ReaderConfig{Follow: true})
	g.wantNothing(r) // and no topic yet
	g.write(0, 1000)
	problems := g.wantRead(r, 0, 1000, false)

	g.broker.Stop()
	if err := g.Write(t.Context(), sinkRecords(1000, 2000)); err == nil {
		t.Error("a stopped broker took a write")
	}
	g.wantNothing(r)
	if _, err := sink.OpenReader(t.Context(), sink.ReaderConfig{Brokers: []string{g.broker.Addr}}); err == nil || !strings.Contains(err.Error(), g.broker.Addr) {
		t.Errorf("opening a reader: %v", err)
	}
	g.must(g.broker.Start(t.Context()))
	eventually(t, "a write", func() bool { return g.Write(t.Context(), sinkRecords(1000, 3000)) == nil })
	if problems = append(problems, g.wantRead(r, 1000, 3000, false)...); problems != nil {
		t.Error(problems)
	}
	g.wantStored(g.topic, sinkRecords(0, 3000))
}

func TestReaderDropsRepeatsAndResumes(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{})
	if _, err := sink.OpenReader(t.Context(), sink.ReaderConfig{Brokers: []string{g.broker.Addr}, TopicPrefix: g.prefix}); err == nil || !strings.Contains(err.Error(), g.topic) {
		t.Errorf("opening a reader of no topic: %v", err)
	}
	g.write(0, 60_000)
	g.write(50_000, 70_000)
	g.kcat("not an event\n", "-P", "-t", g.topic, "-p", "2")
	g.kcat(string(sinkRecords(70_000, 70_001)[0].Value)+"\n", "-P", "-t", g.topic, "-p", "2", "-z", "zstd")
	first := g.reader(sink.ReaderConfig{})
	late := g.reader(sink.ReaderConfig{Follow: true, FromEnd: true})
	g.write(70_001, 71_000)

	problems := g.wantRead(first, 0, 70_001, true)
	if len(problems) != 1 || !errors.Is(problems[0], sink.ErrBadRecord) || !strings.Contains(problems[0].Error(), "partition 2, offset") {
		t.Errorf("problems: %v", problems)
	}
	problems = g.wantRead(late, 70_001, 71_000, false)
	g.write(100, 200)
	resumed := g.reader(sink.ReaderConfig{Position: first.Position(), FromEnd: true})
	if problems = append(problems, g.wantRead(resumed, 70_001, 71_000, true)...); problems != nil {
		t.Error(problems)
	}
	if size := len(resumed.Position()); size > 500 {
		t.Errorf("the position takes %d bytes", size)
	}
}

func TestReaderSeesNewPartitions(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{Partitions: 1})
	g.write(0, 10)
	r := g.reader(sink.ReaderConfig{Follow: true, FromEnd: true})
	res, err := g.admin.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: g.topic, Count: 2}}})
	g.must(err)
	g.must(res.Errors[g.topic])
	eventually(t, "the new partition", func() bool {
		return strings.Contains(strings.Join(g.kcat("", "-L", "-t", g.topic), ""), "partition 1, leader 1")
	})
	g.kcat(string(sinkRecords(10, 11)[0].Value)+"\n", "-P", "-t", g.topic, "-p", "1")
	g.wantRead(r, 10, 11, false)
}

// expireBefore moves the start of partition 0, as retention would in some minutes.
func (g *sinkRig) expireBefore(offset int64) {
	g.Helper()
	req := kmsg.NewPtrDeleteRecordsRequest()
	req.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: g.topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
	_, err := req.RequestWith(g.Context(), services.KafkaAdmin{g.broker.Addr})
	g.must(err)
	eventually(g, "expiry", func() bool {
		return strings.Contains(g.kcat("", "-Q", "-t", g.topic+":0:-2")[0], fmt.Sprint("offset ", offset))
	})
}

func TestReaderReportsGaps(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{Partitions: 1})
	g.write(0, 100)
	r := g.reader(sink.ReaderConfig{})
	g.wantRead(r, 0, 100, true)
	g.write(100, 150)

	g.expireBefore(150)
	g.write(150, 200)
	if problems := g.wantRead(g.reader(sink.ReaderConfig{}), 150, 200, true); problems != nil {
		t.Errorf("a new reader has missed nothing, yet: %v", problems)
	}
	r = g.reader(sink.ReaderConfig{Position: r.Position()})
	if p := g.wantRead(r, 150, 200, true); len(p) != 1 || !errors.Is(p[0], sink.ErrGap) || !strings.Contains(p[0].Error(), "offsets 100 to 149") {
		t.Errorf("problems: %v", p)
	}

	g.deleteTopic(g.topic)
	g.write(190, 210)
	r = g.reader(sink.ReaderConfig{Position: r.Position()})
	if p := g.wantRead(r, 200, 210, true); len(p) != 1 || !errors.Is(p[0], sink.ErrGap) {
		t.Errorf("problems after the topic was made anew: %v", p)
	}
}

func TestReaderPassesTransactionMarkers(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{Partitions: 1})
	g.write(0, 10)
	g.kcat(string(sinkRecords(10, 11)[0].Value)+"\n", "-P", "-t", g.topic, "-X", "transactional.id="+g.prefix)
	eventually(t, "the marker", func() bool { return strings.Contains(g.kcat("", "-Q", "-t", g.topic+":0:-1")[0], "offset 12") })
	if problems := g.wantRead(g.reader(sink.ReaderConfig{}), 0, 11, true); problems != nil {
		t.Error(problems)
	}
}

func TestTail(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{Partitions: 1})
	g.write(0, 2000)
	g.write(1000, 3000)
	tail := func(stdin io.Reader, args ...string) string {
		cmd := exec.CommandContext(t.Context(), hicamBinary(t), append([]string{"tail"}, args...)...)
		cmd.Stdin = stdin
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("tail %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	var want strings.Builder
	for _, r := range sinkRecords(1000, 2000) {
		fmt.Fprintf(&want, "%s\n", r.Value)
	}
	dir := t.TempDir()
	g.must(os.WriteFile(filepath.Join(dir, "events.jsonl"), []byte(want.String()+want.String()), 0o600))
	for source, got := range map[string]string{
		"Kafka":          tail(nil, "--kafka", g.broker.Addr, "--topic-prefix", g.prefix, "--topic", "metrics", "--name", "fs.*", "--where", "app=application_1735_0001"),
		"data directory": tail(nil, "--data-dir", dir),
		"standard input": tail(strings.NewReader(want.String()+want.String()), "-"),
	} {
		if got != want.String() {
			t.Errorf("from the %s: %d bytes, want %d: %.300s", source, len(got), want.Len(), got)
		}
	}

	cmd := exec.CommandContext(t.Context(), hicamBinary(t), "tail", "-f", "--kafka", g.broker.Addr, "--topic-prefix", g.prefix, "--where", "app=application_1735_0009")
	stdout, err := cmd.StdoutPipe()
	g.must(err)
	g.must(cmd.Start())
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	g.write(9000, 9001)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	g.must(errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait()))
	if !strings.Contains(line, `"value":9000}`) {
		t.Errorf("following gave %q", line)
	}
}

// perCPU runs step, which handles so many events, and reports this process's CPU time for each.
func perCPU(b *testing.B, events int, step func()) {
	cpu := func() int64 {
		var u syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
			b.Fatal(err)
		}
		return u.Utime.Nano() + u.Stime.Nano()
	}
	step()
	b.ReportAllocs()
	start := cpu()
	for b.Loop() {
		step()
	}
	b.ReportMetric(float64(cpu()-start)/float64(b.N*events), "cpu-ns/event")
}

func BenchmarkKafkaWrite(b *testing.B) {
	rs := sinkRecords(0, 14_000) // about 4 MiB
	b.Run("sink", func(b *testing.B) {
		g := newSinkRig(b, sink.KafkaConfig{})
		perCPU(b, len(rs), func() { g.must(g.Write(b.Context(), rs)) })
	})
	for _, codec := range []kafka.Compression{0, kafka.Snappy, kafka.Lz4, kafka.Zstd} {
		b.Run("Writer/"+codec.String(), func(b *testing.B) {
			g := newSinkRig(b, sink.KafkaConfig{})
			g.write(0, 100)
			w := &kafka.Writer{Addr: g.admin.Addr, Transport: g.admin.Transport, Topic: g.topic, RequiredAcks: kafka.RequireAll,
				Balancer: kafka.Murmur2Balancer{}, BatchSize: len(rs), BatchTimeout: 10 * time.Millisecond, Compression: codec}
			messages := make([]kafka.Message, len(rs))
			for i, r := range rs {
				messages[i] = kafka.Message{Key: r.Key, Value: r.Value}
			}
			perCPU(b, len(rs), func() { g.must(w.WriteMessages(b.Context(), messages...)) })
			g.must(w.Close())
		})
		b.Run("Produce/"+codec.String(), func(b *testing.B) {
			g := newSinkRig(b, sink.KafkaConfig{})
			g.write(0, 100)
			perCPU(b, len(rs), func() {
				var lanes [6][]kafka.Record
				for _, r := range rs {
					p := kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: r.Key}, 0, 1, 2, 3, 4, 5)
					lanes[p] = append(lanes[p], kafka.Record{Key: kafka.NewBytes(r.Key), Value: kafka.NewBytes(r.Value)})
				}
				for p, lane := range lanes {
					res, err := g.admin.Produce(b.Context(), &kafka.ProduceRequest{Topic: g.topic, Partition: p,
						RequiredAcks: kafka.RequireAll, Compression: codec, Records: kafka.NewRecordReader(lane...)})
					g.must(err)
					g.must(res.Error)
				}
			})
		})
	}
}

func BenchmarkKafkaRead(b *testing.B) {
	const events = 280_000
	g := newSinkRig(b, sink.KafkaConfig{})
	g.write(0, events)
	perCPU(b, events, func() {
		r := g.reader(sink.ReaderConfig{})
		for _, err := r.Read(b.Context()); err != io.EOF; _, err = r.Read(b.Context()) {
			g.must(err)
		}
	})
}
