package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func inPanel(title string) string { return fmt.Sprintf("section[data-key=%q]", title) }

func figureOf(n any) string { return fmt.Sprintf("|%v|", n) }

func TestDashboardAnswersEmbedded(t *testing.T) {
	s, now := startShown(t)
	b := startBrowser(t)
	b.open(s.URL)
	b.want("h1", "No file-system traffic yet")
	sendShown(t, s, now)
	wantShownTraffic(b) // with no reload
	wantShownPlacement(b)
	wantShownUsers(b, now)
	wantChartsToBeRead(b, s, now)
	b.wantQuietConsole()
}

func TestDashboardAnswersThroughKafka(t *testing.T) {
	kafka := sharedKafka(t)
	topics := []string{"--kafka", kafka.Addr, "--topic-prefix", "shown-" + rand.Text(), "--topic-partitions", "2"}
	reducer, now := startShown(t, append(topics, "--role", "reducer")...)
	query, _ := startShown(t, append(topics, "--role", "query")...)
	sendShown(t, reducer, now)
	b := startBrowser(t)
	b.open(query.URL)
	wantShownTraffic(b)
	wantShownPlacement(b)
	wantShownUsers(b, now)

	kafka.Stop()
	b.want("#notices", "The feed of sets has stalled. Its figures are from ")
	b.want(inPanel("Today"), figureOf(50), "As of ", " ago")
	if notices := inPage[string](b, readScript, "#notices"); strings.Count(notices, "stalled") > 2 {
		t.Errorf("two feeds give these notices: %s", notices)
	}
	b.wantQuietConsole()
}

func wantShownTraffic(b *browser) {
	b.t.Helper()
	crosses := func(f shownFlow) bool { return strings.HasPrefix(f.dataset, "gs:") != (f.zone == "gcp") }
	toCloud := func(f shownFlow) bool { return crosses(f) && (f.op == "read") == (f.zone == "gcp") }
	tops := map[string]func(shownFlow) string{
		"Top apps": func(f shownFlow) string { return f.app }, "Top users": func(f shownFlow) string { return f.user },
		"Top hosts": func(f shownFlow) string { return f.host }, "Top datasets": func(f shownFlow) string { return f.dataset },
		"Top paths": func(f shownFlow) string { return f.dataset + f.partition },
	}
	b.want(inPanel("Read"), figureOf(shownBytes(func(f shownFlow) bool { return f.op == "read" })))
	b.want(inPanel("Written"), figureOf(shownBytes(func(f shownFlow) bool { return f.op == "write" })))
	b.want(inPanel("Across zones"), figureOf(shownBytes(crosses)))
	for title, key := range tops {
		b.want(inPanel(title), shownRanking(key)...)
	}
	b.want(inPanel("Throughput"), figureOf(markup), "still filling")
	b.want(inPanel("Firing alerts"), "App "+markup+" has moved 4.32 kB today")

	b.click(inPanel("Top apps")+" a", markup)
	b.want("h1", markup)
	b.want(inPanel("Latency"), figureOf(markup))
	b.want(inPanel("Read"), figureOf(4321))
	wantNoMarkup(b)
	b.click("#nav a", "Metrics")
	b.click("td a", markup)
	b.want(inPanel("Over the range"), "|7|1.5|1.5|1.5|")
	wantNoMarkup(b)

	// Who is filling the link?
	b.click("#nav a", "Overview")
	b.click(inPanel("Between zones")+" a", "dca1 → gcp")
	b.want(inPanel("Across zones"), figureOf(shownBytes(toCloud)), "100% of all")
	for title, key := range tops {
		b.want(inPanel(title), shownRanking(func(f shownFlow) string { return map[bool]string{true: key(f)}[toCloud(f)] })...)
	}
	b.do(chromedp.Reload()) // the URL holds the filter
	b.want(inPanel("Across zones"), figureOf(shownBytes(toCloud)))

	// What does this app do?
	b.click("#nav a", "Apps")
	b.do(chromedp.SendKeys(chromedp.CSS("input[name=find]"), "RAI"+kb.Enter))
	b.want(inPanel("By bytes moved"), "|train|ml|gcp|557000000001|", "|100%|")
	b.click(inPanel("By bytes moved")+" a", "train")
	b.want(inPanel("Reads"), "|"+shownTrips+"/day=1|400000000000|", "|"+shownTrips+"/day=2|150000000000|")
	b.want(inPanel("Writes"), "|gs://lake/models|7000000001|")
	b.want(inPanel("Between zones"), "|dca1 → gcp|550000000000|")
	b.want(inPanel("Calls"), "|open|300|6|0.5|0.9|0.99|")
	b.click(inPanel("Reads")+" a", shownTrips+"/day=2")
	b.want(inPanel("Written by"), "|load|50000000000|")
	b.want(inPanel("Read by"), "|train|150000000000|")
}

