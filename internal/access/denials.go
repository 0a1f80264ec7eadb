package access

import (
	"log"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type reason int

const (
	noToken reason = iota
	unknownToken
	wrongRole
	noCertificate
	failedHandshake
	unknownHost
)

var reasonNames = [...]string{"no_token", "unknown_token", "wrong_role", "no_certificate", "handshake", "unknown_host"}

// Thousands of senders may share one stale token, so a reason is logged only this often.
const denialLogInterval = 10 * time.Second

// denials counts those who were turned away.
type denials struct {
	log      *slog.Logger
	counters [len(reasonNames)]prometheus.Counter
	loggedAt [len(reasonNames)]atomic.Int64
}

func newDenials(logger *slog.Logger, metrics prometheus.Registerer) *denials {
	byReason := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "hicam_requests_denied_total", Help: "Requests turned away for their token, certificate or Host, and failed TLS handshakes.",
	}, []string{"reason"})
	metrics.MustRegister(byReason)
	d := &denials{log: logger}
	for i, name := range reasonNames {
		d.counters[i] = byReason.WithLabelValues(name)
	}
	return d
}

func (d *denials) note(why reason, attrs ...any) {
	d.counters[why].Inc()
	now, last := time.Now().UnixNano(), d.loggedAt[why].Load()
	if time.Duration(now-last).Abs() >= denialLogInterval && d.loggedAt[why].CompareAndSwap(last, now) {
		d.log.Warn("denied a request", append([]any{"reason", reasonNames[why]}, attrs...)...)
	}
}

// ErrorLog returns the log for an http.Server, which tells of a failed handshake in no other way.
func (g *Guard) ErrorLog() *log.Logger { return log.New(serverLog{g.denials}, "", 0) }

type serverLog struct{ *denials }

func (l serverLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	detail, handshake := strings.CutPrefix(text, "http: TLS handshake error from ")
	switch {
	case !handshake:
		l.log.Warn(text)
	case !strings.HasSuffix(detail, ": EOF"): // a load balancer's check of the port
		from, cause, _ := strings.Cut(detail, ": ")
		l.note(failedHandshake, "from", from, "error", cause)
	}
	return len(line), nil
}
