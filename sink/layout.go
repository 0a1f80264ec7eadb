package sink

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// slowBrokerWait is how long one broker may keep a question to all of them waiting.
const slowBrokerWait = 2 * time.Second

// layout is Kafka's metadata: which topics exist, and who leads their partitions.
type layout struct {
	clusterID  string
	brokers    []string
	controller string                 // the broker that takes requests to create topics
	topics     map[string]topicLayout // lacks those that do not exist
	// unsure is nil if every broker was heard. Otherwise there may be newer topics, partitions or leaders.
	unsure error
}

// topicID tells a topic from an earlier one of its name. It is zero before Kafka 2.8.
type topicID = [16]byte

type topicLayout struct {
	id      topicID
	leaders []leader // by partition
	err     error    // if set, the rest is empty
}

type leader struct {
	addr  string // empty if the partition has none
	epoch int32  // rises with each change of leader
}

func (l layout) leader(id partitionID) leader {
	leaders := l.topics[id.topic].leaders
	if int(id.index) >= len(leaders) {
		return leader{}
	}
	return leaders[id.index]
}

func (l layout) partitions() []partitionID {
	var ids []partitionID
	for _, name := range slices.Sorted(maps.Keys(l.topics)) {
		for index := range l.topics[name].leaders {
			ids = append(ids, partitionID{name, int32(index)})
		}
	}
	return ids
}

// topicError returns the error of the first topic that has one.
func (l layout) topicError() error {
	for _, name := range slices.Sorted(maps.Keys(l.topics)) {
		if err := l.topics[name].err; err != nil {
			return fmt.Errorf("topic %s: %w", name, err)
		}
	}
	return nil
}

// sameLeaders reports whether two layouts have the same topics and partitions, under the same leaders.
func (l layout) sameLeaders(other layout) bool {
	return l.clusterID == other.clusterID && maps.EqualFunc(l.topics, other.topics, func(a, b topicLayout) bool {
		return a.id == b.id && slices.Equal(a.leaders, b.leaders)
	})
}

// knownClusters has a knownCluster for each list of seeds. The process shares it, so that a sink
// which first writes while its seeds are down finds the brokers that a reader has seen.
var knownClusters sync.Map

// knownCluster is where some seeds have led.
type knownCluster struct {
	id      string
	brokers []string
}

// layout describes the topics. It never creates one.
//
// It asks every broker, since each answers from its own copy of the metadata, which can be stale.
// Whichever broker has taken a record knows of that record's topic, partition and leader, so the
// answers together miss nothing that was written before the call.
func (c *cluster) layout(ctx context.Context, topics []Topic) (layout, error) {
	remembered, _ := knownClusters.Load(c.String())
	known, _ := remembered.(knownCluster)
	answers, err := c.askMetadata(ctx, known.brokers, topics, slowBrokerWait)
	// An address may have passed to a broker of another cluster.
	maps.DeleteFunc(answers, func(_ string, res *kmsg.MetadataResponse) bool { return clusterID(res) != known.id })
	if len(answers) == 0 {
		answers, err = c.bootstrap(ctx, topics)
	}
	if len(answers) == 0 {
		return layout{}, fmt.Errorf("reach %s: %w", c, err)
	}
	l := mergeMetadata(answers, err)
	knownClusters.Store(c.String(), knownCluster{l.clusterID, l.brokers})
	c.disconnect(l.brokers...)
	return l, nil
}

// bootstrap asks the brokers that the quickest seed knows of.
func (c *cluster) bootstrap(ctx context.Context, topics []Topic) (map[string]*kmsg.MetadataResponse, error) {
	answers, err := c.askMetadata(ctx, c.seeds, topics, 0)
	for _, res := range answers {
		brokers := slices.Collect(maps.Values(brokerAddrs(res)))
		if len(brokers) == 0 {
			return nil, kerr.BrokerNotAvailable
		}
		return c.askMetadata(ctx, brokers, topics, slowBrokerWait)
	}
	return nil, err
}

