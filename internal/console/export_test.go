package console

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/remote"
	"github.com/hicam/hicam/internal/tarball"
)

func TestAnExportSaysWhatItMayLack(t *testing.T) {
	const asOf = `"as_of": "2026-12-25T10:00:00Z"`
	for feed, want := range map[string]string{
		asOf:                       "",
		`"as_of": null`:            "The feed has not caught up, so recent events may be missing.\n",
		asOf + `, "stalled": true`: "The feed is stalled. The files are as of 2026-12-25T10:00:00Z.\n",
		asOf + `, "gaps": [{"to": "2026-12-01T00:00:00Z", "detail": "expired"}]`:   "There is a gap in the data dated before 2026-12-01T00:00:00Z: expired\n",
		asOf + `, "unknown": [{"to": "2026-12-01T00:00:00Z", "detail": "denied"}]`: "Whether the store has all data dated before 2026-12-01T00:00:00Z is unknown: denied\n",
		asOf + `, "awaited": ["reducer r1 is away"]`:                               "The files may lack recent data: reducer r1 is away\n",
		asOf + `, "catching_up": true`:                                             "The feed has not caught up, so recent events may be missing.\n",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v1/status" {
				_, _ = fmt.Fprintf(w, `{"feeds": [{"name": "metrics", %s}, {"name": "sets"}]}`, feed)
			} else if err := tarball.Write(w, tarball.Export, t.TempDir()); err != nil {
				t.Error(err)
			}
		}))
		var notes strings.Builder
		if err := Export(t.Context(), remote.Server{URL: server.URL}, t.TempDir(), nil, io.Discard, &notes); err != nil || notes.String() != want {
			t.Errorf("%s: got %q, %v", feed, notes.String(), err)
		}
		server.Close()
	}
}
