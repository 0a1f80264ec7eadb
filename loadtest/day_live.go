package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/reporter"
	"github.com/hicam/hicam/wire"
)

// runLive gives each worker a real reporter with default options, and lets them live by the real clock.
func runLive(ctx context.Context, url string, workers []*worker, l *dayLedger) error {
	decompressor, err := zstd.NewReader(nil)
	if err != nil {
		return err
	}
	defer decompressor.Close()
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		group.Go(func() error {
			line := new(http.Transport)
			defer line.CloseIdleConnections()
			return w.live(ctx, url, &wiretap{line, decompressor, l.enter})
		})
	}
	return group.Wait()
}

// live returns nil only if all that the worker recorded was acknowledged.
func (w *worker) live(ctx context.Context, url string, line http.RoundTripper) error {
	if err := sleep(ctx, time.Until(w.start)); err != nil {
		return err
	}
	r, err := reporter.New(reporter.Options{URLs: []string{url}, Tags: w.tags, Client: &http.Client{Transport: line}})
	if err != nil {
		return err
	}
	for w.next.Before(w.exit) && sleep(ctx, time.Until(w.next)) == nil {
		w.work(r)
	}
	return errors.Join(sleep(ctx, time.Until(w.exit)), r.Close())
}

// A wiretap reads the batches that a reducer acknowledges.
type wiretap struct {
	line         http.RoundTripper
	decompressor *zstd.Decoder
	heard        func(b *wire.Batch, bytes int)
}

func (t *wiretap) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := t.line.RoundTrip(req)
	if err != nil || req.Method != http.MethodPost || res.StatusCode != http.StatusOK {
		return res, err
	}
	if err := t.read(req); err != nil {
		return nil, errors.Join(err, res.Body.Close())
	}
	return res, nil
}

func (t *wiretap) read(req *http.Request) error {
	body, err := req.GetBody()
	if err != nil {
		return err
	}
	sent, _ := io.ReadAll(body) // from memory
	plain, err := t.decompressor.DecodeAll(sent, nil)
	if err != nil {
		return err
	}
	var b flat.Batch
	if err := b.DecodeProto(plain); err != nil {
		return err
	}
	t.heard(new(b.Wire()), len(sent))
	return nil
}
