package query

import (
	"time"

	"github.com/hicam/hicam/query/internal/feed"
	"github.com/hicam/hicam/sink"
)

// FeedStatus says how far one store has followed its events, as /v1/status does.
type FeedStatus struct {
	Name sink.Topic `json:"name"`
	// AsOf is when the store last had every event; nil until it has had them once.
	AsOf *time.Time `json:"as_of"`
	// Stalled says that AsOf is too old to be explained by ordinary delay.
	Stalled bool `json:"stalled"`
	// LastEvent and Events are since Open.
	LastEvent *time.Time `json:"last_event"`
	Events    int64      `json:"events"`
	Gaps      []Gap      `json:"gaps"`
}

// Gap is a run of events that were gone before they were read.
type Gap struct {
	// The events were flushed between these times, as far as can be told.
	From   time.Time `json:"from,omitzero"`
	To     time.Time `json:"to"`
	Detail string    `json:"detail"`
}

// Feeds returns the status of each store.
func (s *Service) Feeds() []FeedStatus {
	orNull := func(t time.Time) *time.Time {
		if t.IsZero() {
			return nil
		}
		return new(t.In(s.settings().Location()))
	}
	status := func(name sink.Topic, f *feed.Feed) FeedStatus {
		state := f.State()
		gaps := make([]Gap, len(state.Gaps))
		for i, gap := range state.Gaps {
			gaps[i] = Gap(gap)
		}
		return FeedStatus{name, orNull(state.AsOf), state.Stalled, orNull(state.LastEvent), f.Events(), gaps}
	}
	return []FeedStatus{status(sink.Metrics, s.metricsFeed), status(sink.Sets, s.setsFeed)}
}
