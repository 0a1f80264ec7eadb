package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	promapi "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/hicam/hicam/internal/services"
)

// A grafanaBoard makes the requests that Grafana makes for a dashboard.
type grafanaBoard struct {
	Templating struct{ List []grafanaVariable }
	Panels     []grafanaPanel

	t        *testing.T
	api      promv1.API
	from, to time.Time
	step     time.Duration
	values   map[string]string // of the variables, as they go into a query
}

type grafanaVariable struct{ Name, Type, Query, Regex, AllValue string }

type grafanaPanel struct {
	Title, Interval, TimeFrom string
	Targets                   []struct {
		RefID, Expr string
		Instant     bool
	}
}

func promClient(t *testing.T, url string) promv1.API {
	t.Helper()
	client, err := promapi.NewClient(promapi.Config{Address: url})
	if err != nil {
		t.Fatal(err)
	}
	return promv1.NewAPI(client)
}

func openGrafanaBoard(t *testing.T, name, url string, to time.Time, span, step time.Duration) *grafanaBoard {
	t.Helper()
	b := &grafanaBoard{t: t, api: promClient(t, url), from: to.Add(-span), to: to, step: step, values: map[string]string{}}
	text, err := os.ReadFile(filepath.Join(services.Checkout(), "integrations", "grafana", "dashboards", name+".json"))
	if err == nil {
		err = json.Unmarshal(text, b)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *grafanaBoard) expand(query string, step time.Duration) string {
	return os.Expand(query, func(name string) string {
		switch name {
		case "__range":
			return fmt.Sprintf("%.0fs", b.to.Sub(b.from).Seconds())
		case "__interval":
			return model.Duration(step).String()
		case "__rate_interval":
			return (4 * step).String()
		}
		if b.values[name] == "" {
			b.t.Fatalf("%s: $%s has no value", query, name)
		}
		return b.values[name]
	})
}

// succeeded lets pass only the warning of days without data, since a test fills few days.
func (b *grafanaBoard) succeeded(query string, warnings promv1.Warnings, err error) {
	b.t.Helper()
	if err != nil || slices.ContainsFunc(warnings, func(w string) bool { return !strings.Contains(w, "has no data for") }) {
		b.t.Fatalf("%s: %v %q", query, err, warnings)
	}
}

var grafanaVariableQuery = regexp.MustCompile(`^(?:label_values\((.+), (\w+)\)|label_names\((.+)\)|query_result\((.+)\))$`)

// loadVariables returns the options of each, and chooses All, or else the first.
func (b *grafanaBoard) loadVariables() map[string][]string {
	b.t.Helper()
	options := map[string][]string{}
	for _, v := range b.Templating.List {
		if v.Type != "query" {
			continue
		}
		texts := b.variableTexts(b.expand(v.Query, b.step))
		for _, text := range texts {
			if v.Regex == "" {
				options[v.Name] = append(options[v.Name], text)
			} else if m := regexp.MustCompile(strings.Trim(v.Regex, "/")).FindStringSubmatch(text); m != nil {
				options[v.Name] = append(options[v.Name], m[1])
			}
		}
		if b.values[v.Name] = v.AllValue; v.AllValue == "" && options[v.Name] != nil {
			b.values[v.Name] = options[v.Name][0]
		}
	}
	return options
}

func (b *grafanaBoard) variableTexts(query string) (texts []string) {
	b.t.Helper()
	switch m := grafanaVariableQuery.FindStringSubmatch(query); {
	case m == nil:
		b.t.Fatalf("%s is no variable's query", query)
	case m[1] != "":
		values, warnings, _, err := b.api.LabelValues(b.t.Context(), m[2], m[1:2], b.from, b.to, promv1.WithLimit(40_000))
		b.succeeded(query, warnings, err)
		for _, value := range values {
			texts = append(texts, string(value))
		}
	case m[3] != "":
		names, warnings, _, err := b.api.LabelNames(b.t.Context(), []string{`{__name__=~".*` + m[3] + `.*"}`}, b.from, b.to)
		b.succeeded(query, warnings, err)
		for _, name := range names {
			texts = append(texts, string(name))
		}
	default:
		value, warnings, _, err := b.api.Query(b.t.Context(), m[4], b.to)
		b.succeeded(query, warnings, err)
		for _, s := range value.(model.Vector) {
			texts = append(texts, fmt.Sprint(s.Metric, " ", s.Value, " ", int64(s.Timestamp)))
		}
	}
	return texts
}

// A grafanaPoint is a panel's values at one time, by series, and the stretch that they stand for.
type grafanaPoint struct {
	after, upTo time.Time
	values      map[string]float64
}

// eachQuery runs those of all panels. A panel's second is called "title B".
func (b *grafanaBoard) eachQuery(visit func(name, query string, points []grafanaPoint)) {
	b.t.Helper()
	for _, p := range b.Panels {
		least, _ := model.ParseDuration(p.Interval)
		from, step := b.from, max(b.step, time.Duration(least))
		if span, err := model.ParseDuration(p.TimeFrom); err == nil {
			from = b.to.Add(-time.Duration(span))
		}
		for _, target := range p.Targets {
			name, query := strings.TrimSuffix(p.Title+" "+target.RefID, " A"), b.expand(target.Expr, step)
			if target.Instant {
				visit(name, query, b.instant(query))
			} else {
				visit(name, query, b.chart(query, promv1.Range{Start: from.Truncate(step), End: b.to.Truncate(step), Step: step}))
			}
		}
	}
}

func (b *grafanaBoard) instant(query string) []grafanaPoint {
	b.t.Helper()
	value, warnings, _, err := b.api.Query(b.t.Context(), query, b.to)
	b.succeeded(query, warnings, err)
	p := grafanaPoint{b.from, b.to, map[string]float64{}}
	for _, s := range value.(model.Vector) {
		p.values[s.Metric.String()] = float64(s.Value)
	}
	return []grafanaPoint{p}
}

func (b *grafanaBoard) chart(query string, r promv1.Range) (points []grafanaPoint) {
	b.t.Helper()
	value, warnings, _, err := b.api.QueryRange(b.t.Context(), query, r)
	b.succeeded(query, warnings, err)
	for at := r.Start; !at.After(r.End); at = at.Add(r.Step) {
		points = append(points, grafanaPoint{at.Add(-r.Step), at, map[string]float64{}})
	}
	for _, s := range value.(model.Matrix) {
		for _, v := range s.Values {
			points[v.Timestamp.Time().Sub(r.Start)/r.Step].values[s.Metric.String()] = float64(v.Value)
		}
	}
	return points
}
