package config

import (
	"strings"
	"testing"
	"time"
)

func TestAlertingProblemsNameTheirLine(t *testing.T) {
	const quota, link = "quotas:\n- per: user\n  period: day\n", "link_limits:\n- from: a\n  to: b\n"
	for text, want := range map[string]string{
		"quotas:\n-": "line 2: quotas[0].per: expected user, owner",
		"quotas:\n- {per: app, period: daily, limit: 1GB}": `quotas[0].period: expected day, week, month`,
		quota:                                                 "line 2: quotas[0].limit: the quota limits nothing",
		quota + "  limit: 500":                                `line 4: "500" is not a size`,
		quota + "  limit: 1,500 GB":                           `line 4: "1,500 GB" is not a size`,
		quota + "  limit: 1.500 GB":                           `line 4: "1.500 GB" could mean two things`,
		quota + "  limit: 5 Gbit":                             `line 4: "5 Gbit" is not a size`,
		quota + "  limit: 99EB":                               `line 4: "99EB" is not a size`,
		quota + "  limits:\n    etl:":                         "line 5: quotas[0].limits.etl: the size is missing",
		quota + "  limit: 1GB\n  limits: {'*': 2GB}":          "line 5: quotas[0].limits.*: this says again",
		quota + "  limit: 1GB\n  where: {cross_zone: yes}":    `line 5: quotas[0].where.cross_zone: expected true, false or unknown`,
		quota + "  limit: 1GB\n  where: {op: 'read, write'}":  `line 5: quotas[0].where.op: "read, write" looks like several`,
		quota + "  limit: 1GB\n  labels: {user: x}":           "line 5: quotas[0].labels.user: HiCam sets this label",
		quota + "  limit: 1GB\n" + quota[8:] + "  limit: 2GB": `line 5: quotas[1].name: another quota or link limit is called "user-day"`,
		link:                                "link_limits[0].rate: the rate is missing",
		link + "  rate: 10GB":               `line 4: "10GB" is not a rate`,
		link + "  rate: 10gb/s":             "could be bits or bytes",
		link + "  rate: 10GBPS":             "could be bits or bytes",
		link + "  rate: 1Gbps\n  over: 90s": "line 5: link_limits[0].over: 1m30s is not 1 to 1000 whole times",
		"link_limits: [{from: a, to: a, rate: 1Gbps}]":           "a link joins two different zones",
		"link_limits: [{from: 'a, b', to: c, rate: 1Gbps}]":      `link_limits[0].from: "a, b" looks like several`,
		"alerts: {interval: 0s}":                                 "alerts.interval: expected a length of time above 0",
		"alerts: {expire_after: 2m}":                             "could expire between two sendings",
		"alerts: {labels: {on-call: x}}":                         "alerts.labels.on-call: a label's name is",
		"alerts: {dashboard_url: 'https://me:pw@hicam.example'}": "alerts.dashboard_url: expected a URL",
	} {
		if _, err := Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestABadAlertmanagerURLIsNotRepeated(t *testing.T) {
	for _, value := range []string{
		"[me:hunter2@am:9093]", "['http://me:hunter2/x@am']", "['http://me:1/hunter2@am']", "['http://me:hunter2%@am']",
		"['http://am?token=hunter2']", "hunter2@am", "[{url: 'http://hunter2@am'}]", "{'http://hunter2@am': 1}",
	} {
		if _, err := Parse("c.yaml", []byte("alerts:\n  alertmanagers: "+value)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestSizesAndRatesAsPeopleWriteThem(t *testing.T) {
	parse := func(size, rate string) *Config {
		t.Helper()
		c, err := Parse("c.yaml", []byte("quotas:\n- {per: app, period: 6h, limit: "+size+"}\nlink_limits:\n- {from: a, to: b, rate: "+rate+"}"))
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	for text, want := range map[string]ByteSize{
		"0": 0, "500GB": 500e9, "500 gb": 500e9, "500\u00a0GB": 500e9, "1.5TiB": 3 << 39, "0.125TB": 125e9, "4.1GB": 4.1e9, "2T": 2e12, "Unlimited": Unlimited,
	} {
		if got := *parse(text, "1Gbps").Quotas[0].Limit; got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
	for text, want := range map[string]ByteRate{
		"10Gbit/s": 1.25e9, "10 Gbps": 1.25e9, "10gbps": 1.25e9, "10Gb/s": 1.25e9, "500MB/s": 500e6, "500 MBps": 500e6, "1.5GiB/sec": 3 << 29, "8 bytes/s": 8,
	} {
		if got := parse("0", text).LinkLimits[0].Rate; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	c := parse("0", "1Gbps")
	if q, l := c.Quotas[0], c.LinkLimits[0]; q.Name != "app-6h" || q.Span() != 6*time.Hour || l.Name != "a to b" || l.Over != Duration(5*time.Minute) {
		t.Errorf("the defaults are %+v and %+v", q, l)
	}
}
