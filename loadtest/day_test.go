package main

import (
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hicam/hicam/internal/reporting"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

func TestDayHasItsContainersAndItsSliceIsLikeIt(t *testing.T) {
	const span, oneIn = 12 * time.Minute, 20
	day, containers := planDay(span), 0
	for _, a := range day {
		containers += a.size
	}
	if len(day) != 400_000 || containers != 6_700_000 {
		t.Errorf("%d apps, %d containers", len(day), containers)
	}
	want := oneIn * dayLength.Seconds() / span.Seconds()
	if byContainers, byApps := timesOver(day, sliceOf(day, span, oneIn), span); math.Abs(byContainers/want-1) > 0.15 || math.Abs(byApps/want-1) > 0.15 {
		t.Errorf("the day is %.0f and %.0f times its slice, want about %.0f", byContainers, byApps, want)
	}
}

// acknowledger is a reducer that takes everything, without a network.
type acknowledger struct{}

func (acknowledger) RoundTrip(*http.Request) (*http.Response, error) {
	res := httptest.NewRecorder()
	res.Header().Set(wire.HomeHeader, "home")
	_, _ = res.WriteString(`{"accepted": 1}`)
	return res.Result(), nil
}

func TestDaySimulatesWhatARealReporterSends(t *testing.T) {
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	must(t, err)
	defer decompressor.Close()
	synctest.Test(t, func(t *testing.T) {
		type sent struct {
			at   time.Duration
			body string
		}
		origin := time.Now()
		note := func(at time.Time, b *wire.Batch) sent {
			b.ID = ""
			return sent{at.Sub(origin), string(b.AppendProto(nil))}
		}
		a := appPlan{number: 7, size: 1, paths: 30, life: 3 * time.Minute}
		var actual, simulated []sent
		must(t, a.workers(origin)[0].live(t.Context(), "http://reducer", &wiretap{acknowledger{}, decompressor, func(b *wire.Batch, _ int) {
			actual = append(actual, note(time.Now(), b))
		}}))

		w := a.workers(origin)[0]
		w.jitter = (actual[0].at + defaultInterval - reporting.AppOffset(a.id(), defaultInterval)) % defaultInterval
		for from := w.start; from.Before(w.exit); from = w.reportAfter(from) {
			for _, b := range w.report(from, w.reportAfter(from)) {
				simulated = append(simulated, note(w.reportAfter(from), b))
			}
		}
		if w.jitter >= reporting.MaxJitter(defaultInterval) || len(actual) < 16 || !slices.Equal(actual, simulated) {
			t.Errorf("with a jitter of %v, the reporter's %d batches are not the %d simulated ones", w.jitter, len(actual), len(simulated))
		}
	})
}

func TestDayReplayComesOutWhole(t *testing.T) {
	l := newDayLedger()
	apps := []appPlan{{number: 1, size: 4, paths: 3, start: -time.Minute, life: 2 * time.Minute}, {number: 2, size: 2, paths: 5, start: time.Second, life: 5 * time.Minute}}
	must(t, trialFlags{}.withServer(t.Context(), nil, append([]string{"--flush-interval=50ms"}, loneReducer...), func(s *server) error {
		origin := pastOrigin(time.Hour)
		r := &replay{url: s.url, origin: origin, end: origin.Add(80 * time.Second), speed: 100, ledger: l}
		must(t, r.run(t.Context(), workersOf(apps, origin)))
		_, err := s.stop(syscall.SIGTERM)
		must(t, err)
		return eachEvent(t.Context(), sink.ReaderConfig{File: filepath.Join(s.dir, eventsFile)}, l.observe)
	}))
	must(t, l.check())
	if sums := l.byApp("fs.bytes"); len(sums) != 2 || !reflect.DeepEqual(sums, l.byApp(byHostName)) || l.batches < 30 {
		t.Errorf("%d batches, with %v", l.batches, sums)
	}

	l.enter(&wire.Batch{Counters: []wire.Counter{{Name: "lost", Value: 1}}}, 0)
	l.observe(sink.Event{Event: wire.Event{Name: "stray", Buckets: []wire.Bucket{{Count: 1}}}})
	if err := l.check(); err == nil || !strings.Contains(err.Error(), "wrong sums: 2 of") {
		t.Errorf("a lost point and a stray event give %v", err)
	}
}

func TestDayClaimsFail(t *testing.T) {
	r := &dayRun{dayLedger: newDayLedger(), delays: waits{time.Second}}
	*r.entry(entryKey{pointKey: pointKey{name: byHostName}}) = entry{points: 30, events: 30}
	e := r.entry(entryKey{})
	*e = entry{points: 30, events: 1}
	if got := failing([]claim{r.merged(), r.keptTime()}); got != nil {
		t.Errorf("claims %v fail", got)
	}
	e.points, r.delays = 29, waits{4 * time.Second}
	if got := failing([]claim{r.merged(), r.keptTime()}); len(got) != 2 {
		t.Errorf("only claims %v fail", got)
	}
}
