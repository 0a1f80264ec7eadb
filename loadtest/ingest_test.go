package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
	"google.golang.org/protobuf/encoding/protowire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryFormatCarriesTheSamePoints(t *testing.T) {
	w := newWorkload(3000, 200_000)
	asJSON, asProto, asRemoteWrite := jsonEncoders(w)(), protoEncoders(w)(), remoteWriteEncoders(w)()
	for _, n := range []int{0, 1, 5, 199} {
		var r request
		w.fill(&r, n)
		var batch wire.Batch
		must(t, json.Unmarshal(asJSON(&r), &batch))
		if len(batch.Counters) != 1000 || len(batch.Tags) != 6 || !bytes.Equal(asProto(&r), batch.AppendProto(nil)) {
			t.Fatalf("request %d: the protobuf is not what a client makes of the JSON's %d points", n, len(batch.Counters))
		}
		plain, err := s2.Decode(nil, asRemoteWrite(&r))
		must(t, err)
		rest := batch.Counters
		must(t, eachField(plain, func(_ protowire.Number, series []byte) error {
			labels := map[string]string{"__name__": rest[0].Name}
			maps.Copy(labels, batch.Tags)
			maps.Copy(labels, rest[0].Tags)
			var want []byte
			for _, name := range slices.Sorted(maps.Keys(labels)) {
				want = appendField(want, seriesLabels, appendField(appendField(nil, labelName, name), labelValue, labels[name]))
			}
			sample, ok := bytes.CutPrefix(series, want)
			if bits, _ := protowire.ConsumeFixed64(sample[3:]); !ok || math.Float64frombits(bits) != float64(rest[0].Value) {
				return fmt.Errorf("request %d: remote write has %q for %v", n, series, rest[0])
			}
			rest = rest[1:]
			return nil
		}))
		if len(rest) > 0 {
			t.Errorf("request %d: remote write lacks %d points", n, len(rest))
		}
	}
}

// reduceNaively sends the workload to a server that is at times busy, and that
// makes an event of each point. It returns the ledger of acknowledgements.
func reduceNaively(t *testing.T, w *workload) (*ledger, []wire.Event) {
	var mu sync.Mutex
	var events []wire.Event
	var requests int
	server := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var batch wire.Batch
		if err := json.NewDecoder(req.Body).Decode(&batch); err != nil {
			http.Error(res, err.Error(), http.StatusBadRequest)
			return
		}
		if requests++; requests == 2 {
			res.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		for _, c := range batch.Counters {
			maps.Copy(c.Tags, batch.Tags)
			delete(c.Tags, "container")
			delete(c.Tags, "host")
			events = append(events, wire.Event{Version: 1, ID: fmt.Sprint("r-", len(events)), Kind: wire.KindCounter, Name: c.Name, Tags: c.Tags, Value: c.Value})
		}
	}))
	l := newLedger(w, false)
	_, err := send(t.Context(), l, target{server.URL, http.Header{}, jsonEncoders(w)}, 2, 0)
	server.Close()
	must(t, err)
	return l, events
}

func TestCheckFindsAnyLostOrDoubledEvent(t *testing.T) {
	w := newWorkload(2000, 4000)
	sent, events := reduceNaively(t, w)
	first, rest := events[0], slices.Clip(events[1:])
	doubled, less, more, unreduced := first, first, rest[0], first
	doubled.ID = "other-0"
	less.Value--
	more.Value++
	unreduced.Tags = maps.Clone(first.Tags)
	unreduced.Tags["host"] = "h"
	for name, c := range map[string]struct {
		output []wire.Event
		byHost bool
		want   string
	}{
		"exact":                 {events, false, ""},
		"a repeat of an id":     {append(rest, first, first), false, ""},
		"lost":                  {rest, false, "wrong totals: 1,"},
		"doubled":               {append(rest, first, doubled), false, "wrong totals: 1,"},
		"moved between series":  {append(rest[1:], less, more), false, "wrong totals: 2,"},
		"host kept":             {append(rest, unreduced), false, "cannot have made"},
		"sums by host are lost": {events, true, byHostName},
	} {
		var file bytes.Buffer
		for _, e := range c.output {
			must(t, json.NewEncoder(&file).Encode(e))
		}
		path := filepath.Join(t.TempDir(), "events")
		must(t, os.WriteFile(path, file.Bytes(), 0o600))
		l := newLedger(w, c.byHost)
		l.acked = sent.acked
		must(t, readBack(t.Context(), l, sink.ReaderConfig{File: path}))
		n, err := l.check()
		if c.want == "" && (err != nil || n != 4000) || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: %d events, %v", name, n, err)
		}
	}
}

func TestEachRowIsItsMedianRun(t *testing.T) {
	run := func(server, format string, series int, cpu time.Duration) result {
		return result{server: server, format: format, series: series, usage: usage{cpu: cpu}}
	}
	got := medians([]result{
		run("a", "f", 1, 9), run("a", "g", 1, 2), run("b", "f", 1, 30),
		run("a", "f", 1, 1), run("a", "g", 1, 3), run("b", "f", 1, 20),
		run("a", "f", 1, 5), run("a", "g", 1, 4), run("b", "f", 1, 40),
		run("a", "f", 2, 7),
	})
	if want := []result{run("a", "f", 1, 5), run("a", "g", 1, 3), run("b", "f", 1, 30), run("a", "f", 2, 7)}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestTable(t *testing.T) {
	row := func(server string, series int, cpu time.Duration, rss int64) result {
		return result{server, "f", series, 10_000_000, 500_000, 4 * time.Second, usage{cpu, rss}}
	}
	got := table([]result{
		row("HiCam", 100_000, time.Second, 50<<20), row(peerName, 100_000, 12*time.Second, 100<<20),
		row("HiCam", 1_000_000, 2*time.Second, 50<<20+150*900_000), row(peerName, 1_000_000, 17*time.Second, 100<<20+465*900_000),
	})
	want := `| 100,000 | HiCam | f | 10.00 M | 12.0× | 2.50 M | 20.0 | 50 MiB |  |
| 100,000 | vmagent | f | 0.83 M | 1.0× | 2.50 M | 20.0 | 100 MiB |  |
| 1,000,000 | HiCam | f | 5.00 M | 8.5× | 2.50 M | 20.0 | 178 MiB | 150 B |
| 1,000,000 | vmagent | f | 0.59 M | 1.0× | 2.50 M | 20.0 | 499 MiB | 465 B |
`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s", got)
	}
}