func wantShownPlacement(b *browser) {
	b.t.Helper()
	b.click("#nav a", "Datasets")
	reads := shownRanking(func(f shownFlow) string { return map[bool]string{true: f.dataset}[f.op == "read"] })
	b.want(inPanel("Heat map"), reads...)
	b.want(inPanel("Hot"), reads...)
	b.want(inPanel("Cold"), "|hdfs://nn1/legacy|40 days ago|never|")
	// 550 GB read at 0.02 cost 11.00. After a move, the 50 GB written cost 1.00.
	b.want(inPanel("Read mostly from another zone"), "|"+shownTrips+"|dca1|gcp 100%|550000000000|11.00|10.00 in gcp")
	b.click(".choices a", "Partitions")
	b.want(inPanel("Heat map"), shownRanking(func(f shownFlow) string { return map[bool]string{true: f.dataset + f.partition}[f.op == "read"] })...)
	wantNoMarkup(b)

	b.click("#nav a", "Egress")
	b.want(inPanel("Cost"), figureOf("13.00"))
	b.want(inPanel("Unpriced"), figureOf(30_000_000_003))
	b.want(inPanel("Who pays"), "|ml|7000000001|0|550000000000|11.00|", "|etl|50000000000|30000000003|100000000000|2.00|", figureOf(markup))
	wantNoMarkup(b)
	b.click(".choices a", "By owner")
	b.want(inPanel("Who pays"), "|research|7000000001|0|550000000000|11.00|")
	// What would be saved is put on the page instead.
	inPage[bool](b, `() => {
		URL.createObjectURL = (blob) => (blob.text().then((text) => (document.querySelector(".brand").textContent = text)), "");
		HTMLAnchorElement.prototype.click = () => {};
		return true;
	}`)
	b.click("button", "Download CSV")
	b.want(".brand", "research,dca1,gcp,priced,")
	b.do(chromedp.Reload())

	b.click("#nav a", "Status")
	b.want(inPanel("Feeds"), "|metrics|following|", "|sets|following|")
}

func wantShownUsers(b *browser, now time.Time) {
	b.t.Helper()
	b.click("#nav a", "Active users")
	quarter := time.Date(now.Year(), (now.Month()-1)/3*3+1, 1, 0, 0, 0, 0, now.Location())
	for title, daysAgo := range map[string]int{
		"Online now": 0, "Today": 0, "This week": (int(now.Weekday()) + 6) % 7, "This month": now.Day() - 1,
		"This quarter": now.YearDay() - quarter.YearDay(), "In the range": 29,
	} {
		b.want(inPanel(title), figureOf(len(shownUsers(daysAgo, 0))))
	}
	b.want(inPanel("slices"), "|eu|40|"+markup+"|20|")
	b.want(inPanel("Retention"), fmt.Sprintf("|Cohort| %d|", len(shownUsers(13, 7))), "|In both|43|") // users 49 to 91
	wantNoMarkup(b)

	b.click(".choices a", "7d")
	b.want(inPanel("In the range"), figureOf(len(shownUsers(6, 0))))
	b.do(chromedp.SendKeys(chromedp.CSS("input[name=member]"), "6"+kb.Enter))
	b.want(inPanel("Was this one active?"), "|Yes|", now.Format("Jan 2, 2006, "))
	b.do(chromedp.Evaluate[chromedp.Void](`document.querySelector("input[name=member]").value = "140"; document.querySelector("form[data-key=member]").requestSubmit()`))
	b.want(inPanel("Was this one active?"), "|No|", now.AddDate(0, 0, -13).Format("Jan 2, 2006"))
	b.click("a.button", "Wall mode")
	b.want(".wall "+inPanel("Today"), figureOf(50))
}

func wantNoMarkup(b *browser) {
	b.t.Helper()
	if inPage[bool](b, `() => Boolean(window.injected || document.querySelector("main img, .injected, svg :not(path)"))`) {
		b.t.Errorf("a tag became markup at %s", inPage[string](b, "() => location.href"))
	}
}

