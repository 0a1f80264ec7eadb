package store

import (
	"os"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/internal/damage"
)

type metrics struct {
	events, skipped, expired, archived prometheus.Counter
	damage                             prometheus.Counter
	failures, refused                  *prometheus.CounterVec
	commitSeconds, askSeconds          prometheus.Histogram
	archiveTime                        prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer, dir string) *metrics {
	with := promauto.With(registerer)
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "hicam_store_" + name, Help: help}
	}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts(opts(name, help)))
	}
	counters := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vec := with.NewCounterVec(prometheus.CounterOpts(opts(name, help)), []string{label})
		for _, value := range values {
			vec.WithLabelValues(value)
		}
		return vec
	}
	seconds := func(name, help string) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: "hicam_store_" + name, Help: help, Buckets: prometheus.ExponentialBuckets(0.002, 3, 10)})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts(opts("file_bytes", "Size of the database and its log.")), func() float64 { return float64(fileBytes(dir)) })
	return &metrics{
		events:        counter("events_total", "Events stored."),
		skipped:       counter("skipped_events_total", "Events not stored, as their kind, name or window is impossible."),
		expired:       counter("expired_rows_total", "Rows deleted for being older than retention.days."),
		archived:      counter("archived_rows_total", "Rows written to the archive."),
		damage:        damage.NewCounter(registerer, "store"),
		failures:      counters("failures_total", "Failed steps, each of which is tried again.", "step", "commit", "archive", "rollup", "expire"),
		refused:       counters("refused_questions_total", "Questions refused.", "reason", "limit", "busy"),
		commitSeconds: seconds("commit_seconds", "Time that a commit took."),
		askSeconds:    seconds("question_seconds", "Time that a question took."),
		archiveTime:   with.NewGauge(prometheus.GaugeOpts(opts("archive_timestamp_seconds", "When the archive last had every row."))),
	}
}

func fileBytes(dir string) (n int64) {
	for _, name := range []string{fileName, walName} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			n += info.Size()
		}
	}
	return n
}