// askMetadata returns the answers by address, and the first failure. After the first answer, it
// waits only so long for the rest.
func (c *cluster) askMetadata(ctx context.Context, addrs []string, topics []Topic, wait time.Duration) (map[string]*kmsg.MetadataResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var (
		mu      sync.Mutex
		answers = map[string]*kmsg.MetadataResponse{}
		failure error
		limit   *time.Timer
		wg      sync.WaitGroup
	)
	for _, addr := range addrs {
		req := kmsg.NewPtrMetadataRequest()
		req.AllowAutoTopicCreation = false
		for _, name := range c.names(topics) {
			req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
		wg.Go(func() {
			res, err := request[*kmsg.MetadataResponse](ctx, c, connection{addr, controlSlot}, req)
			if err == nil {
				err = kerr.ErrorForCode(res.ErrorCode)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failure = cmp.Or(failure, err)
				return
			}
			answers[addr] = res
			if limit == nil {
				limit = time.AfterFunc(wait, cancel)
			}
		})
	}
	wg.Wait()
	if limit != nil {
		limit.Stop()
	}
	return answers, failure
}

func clusterID(res *kmsg.MetadataResponse) string { return *cmp.Or(res.ClusterID, new("")) }

func brokerAddrs(res *kmsg.MetadataResponse) map[int32]string {
	addrs := map[int32]string{}
	for _, b := range res.Brokers {
		addrs[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	return addrs
}

// mergeMetadata makes one layout of the brokers' answers. failure is why some gave none.
func mergeMetadata(answers map[string]*kmsg.MetadataResponse, failure error) layout {
	peers := map[string]map[string]bool{}
	for addr, res := range answers {
		peers[addr] = map[string]bool{}
		for _, peer := range brokerAddrs(res) {
			peers[addr][peer] = true
		}
	}
	l := layout{topics: map[string]topicLayout{}}
	brokers := map[string]bool{}
	for addr, res := range answers {
		if fenced(addr, peers) {
			continue
		}
		maps.Copy(brokers, peers[addr])
		addrs := brokerAddrs(res)
		l.clusterID = clusterID(res)
		if controller := addrs[res.ControllerID]; answers[controller] != nil {
			l.controller = controller
		}
		l.controller = cmp.Or(l.controller, addr)
		for _, t := range res.Topics {
			if t.Topic != nil && t.ErrorCode != kerr.UnknownTopicOrPartition.Code {
				l.topics[*t.Topic] = l.topics[*t.Topic].merge(t, addrs)
			}
		}
	}
	l.brokers = slices.Sorted(maps.Keys(brokers))
	for _, addr := range l.brokers {
		if answers[addr] == nil {
			l.unsure = cmp.Or(failure, fmt.Errorf("broker %s has not answered: %w", addr, errRequestFailed))
		}
	}
	return l
}

// fenced reports whether a broker takes itself for a peer of others that no longer list it. It has
// then lost its controller, and its metadata has stood still.
func fenced(addr string, peers map[string]map[string]bool) bool {
	listsOthers := false
	for other := range peers {
		if other == addr {
			continue
		}
		if peers[other][addr] {
			return false
		}
		listsOthers = listsOthers || peers[addr][other]
	}
	return listsOthers
}

// merge adds one broker's description of the topic. For each partition, the latest leader wins.
func (t topicLayout) merge(described kmsg.MetadataResponseTopic, addrs map[int32]string) topicLayout {
	if err := cmp.Or(t.err, kerr.ErrorForCode(described.ErrorCode)); err != nil {
		return topicLayout{err: err}
	}
	if t.leaders != nil && t.id != described.TopicID { // it is being created anew, and ids have no order
		return topicLayout{err: kerr.InconsistentTopicID}
	}
	t.id = described.TopicID
	for _, p := range described.Partitions {
		for len(t.leaders) <= int(p.Partition) {
			t.leaders = append(t.leaders, leader{epoch: -1})
		}
		known := t.leaders[p.Partition]
		if p.LeaderEpoch > known.epoch || p.LeaderEpoch == known.epoch && known.addr == "" {
			t.leaders[p.Partition] = leader{addrs[p.Leader], p.LeaderEpoch}
		}
	}
	return t
}
