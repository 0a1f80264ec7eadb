package api

// These tests of hicam top and hicam report are here because they need the real API.

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"

	"github.com/hicam/hicam/internal/console"
	"github.com/hicam/hicam/internal/remote"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

func (r *rig) traffic() remote.Server {
	byHost := moved(now, 6<<30, "read", "cloud", "dc", "host=h7", "app=train")
	byHost.Name = "fs.bytes_by_host"
	r.commit(byHost,
		moved(now, 6<<30, "read", "cloud", "dc", "app=train", "user=ml", "dataset=gs://lake/trips"),
		moved(now, 1<<30, "write", "dc", "dc", "app=train", "user=ml", "dataset=hdfs://nn/models"),
		moved(now, 3<<30, "write", "dc", "moon", "app=load", "user=etl", "dataset=s3://far"),
	)
	return remote.Server{URL: r.url}
}

func TestTopPrintsWhoMovesBytes(t *testing.T) {
	r := newRig(t, "")
	top := console.Top{Server: r.traffic(), By: []string{"app"}, Last: "30s", Rows: 20}
	printed := func() string {
		var out strings.Builder
		must(0, top.Print(t.Context(), &out))
		return out.String()
	}
	r.equal("by app", printed(), `Bytes by app, last 30s
fs.bytes from 2026-12-25 10:00:00 to 10:01:00 +05:30, still filling from 09:59:00
Total 341 MiB/s, 10.0 GiB: read 6.00 GiB, written 4.00 GiB, across zones 9.00 GiB

FROM   TO          RATE  SHARE      READ   WRITTEN
cloud  dc     205 MiB/s    60%  6.00 GiB         -
dc     moon   102 MiB/s    30%         -  3.00 GiB
dc     dc    34.1 MiB/s    10%         -  1.00 GiB

APP         RATE  SHARE      READ   WRITTEN  CROSS-ZONE  BUSIEST LINK
train  239 MiB/s    70%  6.00 GiB  1.00 GiB    6.00 GiB  cloud -> dc
load   102 MiB/s    30%         -  3.00 GiB    3.00 GiB  dc -> moon
`)
	top.By = []string{"host"}
	r.mentions("by host", printed(), "fs.bytes_by_host", "\nh7 ")
	top.By, top.Op, top.Where, top.Rows = []string{"user", "link"}, "write", []string{"user=ml", "user=etl"}, 1
	_, table, _ := strings.Cut(printed(), "USER")
	r.equal("one row", strings.Fields(table)[7:], "[etl dc moon 102 MiB/s 75% - 3.00 GiB 3.00 GiB]")

	var events []wire.Event
	for i := range 30 {
		events = append(events, moved(now, 1024, "write", "dc", "dc", fmt.Sprintf("path=%s%02d", strings.Repeat("/é", 1300), i), "user=ml"))
	}
	r.commit(events...)
	top.By, top.Rows = []string{"path"}, 40
	r.equal("rows with the longest of paths", strings.Count(printed(), "1.00 KiB"), 30)

	r.commit(moved(now, 1, "write", "dc", "", "app=stray", "user=ml"))
	top.By = []string{"app"}
	r.mentions("a link without a zone", strings.Join(strings.Fields(printed()), " "), "dc unknown", "dc -> unknown")
}

func TestReportPrintsTheBill(t *testing.T) {
	r := newRig(t, linkPrices)
	server := r.traffic()
	var out, notes strings.Builder
	must(0, console.Report(t.Context(), server, nil, false, &out, &notes))
	r.equal("the table", out.String(), `fs.bytes from 2026-12-01T00:00:00+05:30 up to 2027-01-01T00:00:00+05:30

USER  FROM            TO    SINCE                BYTES    USD/GB   USD
ml    cloud           dc    2026-12-24   6,442,450,944      0.08  0.52
ml    dc              dc                 1,073,741,824     local  0.00
ml    subtotal                           7,516,192,768            0.52

etl   dc              moon               3,221,225,472  unpriced     -

      total                             10,737,418,240            0.52
      of it unpriced                     3,221,225,472               -

Each line is rounded. Unrounded, the total is 0.51539607552 USD.
`)
	r.mentions("the notes", notes.String(), "No data on 2026-12-01/2026-12-24.", "3,221,225,472 bytes have no price", "may still grow")
	out.Reset()
	must(0, console.Report(t.Context(), server, url.Values{"by": {"user", "app"}}, true, &out, &notes))
	_, want := r.get("/v1/report?by=user,app&format=csv")
	r.equal("CSV", out.String(), string(want))
}

