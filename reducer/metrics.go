package reducer

import (
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/internal/damage"
)

type metrics struct {
	batches, points, duplicates, future, overflowed prometheus.Counter
	upperUUIDs                                      prometheus.Counter
	events, cutFailures, progressFailures           prometheus.Counter
	forwarded, held, handedOver, handoffFailures    prometheus.Counter
	rehomed, inDoubt, heldConflicts                 prometheus.Counter
	damage, pastRetention                           prometheus.Counter
	refused, delivered, deliveryFailures            *prometheus.CounterVec
	ackSeconds, cutSeconds                          prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) metrics {
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, label, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	seconds := func(name, help string) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.0005, 2, 16)})
	}
	m := metrics{
		batches:          counter("hicam_batches_total", "Batches made durable and counted."),
		points:           counter("hicam_points_total", "Points in those batches."),
		duplicates:       counter("hicam_batches_duplicate_total", "Batches whose id had been counted before."),
		future:           counter("hicam_batches_future_total", "Batches whose time was more than an hour ahead, and was replaced by the arrival time."),
		pastRetention:    counter("hicam_batches_past_retention_total", "Batches dated past retention, whether refused or taken with a warning."),
		overflowed:       counter("hicam_points_overflowed_total", "Points added to an overflow row, their app being past its cap on series."),
		upperUUIDs:       counter("hicam_batches_upper_case_uuids_total", "Batches that added a UUID in upper case to a hash64 set, where its lower case is another member."),
		events:           counter("hicam_events_total", "Events committed to the outbox."),
		cutFailures:      counter("hicam_cut_failures_total", "Flushes that could not be stored, and are tried again."),
		progressFailures: counter("hicam_progress_failures_total", "Progress records that could not be written."),
		forwarded:        counter("hicam_batches_forwarded_total", "Batches that their home took while the sender waited here."),
		held:             counter("hicam_batches_held_total", "Batches made durable here for another home."),
		handedOver:       counter("hicam_batches_handed_over_total", "Held batches that their home has taken, or had before."),
		handoffFailures:  counter("hicam_handoff_failures_total", "Attempts to hand over held batches that failed, and are made again."),
		rehomed:          counter("hicam_batches_rehomed_total", "Held batches given a new home, theirs being away past the hold limit."),
		inDoubt:          counter("hicam_batches_in_doubt_total", "Batches counted here that may have been counted before."),
		heldConflicts:    counter("hicam_held_conflicts_total", "Held batches whose id their home had counted with another body, kept in conflicts/."),
		damage:           damage.NewCounter(registry, "reducer"),
		refused:          counters("hicam_batches_refused_total", "reason", "Batches answered with an error."),
		delivered:        counters("hicam_events_delivered_total", "sink", "Events that a sink has acknowledged."),
		deliveryFailures: counters("hicam_delivery_failures_total", "sink", "Deliveries that failed, and are tried again."),
		ackSeconds:       seconds("hicam_ack_seconds", "Time from a batch's headers to its acknowledgement."),
		cutSeconds:       seconds("hicam_cut_seconds", "Time to write and commit a flush."),
	}
	// A series that appears only with its first increment hides that from rate().
	for _, reason := range []string{"invalid", "too_large", "encoding", "conflict", "incomplete", "other_home", "busy", "disk", "outbox_full", "ids_full", "held_full", "draining", "closing", "past_retention", "clock"} {
		m.refused.WithLabelValues(reason)
	}
	return m
}

// exposeState registers the metrics that are read off the recovered reducer.
func (r *Reducer) exposeState() {
	gauge := func(name, help string, labels prometheus.Labels, read func() int64) {
		promauto.With(r.opts.Metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 {
			r.mu.Lock()
			defer r.mu.Unlock()
			return float64(read())
		})
	}
	gauge("hicam_table_bytes", "Memory of the tables that are filling or being flushed.", nil, r.uncutBytes)
	gauge("hicam_intake_bytes", "Memory of the requests in progress.", nil, r.intake.used.Load)
	gauge("hicam_journal_bytes", "Journal that a restart would replay.", nil, func() int64 { return r.live.journalEnd - r.committed.journal })
	gauge("hicam_remembered_ids", "Ids of flushed batches that a retry is checked against.", nil, func() int64 { return int64(r.pastIDs.count()) })
	gauge("hicam_held_bytes", "Batches that wait here for their homes.", nil, func() (bytes int64) {
		r.held.locked(func() { bytes = r.held.total() })
		return bytes
	})
	gauge("hicam_held_homes", "Homes that they wait for.", nil, func() int64 {
		held, _ := r.held.backlog()
		return int64(len(held))
	})
	gauge("hicam_held_wait_seconds", "The longest that one of those has gone without taking a batch.", nil, func() int64 {
		_, wait := r.held.backlog()
		return int64(wait.Seconds())
	})
	gauge("hicam_draining", "1 while the reducer is leaving for good.", nil, func() int64 {
		if r.held.sealed() {
			return 1
		}
		return 0
	})
	for _, c := range r.cursors {
		gauge("hicam_outbox_bytes", "Outbox that waits for a sink.", prometheus.Labels{"sink": c.name}, func() int64 { return r.committed.outbox - c.pos })
		r.metrics.delivered.WithLabelValues(c.name)
		r.metrics.deliveryFailures.WithLabelValues(c.name)
	}
}

// warnings logs each kind of trouble at most once in warnEvery, so that a
// thousand senders with one mistake do not flood the log. Counters count all.
type warnings struct {
	logger *slog.Logger
	mu     sync.Mutex
	last   map[string]time.Time
}

const warnEvery = 10 * time.Second

func (w *warnings) warn(kind, message string, args ...any) {
	w.mu.Lock()
	due := time.Since(w.last[kind]) >= warnEvery
	if due {
		w.last[kind] = time.Now()
	}
	w.mu.Unlock()
	if due {
		w.logger.Warn(message, args...)
	}
}
