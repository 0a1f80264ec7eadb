package prom

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

func TestDistinctCountsAgreeWithANaiveModel(t *testing.T) {
	t.Parallel()
	r, random, zone := newRig(t, "time_zone: Asia/Kolkata"), rand.New(rand.NewPCG(2, 2)), time.FixedZone("", 19800)
	var events []wire.Event
	var ids [][]string
	for i := range 300 {
		window := minutesAgo(1 + random.IntN(40*24*60))
		if i%5 == 0 {
			window = minutesAgo(1 + random.IntN(40))
		}
		ids = append(ids, []string{fmt.Sprint(random.IntN(150)), fmt.Sprint(random.IntN(20))})
		events = append(events, members("active.users", window, strings.Join(ids[i], " "), "region="+[]string{"eu", "us"}[i%2], fmt.Sprint("os=", i%3)))
	}
	r.commit(events...)

	same := func(period func(time.Time) any) func(window, at time.Time) bool {
		return func(window, at time.Time) bool { return period(window.In(zone)) == period(at.In(zone)) }
	}
	date := func(t time.Time) int64 { return (t.Unix() + 19800) / 86400 }
	for _, c := range []struct {
		query string
		step  time.Duration
		sees  func(window, at time.Time) bool
	}{
		{"active_users%s", 7 * time.Hour, same(func(t time.Time) any { return t.YearDay() })},
		{"active_users:day%s", 24 * time.Hour, same(func(t time.Time) any { return t.YearDay() })},
		{"active_users:week%s", 50 * time.Hour, same(func(t time.Time) any { _, week := t.ISOWeek(); return week })},
		{"active_users:month%s", 72 * time.Hour, same(func(t time.Time) any { return t.Month() })},
		{"active_users:quarter%s", 72 * time.Hour, same(func(t time.Time) any { return (t.Month() - 1) / 3 })},
		{"count_over_time(active_users%s[7d])", 17 * time.Hour, func(w, at time.Time) bool { return date(w) <= date(at) && date(w) > date(at)-7 }},
		{"count_over_time(active_users%s[5m])", 3 * time.Minute, func(w, at time.Time) bool { return w.Before(at) && at.Sub(w) <= 5*time.Minute }},
	} {
		start := ten.Add(-12 * c.step)
		counts := func(keep func(tags map[string]string) bool) (list string) {
			for at := start; !at.After(ten); at = at.Add(c.step) {
				union := map[string]bool{}
				for i, e := range events {
					if keep(e.Tags) && c.sees(time.UnixMilli(e.WindowStart), at) {
						union[ids[i][0]], union[ids[i][1]] = true, true
					}
				}
				if len(union) > 0 {
					list += fmt.Sprint(" ", len(union))
				}
			}
			return list
		}
		query := fmt.Sprintf("sum("+c.query+")", "")
		r.equal(query, r.over(start, ten, c.step, query), "{}"+counts(func(map[string]string) bool { return true }))
		query = fmt.Sprintf("sum without (os) ("+c.query+")", `{os!="0"}`)
		in := func(region string) string {
			return counts(func(tags map[string]string) bool { return tags["region"] == region && tags["os"] != "0" })
		}
		r.equal(query, r.over(start, ten, c.step, query), `{region="eu"}`+in("eu")+`; {region="us"}`+in("us"))
	}
}

func TestDistinctCountsAreNeverAdded(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(members("u", daysAgo(2), "a b c d e", "region=eu"), members("u", minutesAgo(20), "a b", "region=eu"),
		members("u", ten, "b c", "region=us"), members("v", ten, "a"))
	r.expect(now, map[string]string{
		"u":                                  `u{region="eu"} 2; u{region="us"} 2`,
		"sum(u)":                             "{} 3",
		"sum(u * 100) / sum(u:week)":         "{} 60",
		"sum(u offset 1d)":                   "",
		"sum(count_over_time(u[5m]))":        "{} 2",
		"max(max_over_time(u:day[3d]))":      "{} 5",
		"max(max_over_time(u:day[2d]))":      "{} 2",
		"avg_over_time(sum(u:day)[3d:1d])":   "{} 4",
		"sum(u > bool 1)":                    "{} 2",
		"sum(count_over_time(u[1h]))":        "{} 3",
		"sum(count_over_time(u[1m] @ 1000))": "",
	})
	r.commit(members("u", minutesAgo(1), "c", "region=us"))
	r.refuses(400, map[string]string{
		"sum(u > 0)":                    "add up distinct counts",
		"sum(sum by (region) (u))":      "add up distinct counts",
		`sum({__name__=~"u|v"})`:        "add up distinct counts",
		"sum(max_over_time(u:day[7d]))": "add up distinct counts",
		"sum_over_time(u[7d])":          "sum_over_time would add up distinct counts",
		"sum_over_time(sum(u)[7d:1d])":  "sum_over_time would add up distinct counts",
		"increase(u:day[7d])":           "increase would add up distinct counts",
	})
	for query, warning := range map[string]string{
		`sum(u{region="eu"}) + sum(u{region="us"})`: "counts twice",
		"count_over_time(u[3d])":                    "u has no data for 2026-12-24.",
		"u:week":                                    "u:week has no data for 2026-12-21, 2026-12-22, 2026-12-24.",
		"count_over_time(u[5m] offset 2h)":          "for the last hour only",
		"count_over_time(u[6h])":                    "widened to the days",
		"u:year":                                    "only u, u:day, u:month, u:quarter, u:week",
	} {
		r.mentions(query, r.at(now, query).Warnings, warning)
	}
}
