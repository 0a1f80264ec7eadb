package prom

import (
	"fmt"
	"regexp"
	"testing"
	"time"
)

func TestAQuerySaysHowMuchFoldedDataItTouches(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(counter("x", minutesAgo(2), 100, "app=a", "my.shard=1"), counter("x", minutesAgo(2), 20, "app=a", "my.shard=(other)"),
		counter("x", ten, 3, "app=b", "my.shard=(other)"), counter("x", minutesAgo(50), 4000, "app=b", "my.shard=(other)"))
	r.commit(members("u", minutesAgo(2), "a", "region=eu", "shard=1"), members("u", minutesAgo(2), "b c", "region=eu", "shard=(other)"),
		members("u", minutesAgo(50), "c d", "region=eu", "shard=(other)"))
	amount := regexp.MustCompile(`"\S+" was folded into \(other\) for (\d+)`)
	for query, want := range map[string]string{
		`sum(increase(x[5m]))`:                       "[]",
		`sum by (app) (rate(x{my_shard=~".*"}[5m]))`: "[]",
		`sum without (my_shard) (rate(x[5m]))`:       "[]",
		`sum by (my_shard) (rate(x[5m]))`:            "[23]",
		`topk(1, sum by (my_shard) (rate(x[5m])))`:   "[23]",
		`rate(x{app="a"}[5m])`:                       "[20]",
		`sum(rate(x{my_shard="1"}[1h]))`:             "[4023]",
		`sum(rate(x{my_shard!~"1|2"}[5m]))`:          "[23]",
		`sum(rate(x{my_shard="1"}[5m] offset 10m))`:  "[]",
		`sum(u{region="eu"})`:                        "[]",
		`sum(u:week{shard="1"})`:                     "[3]",
		`sum by (shard) (count_over_time(u[5m]))`:    "[2]",
		`sum(count_over_time(u{shard="1"}[7d]))`:     "[3]",
	} {
		for form, res := range map[string]response{"instant": r.at(now, query), "chart": r.over(now.Add(-time.Minute), now, time.Minute, query)} {
			var got []string
			for _, m := range amount.FindAllStringSubmatch(fmt.Sprint(res.Warnings), -1) {
				got = append(got, m[1])
			}
			r.equal(form+" "+query, []any{res.Code, got}, "[200 "+want+"]")
		}
	}
}
