package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/hicam/hicam/internal/services"
)

func alertRulesFile(name string) string {
	return filepath.Join(services.Checkout(), "integrations", "prometheus", name)
}

func TestAlertRulesPassPromtool(t *testing.T) {
	mustOutput(t, exec.Command("promtool", "check", "rules", "--lint-fatal", alertRulesFile("alerts.yaml")))
	mustOutput(t, exec.Command("promtool", "test", "rules", alertRulesFile("alerts_test.yaml")))
	mustOutput(t, exec.Command("promtool", "check", "config", "--syntax-only", alertRulesFile("prometheus.yaml")))
}

func TestAlertRulesNameRealMetricsAndRemedies(t *testing.T) {
	t.Parallel()
	kafka, zooKeeper := sharedKafka(t), sharedZooKeeper(t)
	certs, trust := loopbackTLS(t)
	unique, c := "rules-"+rand.Text(), newContainer(t, "server", map[string]string{"kafka:9092": kafka.Addr, "zookeeper:2181": zooKeeper.Addr})
	c.mounts["/tls"], c.mounts["/tokens"] = certs, dirOfFiles(t, map[string]string{"send": kubeSendToken, "read": kubeReadToken, "peer": kubePeerToken})
	c.start("serve", "--kafka=kafka:9092", "--topic-prefix="+unique, "--zookeeper=zookeeper:2181/"+unique, "--tls-cert=/tls/tls.crt", "--tls-key=/tls/tls.key",
		"--send-tokens=/tokens/send", "--read-tokens=/tokens/read", "--peer-tokens=/tokens/peer")
	eventually(t, "the server to listen", func() bool {
		status, _ := c.request(trust, "", "/healthz", "")
		return status == 200
	})
	prometheus := promClient(t, startPrometheus(t, fmt.Sprintf(`{rule_files: [%q], scrape_configs: [{job_name: hicam, scrape_interval: 1s, scheme: https,
  tls_config: {ca_file: %q}, authorization: {credentials: %s}, static_configs: [{targets: [%q]}]}]}`,
		alertRulesFile("alerts.yaml"), filepath.Join(certs, "ca.crt"), kubeReadToken, c.addr), ""))
	has := func(query string) bool {
		value, _, _, err := prometheus.Query(t.Context(), query, time.Now())
		return len(orFail(value, err)(t).(model.Vector)) > 0
	}
	eventually(t, "a scrape", func() bool { return has("up == 1") })

	cases := string(orFail(os.ReadFile(alertRulesFile("alerts_test.yaml")))(t))
	manual := string(orFail(os.ReadFile(filepath.Join(services.Checkout(), "docs", "operations", "failures.md")))(t))
	remedies := map[string]string{}
	for _, section := range strings.Split(manual, "\n## ")[1:] {
		heading, text, _ := strings.Cut(section, "\n")
		remedies[strings.ReplaceAll(strings.ToLower(heading), " ", "-")] = text
	}
	var rules []promv1.AlertingRule
	for _, group := range orFail(prometheus.Rules(t.Context(), nil))(t).Groups {
		for _, rule := range group.Rules {
			rules = append(rules, rule.(promv1.AlertingRule))
		}
	}
	if len(rules) == 0 {
		t.Fatal("Prometheus has no rules")
	}
	for _, rule := range rules {
		for _, selector := range selectorsOf(t, rule.Query) {
			if !has(selector) {
				t.Errorf("%s: a server has no %s", rule.Name, selector)
			}
		}
		if _, anchor, _ := strings.Cut(string(rule.Annotations["runbook_url"]), "/docs/operations/failures.md#"); !strings.Contains(remedies[anchor], "`"+rule.Name+"`") {
			t.Errorf("%s is not explained at failures.md#%s", rule.Name, anchor)
		}
		if !strings.Contains(cases, `"`+rule.Name+`"`) {
			t.Errorf("%s fires in no test", rule.Name)
		}
	}
}

// selectorsOf gives a selector for each alternative of a label, so that each must exist.
func selectorsOf(t *testing.T, query string) (selectors []string) {
	for _, m := range regexp.MustCompile(`\b(up|\w+_\w+)(\{[^}]*\})?`).FindAllStringSubmatch(query, -1) {
		before, alternatives, several := strings.Cut(m[0], `=~"`)
		if !several {
			selectors = append(selectors, m[0])
			continue
		}
		for value := range strings.SplitSeq(strings.TrimSuffix(alternatives, `"}`), "|") {
			selectors = append(selectors, fmt.Sprintf("%s=%q}", before, value))
		}
	}
	if len(selectors) == 0 {
		t.Errorf("found no metric in %s", query)
	}
	return slices.Compact(selectors)
}
