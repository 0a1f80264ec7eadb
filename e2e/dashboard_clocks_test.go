package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// mondayAfterALongDay returns the start of a day, at least a week ago, before which the clocks went back.
func mondayAfterALongDay(t *testing.T, zoneName string) time.Time {
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	at := time.Now().In(zone).AddDate(0, 0, -8)
	if at.IsDST() {
		summer, _ := at.ZoneBounds()
		at = summer.Add(-time.Hour)
	}
	sunday, _ := at.ZoneBounds()
	return time.Date(sunday.Year(), sunday.Month(), sunday.Day()+1, 0, 0, 0, 0, zone)
}

// tips returns what the first chart says of its last few steps, the latest first.
func (b *browser) tips(steps int) (tips []string) {
	b.t.Helper()
	b.want(".legend", "|")
	b.do(chromedp.Focus(chromedp.CSS(".plot")))
	for range steps {
		b.do(chromedp.KeyEvent(kb.ArrowLeft))
		tips = append(tips, inPage[string](b, readScript, ".tip"))
	}
	return tips
}

func TestDashboardChartsFollowTheClocks(t *testing.T) {
	monday, config := mondayAfterALongDay(t, "America/New_York"), filepath.Join(t.TempDir(), "hicam.yaml")
	configure := func(zone, retention string) {
		text := fmt.Appendf(nil, "time_zone: %s\nretention: %s\nzones: {paths: {'gs://': gcp}}", zone, retention)
		if err := os.WriteFile(config, text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	configure("America/New_York", "{windows: 400d}")
	s := startServer(t, "--config", config, "--flush-interval", "300ms")
	send := func(at time.Time, app, bytes int) {
		eventuallyOK(t, s, `{"time": %q, "tags": {"app": "a%d", "zone": "dca1"}, "counters": [{"name": "fs.bytes", "value": %d, "tags": {"path": "gs://x", "op": "read"}}]}`,
			at.Format(time.RFC3339), app, bytes)
	}
	for app := range 7 {
		send(monday.AddDate(0, 0, -5), app, 1e9)
	}
	send(monday.Add(23*time.Hour+30*time.Minute), 7, 3*86400) // the only app of its day, and too small for a colour
	eventuallyOK(t, s, `{"time": %q, "sets": [{"name": "active_users", "members": ["a", "b"]}]}`, monday.Format(time.RFC3339))
	s.AwaitDelivery()

	b := startBrowser(t)
	date := func(days int) string { return monday.AddDate(0, 0, days).Format(time.DateOnly) }
	wantTip := func(query string, steps int, when, figure string) {
		t.Helper()
		b.open(s.URL + "/?" + query)
		tips := b.tips(steps)
		for _, tip := range tips {
			if strings.HasPrefix(tip, when) && strings.HasSuffix(tip, figure) {
				return
			}
		}
		t.Errorf("at %s, no step of %s reads %s: %q", query, when, figure, tips)
	}
	wantDailyBar := func() {
		t.Helper()
		wantTip("page=egress&month="+monday.Format("2006-01"), 31, monday.Format("Mon, Jan 2, 2006"), figureOf(3*86400))
	}
	wantDailyBar() // from windows

	s.Terminate()
	configure("America/New_York", "{windows: 1h, hours: 1h}")
	s.Restart()
	eventually(t, "the roll-up to days", func() bool {
		_, body := s.Get("/v1/sum?name=fs.bytes&step=1h&from=" + date(0) + "&to=" + date(1))
		return strings.Contains(body, `"step_ms":86400000`)
	})
	wantDailyBar()
	wantTip("page=metric&name=fs.bytes&by=app&from="+date(-70)+"&to="+date(2), 3, monday.Format("Jan 2, 15:04"), "|all others|3|")
	b.open(s.URL + "/?page=metric&name=fs.bytes&from=" + date(-70) + "&to=" + date(0))
	if tip, want := b.tips(1)[0], monday.AddDate(0, 0, -1).Format("Jan 2, 15:04"); !strings.HasPrefix(tip, want) {
		t.Errorf("the last step is %s, and not the long day from %s", tip, want)
	}

	// Further west, that Monday's members start on Sunday evening.
	s.Terminate()
	configure("America/Los_Angeles", "{}")
	s.Restart()
	wantTip("page=users&each=week&first="+date(0)+"&last="+date(6), 1, monday.Format("Jan 2"), figureOf(2))
	b.wantQuietConsole()
}
