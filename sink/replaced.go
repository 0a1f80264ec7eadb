package sink

import (
	"errors"
	"fmt"
	"maps"
	"time"
)

var errTopicGone = errors.New("it was deleted before it was read to its end")

// adopt makes a layout the one that the source reads by. Offsets hold only for the topic that they
// came from, so those of a cluster or topic that was replaced are dropped, and that is a gap.
func (s *kafkaSource) adopt(l layout, out *collector) error {
	opening := s.layout.topics == nil
	for id := range s.remaining {
		if !opening && replaced(id.topic, s.pos.topicIDs[id.topic], l) {
			return fmt.Errorf("%s: %w", id, errTopicGone)
		}
	}
	if s.pos.kafkaBegun && s.pos.clusterID != l.clusterID {
		out.gap(s.cluster.String(), time.Now(), fmt.Sprintf(
			"the position is from cluster %q and this is %q; reading it from the beginning", s.pos.clusterID, l.clusterID))
		s.pos.kafkaBegun = false
		clear(s.pos.topicIDs)
		clear(s.pos.cursors)
		clear(s.checked)
	}
	if !s.pos.kafkaBegun {
		s.begin(l)
	}
	for _, name := range s.cluster.names(s.topics) {
		if id, known := s.pos.topicIDs[name]; known && replaced(name, id, l) {
			out.gap("topic "+name, time.Now(), "it was deleted, with any records that were unread; a new topic of that name is read from its beginning")
			delete(s.pos.topicIDs, name)
			maps.DeleteFunc(s.pos.cursors, func(p partitionID, _ cursor) bool { return p.topic == name })
			maps.DeleteFunc(s.checked, func(p partitionID, _ leader) bool { return p.topic == name })
		}
	}
	s.noteTopicIDs(l)
	s.layout = l
	return nil
}

// replaced reports whether the topic that had this name and id is gone. A zero id matches any.
func replaced(name string, id topicID, l layout) bool {
	now, exists := l.topics[name]
	if !exists {
		return l.unsure == nil
	}
	return id != topicID{} && now.id != topicID{} && now.id != id
}

// begin starts a position at the beginning of a cluster.
func (s *kafkaSource) begin(l layout) {
	s.pos.kafkaBegun, s.pos.clusterID = true, l.clusterID
	s.noteTopicIDs(l)
	for _, id := range l.partitions() {
		s.pos.cursors[id] = cursor{fromOldest: !s.reportExpired}
	}
}

func (s *kafkaSource) noteTopicIDs(l layout) {
	for name, t := range l.topics {
		if t.err == nil && s.pos.topicIDs[name] == (topicID{}) {
			s.pos.topicIDs[name] = t.id
		}
	}
}
