package query

import (
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/feed"
	"github.com/hicam/hicam/sink"
)

// FeedStatus says how far one store has followed its events, as /v1/status does.
type FeedStatus struct {
	Name sink.Topic `json:"name"`
	// AsOf is a time before which the store has every acknowledged batch; nil until there is one.
	AsOf *time.Time `json:"as_of"`
	// CatchingUp says that the store has not yet read all that there was, since Open.
	CatchingUp bool `json:"catching_up"`
	// Stalled says that AsOf is kept back by more than ordinary delay.
	Stalled bool `json:"stalled"`
	// Awaited has a phrase for each reducer that keeps it back.
	Awaited []string `json:"awaited"`
	// LastEvent and Events are since Open.
	LastEvent *time.Time `json:"last_event"`
	Events    int64      `json:"events"`
	// Gaps are the windows that lack data, and Unknown those of which that cannot be told.
	Gaps    []Gap `json:"gaps"`
	Unknown []Gap `json:"unknown"`
}

// Gap is a stretch of windows, with what happened to them. A zero From is open.
type Gap struct {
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
	convert := func(gaps []ask.Gap) []Gap {
		converted := make([]Gap, len(gaps))
		for i, gap := range gaps {
			converted[i] = Gap(gap)
		}
		return converted
	}
	status := func(name sink.Topic, f *feed.Feed) FeedStatus {
		state := f.State()
		return FeedStatus{
			Name: name, AsOf: orNull(state.AsOf), CatchingUp: state.CatchingUp, Stalled: state.Stalled, Awaited: append([]string{}, state.Awaited...),
			LastEvent: orNull(state.LastEvent), Events: f.Events(), Gaps: convert(state.Gaps), Unknown: convert(state.Unknown),
		}
	}
	return []FeedStatus{status(sink.Metrics, s.metricsFeed), status(sink.Sets, s.setsFeed)}
}
