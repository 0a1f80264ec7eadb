package alerts

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/internal/respond"
)

// status is the outcome of a round. It does not change once published.
type status struct {
	EvaluatedAt *time.Time `json:"evaluated_at"`
	Stale       bool       `json:"stale"`
	Rules       int        `json:"rules"`
	Alerts      []alert    `json:"alerts"`
	Problems    []string   `json:"problems"`
	Warnings    []string   `json:"warnings,omitempty"`
}

// ServeHTTP answers GET /v1/alerts.
func (a *Alerter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	respond.JSON(w, http.StatusOK, a.published.Load())
}

func (a *Alerter) publish(s *status) {
	s.Problems = append([]string{}, s.Problems...) // a list even if empty
	before := a.published.Swap(s)
	for _, problem := range s.Problems {
		if !slices.Contains(before.Problems, problem) {
			a.opts.Logger.Warn("alerting has a problem", "problem", problem)
		}
	}
	if len(s.Problems) == 0 && len(before.Problems) > 0 {
		a.opts.Logger.Info("alerting works again")
	}
	a.metrics.firing.Set(float64(len(s.Alerts)))
	a.metrics.stale.Set(map[bool]float64{true: 1}[s.Stale])
}

type metrics struct {
	firing, stale prometheus.Gauge
	failures      *prometheus.CounterVec
}

func newMetrics(r prometheus.Registerer) metrics {
	with := promauto.With(r)
	m := metrics{
		firing: with.NewGauge(prometheus.GaugeOpts{Name: "hicam_alerts_firing", Help: "Alerts that fire."}),
		stale:  with.NewGauge(prometheus.GaugeOpts{Name: "hicam_alerts_stale", Help: "1 while the feed is too doubtful for any alert to resolve."}),
		failures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hicam_alerts_failures_total", Help: "Failures to check a rule, save the alerts or send them.",
		}, []string{"step"}),
	}
	for _, step := range []string{"check", "save", "send"} {
		m.failures.WithLabelValues(step)
	}
	return m
}