// wantChartsToBeRead reads a step's exact rate by keyboard, and tries each way of choosing a time.
func wantChartsToBeRead(b *browser, s *server, now time.Time) {
	b.open(s.URL + "/?page=app&app=copy&from=-15m")
	b.want(inPanel("Throughput"), "|write|")
	b.do(chromedp.Focus(chromedp.CSS(".plot")))
	rate := fmt.Sprintf("|write|%v", int64(100e9)/60)
	eventually(b.t, "the step with the bytes", func() bool {
		b.do(chromedp.KeyEvent(kb.ArrowLeft))
		return strings.Contains(inPage[string](b, readScript, ".tip"), rate)
	})
	b.do(chromedp.KeyEvent(kb.Enter))
	b.want(inPanel("Written"), figureOf(int64(100e9)), "1.55 GiB/s on average")
	b.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	b.want(".heading a[aria-current]", "15m")
	b.click("a.action", "zoom to its traffic")
	b.want(inPanel("Written"), "1.55 GiB/s on average")

	// The picker reaches the day on which the old app ran, and a drag over the last third of it leaves its noon out.
	b.open(s.URL + "/?page=app&app=old")
	b.click("summary", "Custom")
	inPage[string](b, `(from, to) => [from, to].map((day, i) => (document.querySelectorAll("details input")[i].value = day + "T00:00")).join()`,
		now.AddDate(0, 0, -40).Format(time.DateOnly), now.AddDate(0, 0, -39).Format(time.DateOnly))
	b.click("button", "Apply")
	b.want(inPanel("Read"), figureOf(int64(9e9)))
	b.want(inPanel("Throughput"), "|read|")
	box := inPage[struct{ X, Y, Width float64 }](b, `() => (({ x, y, width }) => ({ X: x, Y: y, Width: width }))(document.querySelector(".plot").getBoundingClientRect())`)
	b.do(chromedp.DragAndDropXY(box.X+0.67*box.Width, box.Y+20, box.X+0.999*box.Width, box.Y+20))
	b.want("summary", "16:00 – ")
	b.want(inPanel("Read"), figureOf(0))
}

func TestDashboardGuidesANewcomerAndTellsOfTrouble(t *testing.T) {
	s, now := startShown(t)
	target, _ := url.Parse(s.URL)
	proxy, counted := httputil.NewSingleHostReverseProxy(target), make(chan struct{})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	// Under a prefix, with a gap in every answer, and with a quarter that takes as long to count as the test likes.
	front := httptest.NewServer(http.StripPrefix("/hicam", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Get("period") == "quarter" {
			_, _ = io.WriteString(w, `{"progress":0.4}`+"\n")
			w.(http.Flusher).Flush()
			select {
			case <-counted:
			case <-req.Context().Done():
			}
			_, body := s.Get(req.URL.RequestURI())
			_, _ = io.WriteString(w, body)
			return
		}
		if _, body := s.Get(req.URL.RequestURI()); strings.Contains(body, `"gaps":[]`) {
			_, _ = io.WriteString(w, strings.ReplaceAll(body, `"gaps":[]`, fmt.Sprintf(`"gaps":[{"to":%q,"detail":"expired"}]`, now.Format(time.RFC3339))))
			return
		}
		proxy.ServeHTTP(w, req)
	})))
	t.Cleanup(front.Close)
	b := startBrowser(t)
	paste := func() {
		b.want("pre", "curl ")
		if out, err := exec.Command("sh", "-c", inPage[string](b, readScript, "pre")).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	b.open(front.URL + "/hicam/")
	paste()
	b.want(inPanel("Top apps"), "|my-first-app|1048576|")
	b.want(inPanel("Throughput"), "events lost")
	for _, page := range []string{"Apps", "Datasets", "Egress", "Metrics", "Status", "Active users"} {
		b.click("#nav a", page) // waits for the page before, whose errors the console would have
	}
	paste()
	b.want(inPanel("This quarter"), "Counting: 40%")
	close(counted)
	b.want(inPanel("This quarter"), figureOf(3))
	b.wantQuietConsole()

	s.Kill()
	b.want("#badges", "Offline")
	b.want(inPanel("Today"), figureOf(3), "As of ")
	s.Restart()
	b.want("#badges", "Live")
}
