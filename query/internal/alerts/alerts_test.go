package alerts

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

const (
	minute    = time.Minute
	hourQuota = "quotas: [{per: user, period: 1h, limit: 1kB}]\n"
)

func TestQuotasAgreeWithAModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	word := func(letters ...string) (w string) {
		for range 1 + rng.IntN(3) {
			w += letters[rng.IntN(len(letters))]
		}
		return w
	}
	g, sums := newRig(t, ""), map[string]int64{}
	var events []wire.Event
	for range 400 {
		user, op, value := word("a", ".", "(", "*"), []string{"read", "write"}[rng.IntN(2)], rng.Int64N(20)
		if events = append(events, g.event(minute, value, "user", user, "op", op)); op == "read" {
			sums[user] += value
		}
	}
	g.commit(append(events, g.event(minute, 1e9, "op", "read"))...) // nobody's
	g.after(0)
	for range 25 {
		limits := map[string]string{}
		for range 1 + rng.IntN(6) {
			limits[word("a", ".", "(", "*")] = []string{"0", "20B", "60B", "unlimited"}[rng.IntN(4)]
		}
		yaml := "quotas:\n- per: user\n  period: day\n  where: {op: r*}\n  limits:\n"
		for pattern, limit := range limits {
			yaml += fmt.Sprintf("    %q: %s\n", pattern, limit)
		}
		var want []string
		for user, sum := range sums {
			if limit, ok := map[string]int64{"0": 0, "20B": 20, "60B": 60}[limitOf(user, limits)]; ok && sum > limit {
				want = append(want, user)
			}
		}
		t.Log(limits)
		g.configure(yaml)
		g.want(2*minute, want...)
	}
}

func limitOf(user string, limits map[string]string) string {
	if limit, named := limits[user]; named && !strings.Contains(user, "*") {
		return limit
	}
	best := ""
	for pattern := range limits {
		if strings.Contains(pattern, "*") && config.Match(pattern, []byte(user)) && (len(pattern) > len(best) || len(pattern) == len(best) && pattern < best) {
			best = pattern
		}
	}
	return limits[best]
}

func TestCalendarQuotasEndWithTheirPeriodInTheConfiguredZone(t *testing.T) {
	g := newRig(t, `
time_zone: Asia/Tokyo
quotas:
- {per: user, period: day, limits: {daily: 1GiB}}
- {per: app, period: week, limit: 1GB}
- {per: user, period: month, limits: {monthly: 1GB}}`)
	// It is 21:00 in Tokyo, where the week began 69 hours ago.
	g.commit(g.event(0, 3<<29, "user", "daily"), g.event(20*24*time.Hour, 1e9, "user", "monthly"),
		g.event(69*time.Hour, 2e9, "app", "weekly"), g.event(70*time.Hour, 2e9, "app", "sunday"))
	s := g.want(0, "daily", "weekly") // at the limit is not over it
	if got := s.Alerts[1].Summary; got != "User daily has moved 1.5 GiB today; the quota is 1 GiB" {
		t.Error(got)
	}
	g.want(3*time.Hour-time.Second, "daily", "weekly")
	g.commit(g.event(0, 1, "user", "monthly")) // the month's last bytes are checked after midnight
	g.want(15*time.Second, "daily", "weekly", "monthly")
	g.want(2*minute, "weekly")
	g.want(4 * 24 * time.Hour)
}

func TestASlidingQuotaDoesNotFlapWhileReportsAreLate(t *testing.T) {
	g := newRig(t, "quotas: [{per: user, period: 10m, limit: 950B}]")
	for i := range 10 {
		g.commit(g.event(time.Duration(i+1)*minute, 100, "user", "steady"))
	}
	for range 5 {
		g.want(0, "steady")
		g.want(minute, "steady") // the oldest minute has left, and the newest has not come
		g.commit(g.event(minute, 100, "user", "steady"))
	}
	g.want(3 * minute)
}

func TestALinkFiresAtOnceAndResolvesWhenItsWindowsHaveClosed(t *testing.T) {
	g := newRig(t, "link_limits: [{from: 'dc*', to: '*', rate: 8Mbit/s, over: 2m}]")
	g.after(0)
	g.after(10*minute + 30*time.Second)
	between := func(ago time.Duration, value int64, from, to string) wire.Event {
		return g.event(ago, value, "src_zone", from, "dst_zone", to)
	}
	g.commit(
		between(0, 180e6, "dc1", "gcp"), between(2*minute, 60e6, "dc2", "gcp"), between(3*minute, 60e6, "dc2", "gcp"),
		between(0, 1e12, "gcp", "dc1"), between(0, 1e12, "dc1", "dc1"), between(0, 1e12, "dc1", "unknown"), between(5*minute, 1e12, "dc3", "gcp"))
	a := g.want(0, "dc1gcp").Alerts[0]
	if a.Value != 1.5e6 || a.Limit != 1e6 || a.Summary != "dc1 → gcp carries 12 Mbit/s (1.5 MB/s) over 2m; the limit is 8 Mbit/s" {
		t.Errorf("%+v", a)
	}
	for range 13 {
		g.want(15*time.Second, "dc1gcp")
	}
	g.want(30 * time.Second)
}

