package demo

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func TestHistoryHasNoGapAndNoStretchSpansMidnight(t *testing.T) {
	for _, start := range []time.Time{time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 1, 0, 41, 7, 5, time.UTC)} {
		reached := start
		for from, to := range (&simulation{start: start}).stretches() {
			if !to.Equal(reached) || !from.Before(to) || from.Day() != to.Add(-1).Day() {
				t.Fatalf("%v to %v comes before %v", from, to, reached)
			}
			reached = from
		}
		if start.Sub(reached) < historyDays*day {
			t.Errorf("the history starts at %v", reached)
		}
	}
}

// complaints fails the test with whatever is logged.
type complaints struct{ t *testing.T }

func (c complaints) Write(line []byte) (int, error) {
	c.t.Errorf("%s", line)
	return len(line), nil
}

func TestEveryPageHasSomethingToShow(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	t.Setenv("HICAM_ROLE", "reducer") // must not be heeded
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	listening, done := make(chan string, 1), make(chan error, 1)
	go func() {
		log := slog.New(slog.NewTextHandler(complaints{t}, &slog.HandlerOptions{Level: slog.LevelError}))
		done <- Run(ctx, Options{Listen: "127.0.0.1:0", Logger: log, Listening: func(url string) { listening <- url }})
	}()
	var url string
	select {
	case url = <-listening:
	case err := <-done:
		t.Fatal(err)
	}
	get := func(path string) string {
		response, err := http.Get(url + "/v1/" + path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		var body json.RawMessage
		if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
			t.Fatal(err)
		}
		return string(body)
	}
	live := time.Now().Add(window).UTC().Format(time.RFC3339) // past the history's last window
	for _, want := range [][2]string{
		{"status", `"simulated":true`},
		{"datasets?view=cold", oldTrips},
		{"datasets?view=remote", `"saving"`},
		{"report", `"status":"unpriced"`},
		{"quantiles?name=fs.latency_seconds&by=call", `"rename"`},
		{"distinct?name=active_users&from=-5m&by=region", `"europe"`},
		{"alerts", "HiCamLinkLimitExceeded"},
		{"alerts", "HiCamQuotaExceeded"},
		{"sum?name=fs.bytes&by=user&from=" + live, `"adhoc"`},
		{"sum?name=fs.bytes&from=-100d&where_not=simulated=true", `"total":0`},
	} {
		for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(get(want[0]), want[1]); time.Sleep(200 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s never had %s: %s", want[0], want[1], get(want[0]))
			}
		}
	}
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}