func TestUsersTextSendsNoEscapes(t *testing.T) {
	r := newRig(t, "")
	const odd = "\x1b[2J\u009b\a\r\u202e"
	r.commit(moved(now, 1, "read", "z"+odd, "dc", "user=u"+odd, odd+"=x"))
	r.feed.Store(&ask.Feed{AsOf: now, Gaps: []ask.Gap{{To: now, Detail: odd}}})
	server := remote.Server{URL: r.url}
	var out strings.Builder
	for _, by := range [][]string{{"user", odd}, {"missing"}} {
		_, _ = fmt.Fprintln(&out,
			console.Top{Server: server, By: by, Last: "5m", Rows: 5}.Print(t.Context(), &out),
			console.Report(t.Context(), server, url.Values{"by": by}, false, &out, &out),
			console.Report(t.Context(), server, url.Values{"by": by}, true, &out, &out))
	}
	if strings.ContainsAny(out.String(), "\x1b\u009b\a\r\u202e") || strings.Count(out.String(), `u\x1b[2J\u009b\a\r\u202e`) != 3 {
		t.Errorf("%q", out.String())
	}
}

// A watchedScreen keeps the text of the frame last shown.
type watchedScreen struct {
	tcell.SimulationScreen
	text atomic.Value
}

func (s *watchedScreen) Show() {
	var text strings.Builder
	width, height := s.Size()
	for i := range width * height {
		cell, _, _ := s.Get(i%width, i/width)
		text.WriteString(cell)
	}
	s.text.Store(text.String())
}

func TestTheLiveViewFollowsDataAndKeys(t *testing.T) {
	r := newRig(t, "")
	screen := &watchedScreen{SimulationScreen: tcell.NewSimulationScreen("")}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		ended <- console.Top{Server: remote.Server{URL: r.url}, By: []string{"app"}, Last: "5m"}.Live(ctx, screen, 10*time.Millisecond)
	}()
	await := func(want, unwanted string) {
		t.Helper()
		for ; ; time.Sleep(5 * time.Millisecond) {
			text, _ := screen.text.Load().(string)
			if strings.Contains(text, want) && !strings.Contains(text, unwanted) {
				return
			} else if ctx.Err() != nil {
				t.Fatalf("no %q without %q in %q (%v)", want, unwanted, text, <-ended)
			}
		}
	}
	typed := func(r rune) { screen.InjectKey(tcell.KeyRune, r, 0) }
	await("nothing is stored yet", "train")
	r.traffic()
	await("train", "/v1/metrics")
	screen.InjectKey(tcell.KeyDown, 0, 0)
	screen.InjectKey(tcell.KeyEnter, 0, 0)
	await("s3://far", "gs://lake")
	screen.InjectKey(tcell.KeyEsc, 0, 0)
	typed('d')
	typed('w')
	await("hdfs://nn/models", "gs://lake")
	typed('x')
	typed('+')
	await("last 15m, where op=write cross_zone=true", "hdfs://")
	await("s3://far", "hdfs://")
	r.feed.Store(&ask.Feed{AsOf: now.Add(-time.Hour), Stalled: true})
	await("The feed is stalled", "are old")
	r.configure("query: {max_rows: 1}")
	r.commit(moved(now, 1, "write", "dc", "cloud"))
	await("The figures below are old", "Asking")
	typed('q')
	r.equal("leaving", []error{<-ended, ctx.Err()}, "[<nil> <nil>]")
}
