package reporter

import (
	"math"
	"strings"
	"time"

	"github.com/uber-go/tally/v4"

	"github.com/hicam/hicam/internal/reporting"
)

var _ tally.StatsReporter = (*Reporter)(nil)

// ReportCounter is for Tally. It is the same as [Reporter.Add].
func (r *Reporter) ReportCounter(name string, tags map[string]string, value int64) {
	r.Add(name, tags, value)
}

// ReportGauge is for Tally. A batch carries a gauge's latest reading. NaN and
// infinities are dropped and counted.
func (r *Reporter) ReportGauge(name string, tags map[string]string, value float64) {
	switch {
	case strings.HasPrefix(name, "tally.internal."):
		// These lack the scope's tags and describe only Tally itself.
	case math.IsNaN(value) || math.IsInf(value, 0):
		r.ledger.note(droppedInvalid, 1)
	default:
		_ = r.record(name, tags, sample{kind: gaugeKind, reading: value}) // only a member can be invalid
	}
}

// ReportTimer is for Tally. A timer becomes a histogram in seconds, whose
// buckets' midpoints are within 2.5% of the times recorded.
func (r *Reporter) ReportTimer(name string, tags map[string]string, interval time.Duration) {
	r.observe(name, tags, timerBucket(interval), 1)
}

// ReportHistogramValueSamples is for Tally.
func (r *Reporter) ReportHistogramValueSamples(name string, tags map[string]string, _ tally.Buckets, lower, upper float64, samples int64) {
	if lower == -math.MaxFloat64 {
		lower = math.Inf(-1)
	}
	if upper == math.MaxFloat64 {
		upper = math.Inf(1)
	}
	r.observe(name, tags, bounds{lower, upper}, samples)
}

// ReportHistogramDurationSamples is for Tally. Bounds are sent in seconds.
func (r *Reporter) ReportHistogramDurationSamples(name string, tags map[string]string, _ tally.Buckets, lower, upper time.Duration, samples int64) {
	b := bounds{seconds(lower), seconds(upper)}
	if lower == math.MinInt64 {
		b.gt = math.Inf(-1)
	}
	if upper == math.MaxInt64 {
		b.le = math.Inf(1)
	}
	r.observe(name, tags, b, samples)
}

// Capabilities is for Tally.
func (r *Reporter) Capabilities() tally.Capabilities { return capabilities{} }

// Flush is for Tally, and does nothing: reports follow the schedule that all
// processes of an app share, not Tally's ticks. See [Reporter.Sync].
func (r *Reporter) Flush() {}

type capabilities struct{}

func (capabilities) Reporting() bool { return true }
func (capabilities) Tagging() bool   { return true }

func (r *Reporter) observe(name string, tags map[string]string, b bounds, n int64) {
	switch {
	case n == 0:
	case n > 0 && b.gt < b.le: // false for NaN too
		_ = r.record(name, tags, sample{kind: histogramKind, bucket: b, n: n}) // only a member can be invalid
	default:
		r.ledger.note(droppedInvalid, 1)
	}
}

// seconds rounds once, unlike Duration.Seconds, so that a bound of 1118ms is
// the 1.118 that a client in another language sends.
func seconds(d time.Duration) float64 { return float64(d) / 1e9 }

func timerBucket(d time.Duration) bounds {
	gt, le := reporting.TimerBucket(d)
	return bounds{gt, le}
}
