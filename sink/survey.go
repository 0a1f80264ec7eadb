package sink

import (
	"cmp"
	"context"
	"time"
)

// survey is where every partition ended at one moment. A reader that has reached those ends has
// all that Kafka had then.
//
// The answer to a fetch could not say so. A throttled one has no partitions; none has those that
// the reader has not heard of; and a new leader's high watermark may be below records that the old
// leader acknowledged. Asked for its latest offset, that leader refuses until it has caught up.
type survey struct {
	at     time.Time
	layout layout                // empty if no broker answered
	ends   map[partitionID]int64 // nil if err is set, or the layout has just changed
	err    error
}

func (s survey) answered() bool { return s.layout.topics != nil }

// survey asks the leaders in an earlier layout for their ends, and then gets the layout again. The
// ends count only if it is the same, which shows that they are from the true leaders, of all the
// partitions, of the same topics.
func (c *cluster) survey(ctx context.Context, topics []Topic, earlier layout) survey {
	s := survey{at: time.Now()}
	limited, cancel := context.WithTimeout(ctx, slowBrokerWait)
	defer cancel()
	latest, latestErr := c.listOffsets(limited, earlier, earlier.partitions(), latestOffset)

	s.layout, s.err = c.layout(ctx, topics)
	s.err = cmp.Or(s.err, s.layout.topicError(), s.layout.unsure)
	if s.err != nil || !s.layout.sameLeaders(earlier) {
		return s
	}
	s.err = latestErr
	if s.err == nil {
		s.ends = map[partitionID]int64{}
		for id, p := range latest {
			s.ends[id] = p.Offset
		}
	}
	return s
}

// awaitEnds surveys until it has the ends. It waits for a failover, but not for Kafka as a whole.
func (c *cluster) awaitEnds(ctx context.Context, topics []Topic) (survey, error) {
	const failoverLimit = 30 * time.Second
	var s survey
	for start := time.Now(); ; {
		s = c.survey(ctx, topics, s.layout)
		if s.ends != nil {
			return s, nil
		}
		if s.err == nil {
			continue
		}
		if !s.answered() || !passing(s.err) || time.Since(start) > failoverLimit {
			return s, markDenied(s.err)
		}
		if err := sleep(ctx, surveyInterval); err != nil {
			return s, err
		}
	}
}
