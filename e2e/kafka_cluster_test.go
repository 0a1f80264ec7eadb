package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/sink"
)

// clusterRig is a sinkRig on three brokers. Its sink and readers are told only of the third.
type clusterRig struct {
	*sinkRig
	cluster *services.KafkaCluster
	// operator talks to the third broker too.
	operator services.KafkaAdmin
}

func newClusterRig(t *testing.T, cfg sink.KafkaConfig) *clusterRig {
	t.Helper()
	cluster := sharedKafkaCluster(t)
	g := &clusterRig{newSinkRigOn(t, cluster.Brokers[2], cfg), cluster, services.KafkaAdmin{cluster.Brokers[2].Addr}}
	eventually(t, "three live brokers", func() bool {
		res, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), g.operator)
		return err == nil && len(res.Brokers) == 3
	})
	return g
}

// place creates the metrics topic with each partition on the given brokers, the first as its leader.
func (g *clusterRig) place(config map[string]string, replicas ...[]int32) {
	g.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: g.topic, NumPartitions: -1, ReplicationFactor: -1}
	for partition, brokers := range replicas {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: brokers})
	}
	for name, value := range config {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = []kmsg.CreateTopicsRequestTopic{topic}
	res, err := req.RequestWith(g.Context(), g.operator)
	g.must(err)
	g.must(kerr.ErrorForCode(res.Topics[0].ErrorCode))
	g.awaitFirstPartition("its replicas", func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) == len(replicas[0]) })
}

func (g *clusterRig) awaitFirstPartition(what string, cond func(kmsg.MetadataResponseTopicPartition) bool) {
	g.Helper()
	eventually(g, what, func() bool {
		partitions, err := g.operator.Partitions(g.Context(), g.topic)
		return err == nil && cond(partitions[0])
	})
}

// deliver writes as a reducer does, until it works.
func (g *sinkRig) deliver(records []sink.Record) {
	g.Helper()
	eventually(g, "a write", func() bool { return g.Write(g.Context(), records) == nil })
}

func (g *sinkRig) wantReplicas(topic string, replicas int, minInSync string) {
	g.Helper()
	admin := services.KafkaAdmin{g.broker.Addr}
	var partitions []kmsg.MetadataResponseTopicPartition
	eventually(g, "the topic", func() bool {
		partitions, _ = admin.Partitions(g.Context(), topic)
		return len(partitions) > 0
	})
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"min.insync.replicas", "message.timestamp.type"},
	}}
	res, err := req.RequestWith(g.Context(), admin)
	g.must(err)
	g.must(kerr.ErrorForCode(res.Resources[0].ErrorCode))
	config := map[string]string{}
	for _, c := range res.Resources[0].Configs {
		config[c.Name] = *c.Value
	}
	if len(partitions[0].Replicas) != replicas || config["min.insync.replicas"] != minInSync || config["message.timestamp.type"] != "LogAppendTime" {
		g.Errorf("%s has the replicas %v, and %v", topic, partitions[0].Replicas, config)
	}
}

func TestTopicsGetAsManyAsThreeReplicas(t *testing.T) {
	three := newClusterRig(t, sink.KafkaConfig{Partitions: 1})
	for _, topic := range []sink.Topic{sink.Metrics, sink.Sets, sink.Distinct, sink.Progress} {
		three.deliver([]sink.Record{{Topic: topic, Key: []byte("k"), Value: []byte("v")}})
		three.wantReplicas(three.prefix+"."+string(topic), 3, "2")
	}
	two := newClusterRig(t, sink.KafkaConfig{Partitions: 1, Replication: 2})
	two.deliver(sinkRecords(0, 1))
	two.wantReplicas(two.topic, 2, "1")
	one := newSinkRig(t, sink.KafkaConfig{Partitions: 1})
	one.deliver(sinkRecords(0, 1))
	one.wantReplicas(one.topic, 1, "1")
}

func TestDeliveryAndReadingOutliveTheOnlyBrokerNamed(t *testing.T) {
	g := newClusterRig(t, sink.KafkaConfig{Partitions: 3})
	r := g.watch(g.reader(sink.ReaderConfig{Follow: true, Heartbeats: true}))
	g.deliver(sinkRecords(0, 1000))
	r.awaitComplete(1000)

	g.broker.Kill()
	g.deliver(sinkRecords(1000, 2000))
	r.awaitComplete(2000)
	if r.problems != nil {
		t.Errorf("a failover loses nothing, yet: %v", r.problems)
	}

	// Another sink of the process makes its first write only now. Its topic is not left with two
	// replicas for good because a broker was down at its creation.
	g.restart(sink.KafkaConfig{})
	g.deliver([]sink.Record{{Topic: sink.Sets, Key: []byte("k"), Value: []byte("v")}})
	g.broker = g.cluster.Brokers[0]
	g.wantReplicas(g.prefix+".sets", 3, "2")
}

