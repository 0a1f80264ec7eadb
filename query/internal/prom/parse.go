package prom

import (
	"regexp"
	"strings"

	"github.com/VictoriaMetrics/metricsql"
)

// Quoted text has the room of a request's body, for variables with many values.
const maxSyntaxBytes = 16 << 10

var (
	quotedOrComment = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`" + `|#[^\n]*`)
	// The parser expands MetricsQL's templates, and a few nested ones would fill the memory.
	template = regexp.MustCompile(`(?i)(?:^|[^\pL_])(with|ru|ttf|alias|range_median)[\s\v]*\(`)
)

func parse(query string) (metricsql.Expr, error) {
	syntax := quotedOrComment.ReplaceAllString(query, " ")
	switch m := template.FindStringSubmatch(syntax); {
	case strings.TrimSpace(query) == "":
		return nil, invalid("the query is empty")
	case len(syntax) > maxSyntaxBytes:
		return nil, invalid("the query has more than %d bytes outside of quotes", maxSyntaxBytes)
	case m != nil:
		return nil, unsupported("MetricsQL's %s(...)", m[1])
	case strings.Contains(syntax, `\`):
		return nil, unsupported("a backslash outside of quotes")
	case strings.Contains(syntax, "$"):
		return nil, invalid("the query has a $ outside of quotes; only Grafana fills in its variables")
	}
	expr, err := metricsql.Parse(query)
	if err != nil {
		return nil, invalid("the query cannot be parsed: %.400v", err)
	}
	return expr, nil
}

func show(expr metricsql.Expr) string { return string(expr.AppendString(nil)) }

// milliseconds returns 0 for nil. A duration may be given in steps, as 5i.
func milliseconds(d *metricsql.DurationExpr, step int64) (int64, error) {
	ms := d.Duration(step)
	if ms < -longest || ms > longest {
		return 0, invalid("%.40s is longer than 100 years", show(d))
	}
	return ms, nil
}
