package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDrainStopsWaitingAtItsTimeout(t *testing.T) {
	answer := func(drained bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"id": "r1", "drained": %v, "waiting_for": ["Kafka"]}`, drained)
		}
	}
	for _, tc := range []struct {
		name, timeout string
		reducer       http.HandlerFunc
		want          string
	}{
		{"stuck", "3s", answer(false), "--timeout of 3s has passed; no longer waiting for Kafka; a drain that has begun goes on"},
		{"silent", "50ms", func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }, "no longer waiting for an answer"},
		{"in time", "1h", answer(true), "<nil>"},
		{"no limit", "0", answer(true), "<nil>"},
		{"negative", "-1s", answer(true), "cannot be negative"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(tc.reducer)
			defer server.Close()
			command, err := newParser(t.Context()).Parse([]string{"drain", "--server", server.URL, "--timeout=" + tc.timeout})
			if err == nil {
				err = command.Run()
			}
			if !strings.Contains(fmt.Sprint(err), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}
