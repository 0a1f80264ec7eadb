package reporter

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// hooked is a log handler that calls hook for each line, holding no lock.
type hooked struct {
	slog.Handler
	hook func(slog.Record)
}

func (h hooked) Enabled(context.Context, slog.Level) bool { return true }

func (h hooked) Handle(_ context.Context, line slog.Record) error {
	h.hook(line)
	return nil
}

func TestCloseLogsWhatItLeavesBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		r := newCluster(t).reporter(Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		r.Add("n", nil, 1)
		_ = r.shutdown(within(t, time.Second))
		if !strings.Contains(log.String(), "1 points not delivered") {
			t.Errorf("the log is %q", log.String())
		}
	})
}

func TestALoggerMayCountItsLinesWithTheReporter(t *testing.T) {
	for name, add := range map[string]func(*Reporter){
		"Add":          func(r *Reporter) { r.Add("n", nil, 1) },
		"Counter":      func(r *Reporter) { r.Counter("n", nil).Add(1) },
		"a huge delta": func(r *Reporter) { r.Counter("n", nil).Add(1 << 50) },
	} {
		t.Run(name, func(t *testing.T) {
			var r *Reporter
			var lines []string
			r = newCluster(t).reporter(Options{Logger: slog.New(hooked{slog.DiscardHandler, func(line slog.Record) {
				lines = append(lines, line.Message)
				add(r)
			}})})
			must(t, r.shutdown(t.Context()))
			add(r)
			if len(lines) != 1 || !strings.Contains(lines[0], "after Close") {
				t.Errorf("logged %q, want one line about the late value", lines)
			}
		})
	}
}

func TestSyncCountsSeriesThatAreBeingSealed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCluster(t).reporter(Options{})
		r.Add("n", nil, 1)
		r.pending.take(time.Now()) // as the background work does before it queues them
		wantError(t, r.Sync(within(t, 0)), "1 points not delivered")
	})
}

func TestOneKindOfTroubleDoesNotHideAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		c := newCluster(t, "a")
		c.set("a", fault{status: 500})
		r := c.reporter(Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		r.queue.logRarely("a reducer took a batch with a warning")
		r.Add("n", nil, 1)
		_ = r.Sync(within(t, time.Second))
		synctest.Wait()
		if n := strings.Count(log.String(), "cannot deliver"); n != 1 {
			t.Errorf("the log is %q, want the failure once", log.String())
		}
	})
}