func TestAFrozenBrokerHoldsUpOnlyItsOwnPartitions(t *testing.T) {
	g := newClusterRig(t, sink.KafkaConfig{})
	g.place(nil, []int32{1, 3}, []int32{2, 3})
	var byPartition [2][]sink.Record
	murmur2 := kgo.StickyKeyPartitioner(nil).ForTopic(g.topic)
	for _, record := range sinkRecords(100, 200) {
		p := murmur2.Partition(&kgo.Record{Key: record.Key}, 2)
		byPartition[p] = append(byPartition[p], record)
	}
	r := g.watch(g.reader(sink.ReaderConfig{Follow: true, Heartbeats: true}))
	g.deliver(sinkRecords(0, 100))
	r.awaitComplete(100)

	// With the controller frozen too, the broker stays a leader for as long as the test likes.
	g.cluster.Controller.Freeze()
	g.cluster.Brokers[0].Freeze()
	frozen := time.Now()
	// Were each event to wait for the frozen broker's timeout, they would take many minutes.
	sent := 0
	eventually(t, "the events of the other broker, one by one", func() bool {
		if r.read(); r.events == 100+sent && sent < len(byPartition[1]) {
			g.deliver(byPartition[1][sent : sent+1])
			sent++
		}
		return r.events == 100+len(byPartition[1])
	})
	if r.completeAt.After(frozen) {
		t.Errorf("complete at %v, though a leader has been silent since %v", r.completeAt, frozen)
	}

	g.cluster.Controller.Thaw()
	g.deliver(byPartition[0])
	r.awaitComplete(200)
	if r.problems != nil {
		t.Errorf("a failover loses nothing, yet: %v", r.problems)
	}
}

func TestAReaderGoesBackInATruncatedLog(t *testing.T) {
	g := newClusterRig(t, sink.KafkaConfig{})
	g.place(map[string]string{"unclean.leader.election.enable": "true"}, []int32{1, 2})
	live := g.watch(g.reader(sink.ReaderConfig{Follow: true, Heartbeats: true}))
	g.deliver(sinkRecords(0, 100))

	g.cluster.Brokers[1].Stop()
	g.deliver(sinkRecords(100, 200)) // on the first broker alone
	live.awaitComplete(200)
	saved := live.reader.Position()

	g.cluster.Brokers[0].Stop()
	g.must(g.cluster.Brokers[1].Start(t.Context()))
	g.deliver(sinkRecords(200, 500)) // at offsets 100 to 399, so the readers' offset exists again

	live.awaitComplete(500)
	resumed := g.wantRead(g.reader(sink.ReaderConfig{Position: saved}), 200, 500, true)
	for _, problems := range [][]error{live.problems, resumed} {
		if len(problems) != 1 || !errors.Is(problems[0], sink.ErrGap) || !strings.Contains(problems[0].Error(), "from offset 100") {
			t.Errorf("problems: %v", problems)
		}
	}
}

// A leader that returns from a crash without enough followers has the records, but its high
// watermark is below them. It answers a fetch as if the partition were empty.
func TestALeadersLaggingHighWatermarkIsNotTheEnd(t *testing.T) {
	g := newClusterRig(t, sink.KafkaConfig{})
	g.place(map[string]string{"min.insync.replicas": "2", "unclean.leader.election.enable": "true"}, []int32{1, 2})
	g.deliver(sinkRecords(0, 100))
	g.cluster.Brokers[0].Kill()
	g.cluster.Brokers[1].Kill()
	g.awaitFirstPartition("no leader", func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader == -1 })
	g.must(g.cluster.Brokers[0].Start(t.Context()))
	g.awaitFirstPartition("one replica", func(p kmsg.MetadataResponseTopicPartition) bool {
		return p.Leader == 1 && slices.Equal(p.ISR, []int32{1})
	})

	r := g.watch(g.reader(sink.ReaderConfig{Follow: true, Heartbeats: true}))
	for range 3 {
		r.read()
	}
	if r.events != 0 || !r.completeAt.IsZero() {
		t.Fatalf("read %d of 100 events, and is complete at %v", r.events, r.completeAt)
	}
	g.must(g.cluster.Brokers[1].Start(t.Context()))
	r.awaitComplete(100)
}
