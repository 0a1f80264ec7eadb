package console

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/remote"
)

// Export fills dir with the server's Parquet, says so to out, and tells notes what the files may lack.
func Export(ctx context.Context, server remote.Server, dir string, question url.Values, out, notes io.Writer) error {
	// Asked first, or it could vouch for events that the files lack.
	var status struct {
		Feeds []struct {
			Name       string
			CatchingUp bool `json:"catching_up"`
			Awaited    []string
			Unknown    []answer.Gap
			answer.Completeness
		}
	}
	if err := server.Get(ctx, "/v1/status", nil, &status); err != nil {
		return visibleError(err)
	}
	files, err := server.Export(ctx, dir, question)
	if err != nil {
		return visibleError(err)
	}
	note := func(format string, args ...any) {
		_, _ = fmt.Fprintln(notes, visible(fmt.Sprintf(format, args...))) // there is nowhere else to tell
	}
	for _, feed := range status.Feeds {
		if feed.Name != "metrics" {
			continue
		}
		if feed.AsOf == nil || feed.CatchingUp {
			note("The feed has not caught up, so recent events may be missing.")
		} else if feed.Stalled {
			note("The feed is stalled. The files are as of %s.", feed.AsOf.Format(time.RFC3339))
		}
		for _, reducer := range feed.Awaited {
			note("The files may lack recent data: %s", reducer)
		}
		for _, gap := range feed.Gaps {
			note("There is a gap in the data dated before %s: %s", gap.To.Format(time.RFC3339), gap.Detail)
		}
		for _, doubt := range feed.Unknown {
			note("Whether the store has all data dated before %s is unknown: %s", doubt.To.Format(time.RFC3339), doubt.Detail)
		}
	}
	_, err = fmt.Fprintf(out, "Parquet files written to %s: %d\n", dir, files)
	return err
}
