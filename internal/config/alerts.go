package config

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Alerting holds quotas and rate limits, and says where their alerts go.
// docs/configuration/alerts.md describes each setting. Parse fills in the defaults.
type Alerting struct {
	Alerts     AlertSettings `yaml:"alerts"`
	Quotas     []*Quota      `yaml:"quotas"`
	LinkLimits []*LinkLimit  `yaml:"link_limits"`
}

// AlertSettings is what all quotas and limits share.
type AlertSettings struct {
	Alertmanagers  []string          `yaml:"alertmanagers"` // URLs, which may hold credentials
	DashboardURL   string            `yaml:"dashboard_url"`
	Labels         map[string]string `yaml:"labels"`
	Interval       Duration          `yaml:"interval"`
	Resend         Duration          `yaml:"resend"`
	ExpireAfter    Duration          `yaml:"expire_after"`
	ReportInterval Duration          `yaml:"report_interval"`
	MaxSilence     Duration          `yaml:"max_silence"`
}

func (k *checker) alerting(a *Alerting) {
	k.alertSettings(place{"alerts"}, &a.Alerts)
	taken := map[string]bool{}
	unique := func(p place, name string) {
		if k.name(p.then("name"), name); taken[name] {
			k.report(p.then("name"), "another quota or link limit is called %q; give each a name of its own", name)
		}
		taken[name] = true
	}
	for i := range a.Quotas {
		a.Quotas[i] = cmp.Or(a.Quotas[i], &Quota{})
		k.quota(place{"quotas", i}, a.Quotas[i])
		unique(place{"quotas", i}, a.Quotas[i].Name)
	}
	for i := range a.LinkLimits {
		a.LinkLimits[i] = cmp.Or(a.LinkLimits[i], &LinkLimit{})
		k.linkLimit(place{"link_limits", i}, a.LinkLimits[i], a.Alerts.ReportInterval)
		unique(place{"link_limits", i}, a.LinkLimits[i].Name)
	}
}

func (k *checker) alertSettings(p place, s *AlertSettings) {
	positive := func(key string, d *Duration, otherwise time.Duration) {
		if node, _ := k.find(p.then(key)); node != nil && *d == 0 {
			k.report(p.then(key), "expected a length of time above 0")
		}
		*d = cmp.Or(*d, Duration(otherwise))
	}
	positive("interval", &s.Interval, 15*time.Second)
	positive("resend", &s.Resend, time.Minute)
	positive("expire_after", &s.ExpireAfter, 24*time.Hour)
	positive("report_interval", &s.ReportInterval, time.Minute)
	if s.ExpireAfter/4 < max(s.Resend, s.Interval) {
		k.report(p.then("expire_after"), "after %v, alerts could expire between two sendings; make it at least 4 times resend and interval", s.ExpireAfter)
	}
	for i, raw := range s.Alertmanagers {
		// The message leaves the URL out: in a broken one, any part may be a password.
		if !isBaseURL(raw) {
			k.report(p.then("alertmanagers").then(i), "expected a URL such as http://host:9093 or https://user:password@host/prefix; percent-encode a password's / ? # and %%")
		}
	}
	if s.DashboardURL != "" && (!isBaseURL(s.DashboardURL) || strings.Contains(s.DashboardURL, "@")) {
		k.report(p.then("dashboard_url"), "expected a URL such as https://hicam.example.com, with no credentials, as every alert shows it")
	}
	k.alertLabels(p.then("labels"), s.Labels)
}

func isBaseURL(raw string) bool {
	u, err := url.Parse(raw)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.ContainsAny(raw, "?#") && !strings.Contains(u.Path, "@")
}

func (k *checker) alertLabels(p place, labels map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if !model.LegacyValidation.IsValidLabelName(name) {
			k.report(p.then(name), "a label's name is letters, digits and _, and does not start with a digit")
		} else if slices.Contains([]string{"alertname", "rule", "user", "owner", "app", "dataset", "src_zone", "dst_zone"}, name) {
			k.report(p.then(name), "HiCam sets this label itself; choose another name")
		}
		k.name(p.then(name), labels[name])
	}
}