func TestDoubtResolvesNothingButStillFires(t *testing.T) {
	for name, spoil := range map[string]func(*rig){
		"a stalled feed":    func(g *rig) { g.spoil = func(f *ask.Feed) { f.Stalled = true } },
		"a feed that lags":  func(g *rig) { at := g.now; g.spoil = func(f *ask.Feed) { f.AsOf = at } },
		"silence":           func(g *rig) { at := g.now; g.spoil = func(f *ask.Feed) { f.LastEvent = at } },
		"a gap":             func(g *rig) { g.spoil = func(f *ask.Feed) { f.Gaps = []ask.Gap{{To: f.AsOf.Add(-minute)}} } },
		"a restart":         func(g *rig) { g.restart(); g.spoil = func(f *ask.Feed) { *f = ask.Feed{} } },
		"a failed question": func(g *rig) { g.failure = errors.New("out of memory") },
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, hourQuota+"link_limits: [{from: a, to: b, rate: 1B/s}]\nalerts: {max_silence: 10m}")
			g.commit(g.event(0, 2000, "user", "old", "src_zone", "a", "dst_zone", "b"))
			g.want(time.Second, "old", "ab")
			g.want(3*minute, "old", "ab")
			spoil(g)
			s := g.want(2*time.Hour, "old", "ab")
			if !s.Alerts[0].Since.Equal(noon.Add(time.Second)) {
				t.Errorf("it fires since %v", s.Alerts[0].Since)
			}
			g.commit(g.event(0, 2000, "user", "new"))
			if g.failure == nil {
				g.want(time.Second, "old", "ab", "new")
			} else if len(s.Problems) != 2 || !strings.Contains(s.Problems[0], "out of memory") {
				t.Errorf("the problems are %q", s.Problems)
			}
			g.spoil, g.failure = nil, nil
			g.after(minute)
			g.want(2*minute, "new")
		})
	}
}

func TestSendersGetTimeToCatchUpAfterARestart(t *testing.T) {
	g := newRig(t, hourQuota)
	g.commit(g.event(0, 2000, "user", "etl"))
	g.want(time.Second, "etl")
	g.restart()
	if !g.want(2*time.Hour, "etl").Stale || !g.want(minute, "etl").Stale || g.want(minute).Stale {
		t.Error("stale is not set for two report intervals exactly")
	}
}

func TestAnUnknownTagIsAProblemAndARemovedRuleResolves(t *testing.T) {
	g := newRig(t, hourQuota)
	g.commit(g.event(0, 2000, "user", "etl"))
	g.want(time.Second, "etl")
	g.configure("quotas: [{per: owner, period: day, limit: 0}]")
	g.want(time.Second)
	if s := g.want(time.Second); len(s.Problems) != 1 || !strings.Contains(s.Problems[0], `"owner"`) || strings.Count(g.log.String(), "has a problem") != 1 {
		t.Errorf("the problems are %q, and the log:\n%s", s.Problems, &g.log)
	}
}

func TestAFloodOfAlertsIsCappedAndSaysSo(t *testing.T) {
	g := newRig(t, "quotas: [{per: app, period: day, limit: 0}]")
	for _, base := range []int64{1, 1e6} { // the second lot outranks the first
		var events []wire.Event
		for i := range int64(maxPerRule + 5) {
			events = append(events, g.event(0, base+i, "app", fmt.Sprint(base+i)))
		}
		g.commit(events...)
		s := g.after(5 * minute)
		if len(s.Alerts) != maxPerRule || len(s.Problems) != 1 || len(g.ledger.alerts) != maxPerRule {
			t.Fatalf("%d of %d alerts fire; problems: %q", len(s.Alerts), len(g.ledger.alerts), s.Problems)
		}
	}
}

func openWith(t *testing.T, content string) (dir string, _ error) {
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "alerts.json"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := New(Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	return dir, err
}

func TestANewerFileIsRefused(t *testing.T) {
	if _, err := openWith(t, `{"version": 2, "alerts": 7}`); err == nil || !strings.Contains(err.Error(), "has version 2") {
		t.Error(err)
	}
}

func TestADamagedFileIsSetAside(t *testing.T) {
	for _, content := range []string{`{"version": 1, "ale`, `{}`} {
		dir, err := openWith(t, content)
		if aside, _ := os.ReadDir(filepath.Join(dir, "damaged")); err != nil || len(aside) != 1 {
			t.Errorf("%s: %v, with %v set aside", content, err, aside)
		}
	}
}
