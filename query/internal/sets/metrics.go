package sets

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/internal/damage"
)

// The reasons for which an event is not stored.
const (
	dropInvalid   = "invalid"
	dropRetention = "retention"
	dropReplaced  = "replaced"
)

type metrics struct {
	events, upkeepFailures, abandoned prometheus.Counter
	published, publishFailures        prometheus.Counter
	damage                            prometheus.Counter
	dropped                           *prometheus.CounterVec
	fileBytes                         prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) metrics {
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := metrics{
		events:          counter("hicam_sets_events_total", "Set events committed."),
		upkeepFailures:  counter("hicam_sets_upkeep_failures_total", "Merges and saves of the set store that failed, and are tried again."),
		abandoned:       counter("hicam_sets_imports_abandoned_total", "Imports that have lacked parts for a week."),
		published:       counter("hicam_sets_published_total", "Distinct events written."),
		publishFailures: counter("hicam_sets_publish_failures_total", "Rounds of distinct events that failed, and are tried again."),
		damage:          damage.NewCounter(registry, "sets"),
		dropped:         with.NewCounterVec(prometheus.CounterOpts{Name: "hicam_sets_events_dropped_total", Help: "Set events passed over."}, []string{"reason"}),
		fileBytes:       with.NewGauge(prometheus.GaugeOpts{Name: "hicam_sets_file_bytes", Help: "Size of the set store's files of members."}),
	}
	for _, reason := range []string{dropInvalid, dropRetention, dropReplaced} {
		m.dropped.WithLabelValues(reason)
	}
	return m
}

// exposeState registers the metrics that are read off the state.
func (s *Store) exposeState() {
	shelves := func(name, help string, counts func(shelfID, *shelf) bool) {
		promauto.With(s.opts.Metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() (n float64) {
			st, _ := s.current()
			for _, t := range st.Sets {
				for id, sh := range t.Shelves {
					if counts(id, sh) {
						n++
					}
				}
			}
			return n
		})
	}
	shelves("hicam_sets_periods_recounting", "Periods whose counts are not ready, after an import or an expiry.",
		func(_ shelfID, sh *shelf) bool { return sh.Loose })
	shelves("hicam_sets_imports_incomplete", "Imports that lack parts, and so do not count, until they are abandoned.", awaitsParts)
}
