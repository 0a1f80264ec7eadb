package alerts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/config"
)

const (
	alertsPath  = "/api/v2/alerts"
	sendTimeout = 10 * time.Second
	// repeatResolved is for how long a resolution is sent again. An Alertmanager
	// whose clock is behind ours takes the first for an alert that still fires.
	repeatResolved = 15 * time.Minute
)

// sender tells every Alertmanager everything, as the members of a cluster expect.
type sender struct {
	client   *http.Client
	failures prometheus.Counter
	told     map[string]telling // by URL
}

// telling is the last delivery that succeeded.
type telling struct {
	at       time.Time
	revision int
}

func newClient() *http.Client {
	return &http.Client{
		Transport: http.DefaultTransport.(*http.Transport).Clone(),
		Timeout:   sendTimeout,
		// A POST would be followed as a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// send posts to each Alertmanager that has missed a change or is due for a repeat.
// It returns a sentence for each failure. Even with no alerts it posts, so that a
// wrong address shows before it matters.
func (s *sender) send(ctx context.Context, settings *config.AlertSettings, l *ledger, now time.Time) []string {
	body := sync.OnceValues(func() ([]byte, error) { return encode(l.all(), settings, now) })
	told, problems := make([]telling, len(settings.Alertmanagers)), make([]string, len(settings.Alertmanagers))
	var posts sync.WaitGroup
	for i, address := range settings.Alertmanagers {
		if last := s.told[address]; last.revision == l.revision && now.Sub(last.at).Abs() < time.Duration(settings.Resend) {
			told[i] = last
			continue
		}
		posts.Go(func() {
			if host, err := s.post(ctx, address, body); err != nil {
				s.failures.Inc()
				problems[i] = fmt.Sprintf("Alerts do not reach the Alertmanager at %s: %v", host, err)
			} else {
				told[i] = telling{now, l.revision}
			}
		})
	}
	posts.Wait()
	s.told = map[string]telling{}
	for i, address := range settings.Alertmanagers {
		s.told[address] = told[i]
	}
	return slices.DeleteFunc(problems, func(p string) bool { return p == "" })
}

// post returns nothing of address but its host, and nothing of the reply but its
// status: a user name or a path may be a secret too, and a reply may echo either.
func (s *sender) post(ctx context.Context, address string, body func() ([]byte, error)) (host string, err error) {
	defer func() {
		if e, ok := errors.AsType[*url.Error](err); ok {
			err = e.Err
		}
	}()
	data, err := body()
	if err != nil {
		return "", err
	}
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), alertsPath) + alertsPath
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(req)
	if err != nil {
		return req.URL.Host, err
	}
	_ = response.Body.Close()
	if code := response.StatusCode; code/100 != 2 {
		err = fmt.Errorf("it answered %d %s", code, http.StatusText(code))
	}
	return req.URL.Host, err
}

func encode(alerts []alert, settings *config.AlertSettings, now time.Time) ([]byte, error) {
	type postable struct {
		Labels       map[string]string `json:"labels"`
		Annotations  map[string]string `json:"annotations"`
		StartsAt     time.Time         `json:"startsAt"`
		EndsAt       time.Time         `json:"endsAt"`
		GeneratorURL string            `json:"generatorURL,omitempty"`
	}
	number := func(f float64) string { return strconv.FormatFloat(f, 'f', 0, 64) }
	list := make([]postable, len(alerts))
	for i, a := range alerts {
		// The end is far off, so that Alertmanager resolves nothing while we are down.
		ends := now.Add(time.Duration(settings.ExpireAfter))
		if !a.Resolved.IsZero() {
			ends = a.Resolved
		}
		// Alertmanager refuses an end before the start, which a clock set back would give.
		starts := slices.MinFunc([]time.Time{a.Since, ends}, time.Time.Compare)
		list[i] = postable{a.Labels, map[string]string{"summary": a.Summary, "value": number(a.Value), "limit": number(a.Limit)},
			starts, ends, pageOf(settings.DashboardURL, a.Tags)}
	}
	return json.Marshal(list)
}

// pageOf returns the address of the overview, narrowed to what is over its limit.
func pageOf(dashboard string, tags map[string]string) string {
	if dashboard == "" {
		return ""
	}
	query := url.Values{"from": {"-6h"}}
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		query.Add("where", tag+"="+tags[tag])
	}
	return strings.TrimRight(dashboard, "/") + "/?" + query.Encode()
}
