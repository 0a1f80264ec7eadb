package e2e

import (
	"encoding/json"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func TestManualYAMLPassesCheckConfig(t *testing.T) {
	checked := 0
	for _, page := range readManual(t) {
		if page.path == "docs/operations/kubernetes.md" || strings.HasPrefix(page.path, "docs/integrations/") {
			continue // theirs is for other programs
		}
		for _, text := range page.written("yaml") {
			cmd := exec.Command(hicamBinary(t), "check-config", "/dev/stdin")
			cmd.Stdin = strings.NewReader(text)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", page.path, err, out)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("the manual has no YAML")
	}
}

func TestManualEventsParse(t *testing.T) {
	for _, path := range []string{"docs/formats.md", "docs/formats/kafka.md"} {
		if _, err := wire.ParseEvent([]byte(readManualPage(t, path).written("json")[0])); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestManualQuestionsAreAnswered(t *testing.T) {
	desk := newManualDesk(t)
	desk.serveTraffic()
	batch := regexp.MustCompile(`"time": ".*",`).ReplaceAllString(readManualPage(t, "docs/clients/http.md").written("json")[0], "")
	if status, body := desk.server.Post("%s", batch); status != 200 || !showsAs(`{"accepted": 4, "duplicate": false}`, body) {
		t.Fatalf("the batch of docs/clients/http.md: %d %s", status, body)
	}
	desk.server.Post(`{"time": %q, "tags": {"app": "etl-7"}, "counters": [{"name": "fs.bytes", "value": 3000}, {"name": "fs.calls", "value": 2, "tags": {"call": "open"}}]}`,
		time.Now().Add(-10*time.Minute).Format(time.RFC3339))
	desk.server.Post(`{"tags": {"app": "etl-7"}, "histograms": [{"name": "fs.latency_seconds", "tags": {"call": "open"}, "buckets": [{"le": 1, "count": 1}, {"le": "+Inf", "count": 1}]}],
		"sets": [{"name": "active_users", "ids": "uuid", "tags": {"os": "ios"}, "members": ["123e4567-e89b-12d3-a456-426614174001"]}]}`)
	eventually(t, "the last batch to be stored", func() bool {
		_, calls := desk.server.Get("/v1/quantiles?name=fs.latency_seconds&by=app")
		_, users := desk.server.Get("/v1/distinct?name=active_users&by=os")
		return strings.Contains(calls, "etl-7") && strings.Contains(users, "ios")
	})

	asked := 0
	for _, page := range readManual(t) {
		for _, span := range page.spans() {
			if strings.HasPrefix(span, "/v1/") && strings.Contains(span, "?") && strings.HasPrefix(page.path, "docs/api") {
				if status, body := desk.server.Get(desk.localise(span)); status != 200 {
					t.Errorf("%s: %s: %d %s", page.path, span, status, body)
				}
				asked++
			}
		}
	}
	page := readManualPage(t, "docs/api/promql.md")
	queries := page.written("promql")
	for _, span := range page.spans() {
		if regexp.MustCompile(`^(sum|avg|max_over_time)\b.*(active_users|fs_bytes)`).MatchString(span) {
			queries = append(queries, span)
		}
	}
	for _, query := range queries {
		query = strings.NewReplacer("$__interval", "5m", "$__range", "1h").Replace(query)
		status, body := desk.server.Get("/api/v1/query?query=" + url.QueryEscape(query))
		var reply struct{ Data struct{ Result []any } }
		mayBeEmpty := strings.Contains(query, ":1d]") // its last step can lie before today
		if err := json.Unmarshal([]byte(body), &reply); err != nil || status != 200 || len(reply.Data.Result) == 0 && !mayBeEmpty {
			t.Errorf("%s: %s: %d %s", page.path, query, status, body)
		}
	}
	if asked == 0 || len(queries) == 0 {
		t.Errorf("found %d questions and %d queries", asked, len(queries))
	}
}
