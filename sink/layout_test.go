package sink

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// brokerView is what one broker believes of the topic "t". An id of 0 means that there is none.
type brokerView struct {
	brokers []int32
	id      byte
	leaders [][2]int32 // each partition's leader and its epoch
}

func mergeViews(views map[int32]brokerView) layout {
	answers := map[string]*kmsg.MetadataResponse{}
	for node, view := range views {
		topic := kmsg.MetadataResponseTopic{Topic: new("t"), TopicID: topicID{view.id}}
		if view.id == 0 {
			topic.ErrorCode = kerr.UnknownTopicOrPartition.Code
		}
		for index, l := range view.leaders {
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: int32(index), Leader: l[0], LeaderEpoch: l[1]})
		}
		res := &kmsg.MetadataResponse{Topics: []kmsg.MetadataResponseTopic{topic}}
		for _, id := range view.brokers {
			res.Brokers = append(res.Brokers, kmsg.MetadataResponseBroker{NodeID: id, Host: "b", Port: id})
		}
		answers[fmt.Sprint("b:", node)] = res
	}
	return mergeMetadata(answers, nil)
}

func TestAStaleBrokerHidesNothing(t *testing.T) {
	all := []int32{1, 2, 3}
	fresh := brokerView{all, 7, [][2]int32{{2, 5}, {3, 0}}}
	survivor := brokerView{[]int32{2, 3}, fresh.id, fresh.leaders}
	for name, views := range map[string]map[int32]brokerView{
		"an old leader":                {1: {all, 7, [][2]int32{{1, 4}, {3, 0}}}, 2: fresh, 3: fresh},
		"fewer partitions":             {1: {all, 7, [][2]int32{{2, 5}}}, 2: {all, 7, [][2]int32{{2, 5}}}, 3: fresh},
		"no topic yet":                 {1: {brokers: all}, 2: {brokers: all}, 3: fresh},
		"fenced, with a deleted topic": {1: {all, 6, [][2]int32{{1, 9}}}, 2: survivor, 3: survivor},
	} {
		for range 20 { // the answers have no order
			l := mergeViews(views)
			if got := l.topics["t"]; l.unsure != nil || got.id != (topicID{7}) || !slices.Equal(got.leaders, []leader{{"b:2", 5}, {"b:3", 0}}) {
				t.Fatalf("%s: got %+v", name, l)
			}
		}
	}

	silent := mergeViews(map[int32]brokerView{1: {brokers: all}, 2: {brokers: all}})
	if silent.unsure == nil || replaced("t", topicID{7}, silent) {
		t.Errorf("a silent broker may have the topic, yet: %+v", silent)
	}
	split := mergeViews(map[int32]brokerView{1: {all, 6, fresh.leaders}, 2: fresh, 3: fresh})
	if !errors.Is(split.topicError(), kerr.InconsistentTopicID) || replaced("t", topicID{7}, split) {
		t.Errorf("either topic may be the newer, yet: %+v", split)
	}
}
