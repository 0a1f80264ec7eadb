package server

import (
	"net/http"
	"runtime/debug"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/query"
)

// Version returns that of the module that this binary was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}

type status struct {
	Role            string              `json:"role"`
	Version         string              `json:"version"`
	Now             time.Time           `json:"now"`
	WindowMS        int64               `json:"window_ms"`
	FlushIntervalMS int64               `json:"flush_interval_ms"`
	TimeZone        string              `json:"time_zone"`
	Simulated       bool                `json:"simulated"`
	Source          string              `json:"source,omitempty"`
	Feeds           []query.FeedStatus  `json:"feeds,omitempty"`
	Publisher       string              `json:"publisher,omitempty"`
	Reducers        []discovery.Reducer `json:"reducers"`
	Reducer         *reducerStatus      `json:"reducer"`
}

type reducerStatus struct {
	ID          string `json:"id"`
	Ready       bool   `json:"ready"`
	Problem     string `json:"problem,omitempty"`
	Batches     int64  `json:"batches"`
	Points      int64  `json:"points"`
	Duplicates  int64  `json:"duplicates"`
	Refused     int64  `json:"refused"`
	Events      int64  `json:"events"`
	OutboxBytes int64  `json:"outbox_bytes"`
	HeldBytes   int64  `json:"held_bytes"`
	InDoubt     int64  `json:"in_doubt"`
}

func (s *server) status(w http.ResponseWriter, _ *http.Request) {
	zone := s.config.Load().Location()
	reply := status{
		Role: s.opts.Role, Version: Version(), Now: time.Now().In(zone), TimeZone: zone.String(), Simulated: s.opts.Simulated,
		WindowMS: s.opts.Window.Milliseconds(), FlushIntervalMS: s.opts.FlushInterval.Milliseconds(), Reducers: s.cluster.reducers(),
	}
	if s.query != nil {
		if reply.Source, reply.Feeds = "kafka", s.query.Feeds(); s.embedded() {
			reply.Source = "embedded"
		}
		reply.Publisher = s.query.Publisher()
	}
	if s.reducer != nil {
		reply.Reducer = s.reducerStatus()
	}
	respond.JSON(w, http.StatusOK, reply)
}

// reducerStatus reads the figures that /metrics shows, so that the two agree.
func (s *server) reducerStatus() *reducerStatus {
	families, _ := s.registry.Gather() // gives all that it could
	totals := map[string]int64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name, value := family.GetName(), int64(m.GetCounter().GetValue()+m.GetGauge().GetValue())
			if name == "hicam_outbox_bytes" { // the sinks wait for the same bytes
				totals[name] = max(totals[name], value)
			} else {
				totals[name] += value
			}
		}
	}
	r := &reducerStatus{
		ID: s.reducer.ID(), Ready: true,
		Batches: totals["hicam_batches_total"], Points: totals["hicam_points_total"], Duplicates: totals["hicam_batches_duplicate_total"],
		Refused: totals["hicam_batches_refused_total"], Events: totals["hicam_events_total"], OutboxBytes: totals["hicam_outbox_bytes"],
		HeldBytes: totals["hicam_held_bytes"], InDoubt: totals["hicam_batches_in_doubt_total"],
	}
	if err := s.reducer.Ready(); err != nil {
		r.Ready, r.Problem = false, err.Error()
	}
	return r
}
