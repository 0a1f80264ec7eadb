package feed

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/sink"
)

type metrics struct{ events, repeats, skipped, gaps, failures prometheus.Counter }

func newMetrics(registry prometheus.Registerer, topic sink.Topic, age func() time.Duration) metrics {
	with, labels := promauto.With(registry), prometheus.Labels{"store": string(topic)}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hicam_feed_age_seconds", Help: "Age of the time before which the store has every acknowledged batch.", ConstLabels: labels,
	}, func() float64 { return age().Seconds() })
	return metrics{
		events:   counter("hicam_feed_events_total", "Events committed to the store."),
		repeats:  counter("hicam_feed_repeats_total", "Events dropped because the store had their id."),
		skipped:  counter("hicam_feed_skipped_total", "Records that are no event that this release reads."),
		gaps:     counter("hicam_feed_gaps_total", "Times that the store was found to lack acknowledged data."),
		failures: counter("hicam_feed_failures_total", "Reads and commits that failed, and are tried again."),
	}
}
