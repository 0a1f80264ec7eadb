package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Quota limits the bytes of each user, owner, app or dataset.
type Quota struct {
	Name   string               `yaml:"name"`
	Per    string               `yaml:"per"`
	Period string               `yaml:"period"` // day, week, month, or a length of time
	Limit  *ByteSize            `yaml:"limit"`  // for whatever Limits does not match
	Limits map[string]*ByteSize `yaml:"limits"` // by pattern
	Where  map[string]string    `yaml:"where"`  // tag → pattern
	Labels map[string]string    `yaml:"labels"`
}

// Span returns the length of a sliding period, or 0 for one of the calendar.
func (q *Quota) Span() time.Duration {
	span, _ := model.ParseDuration(q.Period)
	return time.Duration(span)
}

// LinkLimit limits the rate from one zone to another. With patterns, it applies
// to each such link alone.
type LinkLimit struct {
	Name   string            `yaml:"name"`
	From   string            `yaml:"from"`
	To     string            `yaml:"to"`
	Rate   ByteRate          `yaml:"rate"`
	Over   Duration          `yaml:"over"`
	Labels map[string]string `yaml:"labels"`
}

func (k *checker) quota(p place, q *Quota) {
	q.Name = cmp.Or(q.Name, q.Per+"-"+q.Period)
	if !slices.Contains([]string{"user", "owner", "app", "dataset"}, q.Per) {
		k.report(p.then("per"), "expected user, owner, app or dataset, not %q", q.Per)
	}
	if q.Span() <= 0 && !slices.Contains([]string{"day", "week", "month"}, q.Period) {
		k.report(p.then("period"), "expected day, week, month, or a sliding span such as 6h, not %q", q.Period)
	}
	if q.Limit == nil && len(q.Limits) == 0 {
		k.report(p.then("limit"), "the quota limits nothing; give limit, limits or both")
	}
	if q.Limit != nil && q.Limits["*"] != nil {
		k.report(p.then("limits").then("*"), "this says again what limit says; keep one")
	}
	for _, pattern := range slices.Sorted(maps.Keys(q.Limits)) {
		if pattern == "" {
			k.report(p.then("limits"), "a name or pattern is empty")
		} else if q.Limits[pattern] == nil {
			k.report(p.then("limits").then(pattern), "the size is missing; write one such as 500GB, or unlimited")
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(q.Where)) {
		at, value := p.then("where").then(tag), q.Where[tag]
		if k.tag(at, tag); value == "" {
			k.report(at, "the value is missing")
		} else if strings.Contains(value, ", ") {
			k.report(at, "%q looks like several values; give one, or a pattern with *", value)
		} else if tag == "cross_zone" && !slices.Contains([]string{"true", "false", "unknown"}, value) {
			k.report(at, "expected true, false or unknown, not %q", value)
		}
	}
	k.alertLabels(p.then("labels"), q.Labels)
}

// maxReportsOver bounds the steps of a link's question.
const maxReportsOver = 1000

func (k *checker) linkLimit(p place, l *LinkLimit, report Duration) {
	l.Name = cmp.Or(l.Name, l.From+" to "+l.To)
	for _, end := range [][2]string{{"from", l.From}, {"to", l.To}} {
		if k.name(p.then(end[0]), end[1]); strings.ContainsAny(end[1], ",;|") {
			k.report(p.then(end[0]), "%q looks like several zones; give each link a limit, or use a pattern with *", end[1])
		}
	}
	if l.From == l.To && l.From != "" && !strings.Contains(l.From, "*") {
		k.report(p.then("to"), "a link joins two different zones")
	}
	if l.Rate == 0 {
		k.report(p.then("rate"), "the rate is missing; write one such as 10Gbit/s or 500MB/s")
	}
	// Any other span holds more reports at some times than at others.
	if l.Over = cmp.Or(l.Over, 5*report); l.Over%report != 0 || l.Over/report > maxReportsOver {
		k.report(p.then("over"), "%v is not 1 to %d whole times alerts.report_interval, which is %v", l.Over, maxReportsOver, report)
	}
	k.alertLabels(p.then("labels"), l.Labels)
}
