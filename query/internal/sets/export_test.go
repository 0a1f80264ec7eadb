package sets

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
)

func TestALongExportNeedsATurnAndGivesItBackHoweverItEnds(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	for d := range 4 {
		r.commit(r.event(r.now().AddDate(0, 0, -d), nil, span(d*1000, d*1000+3000)))
	}
	long := r.over("2026-12-22", "2026-12-24")
	for range maxLongCounts {
		r.must(r.turns.take(t.Context()))
	}
	impatient, stop := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer stop()
	err := r.Export(impatient, long, func(Coverage) io.Writer {
		t.Error("an export began without a turn")
		return io.Discard
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no turn to be had: %v", err)
	}
	r.turns.give()

	export := func(ctx context.Context, open func() io.Writer) error {
		t.Helper()
		err := r.Export(ctx, long, func(Coverage) io.Writer { return open() })
		if held := len(r.turns.running); held != maxLongCounts-1 {
			t.Fatalf("after %v, %d turns are taken", err, held)
		}
		return err
	}
	reader, broken := io.Pipe()
	r.must(reader.Close())
	if err := export(t.Context(), func() io.Writer { return broken }); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("to a reader that is gone: %v", err)
	}

	var sent bytes.Buffer
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = export(ctx, func() io.Writer { cancel(); return &sent })
	if _, readErr := bitmapagg.Read(&sent); !errors.Is(err, context.Canceled) || readErr == nil {
		t.Errorf("cancelled once begun: %v, and reading what it sent: %v", err, readErr)
	}

	sent.Reset()
	r.must(export(t.Context(), func() io.Writer { return &sent }))
	whole, err := bitmapagg.Read(&sent)
	if r.must(err); whole.Count() != 5000 {
		t.Errorf("exported %d members, want 5000", whole.Count())
	}
}
