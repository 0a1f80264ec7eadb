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
	year, month, day := time.Now().In(zone).Date()
	monday := time.Date(year, month, day-7, 0, 0, 0, 0, zone)
	for monday.Sub(monday.AddDate(0, 0, -1)) != 25*time.Hour {
		monday = monday.AddDate(0, 0, -1)
	}
	return monday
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
	restart := func(zone, retention string) {
		b.open("about:blank") // a page that asked meanwhile would complain
		s.Terminate()
		configure(zone, retention)
		s.Restart()
	}
	wantDailyBar() // from windows

	restart("America/New_York", "{windows: 1h, hours: 1h}")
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
	restart("America/Los_Angeles", "{}")
	wantTip("page=users&each=week&first="+date(0)+"&last="+date(6), 1, monday.Format("Jan 2"), figureOf(2))
	b.wantQuietConsole()
}

// A chart of the last minutes is drawn again, one step further on, whenever a minute turns.
func TestAChartsCursorKeepsItsTimeAsTheChartMovesOn(t *testing.T) {
	s, b := startServer(t), startBrowser(t)
	b.open(s.URL)
	inPage[bool](b, `() => Boolean(import("./assets/cursor.js").then(({ cursor }) => {
		const plot = document.createElement("div"), read = [];
		plot.append(document.createElement("div"));
		const chart = (first) => cursor({ edges: [0, 1, 2, 3, 4].map((i) => first + i), series: [], when: (from) => from + "m" }, (time) => (time - first) / 4, -1);
		const note = () => read.push(plot.querySelector(".tip").textContent + " " + plot.querySelector(".band").style.width);
		for (const shiftKey of [false, false, true]) chart(10).onkeydown({ currentTarget: plot, key: "ArrowLeft", shiftKey, preventDefault() {} });
		note();
		for (const first of [10, 11, 12, 13]) {
			chart(first).onpatched({ currentTarget: plot });
			note();
		}
		document.body.append(Object.assign(document.createElement("p"), { id: "read", textContent: read.join(", ") + "." }));
	}))`)
	b.want("#read", ".")
	if got, want := inPage[string](b, readScript, "#read"), "11m 50%, 11m 50%, 11m 50%, 12m 25%, 13m 25%."; got != want {
		t.Errorf("the cursor's step and stretch were %s, want %s", got, want)
	}
}
