package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/internal/reporting"
	"github.com/hicam/hicam/wire"
)

// A replay plays the platform's time from origin to end, speed times as fast as it passed.
//
// Batches are made and stamped in the platform's time, at the default interval, jitter and window. Only the
// waits between them shrink, and the reducer's flush interval shrinks alike. So a flush meets the same batches
// as it would have. Delays do not shrink, which is why they are measured.
type replay struct {
	url         string
	origin, end time.Time
	speed       int
	ledger      *dayLedger

	began       time.Time
	compressors sync.Pool
	mu          sync.Mutex
	delays      waits // from a batch's moment to its acknowledgement, in the platform's time
}

func (r *replay) run(ctx context.Context, workers []*worker) error {
	defer debug.SetGCPercent(debug.SetGCPercent(400))                  // the generator shares the cores, and its collections delay batches
	r.began = time.Now().Add(defaultInterval / time.Duration(r.speed)) // time to make the first batches
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		if w.start.Before(r.end) && w.exit.After(r.origin) {
			group.Go(func() error { return r.play(ctx, w) })
		}
	}
	return group.Wait()
}

// until is the real time that is left until a moment of the platform's.
func (r *replay) until(t time.Time) time.Duration {
	return time.Until(r.began.Add(t.Sub(r.origin) / time.Duration(r.speed)))
}

// play is a container's life. As with a reporter, it has a connection of its own, with
// one request under way, and asks for the list of reducers at first and about each minute.
func (r *replay) play(ctx context.Context, w *worker) error {
	client := &http.Client{Transport: new(http.Transport), Timeout: retryLimit}
	defer client.CloseIdleConnections()
	t := target{url: r.url + wire.BatchesPath, header: http.Header{"Content-Type": {wire.ContentTypeProto}, "Content-Encoding": {"zstd"}}}
	from := w.start
	if last := w.reportAfter(r.origin.Add(-defaultInterval)); from.Before(last) {
		from, w.next = last, last.Add(fileEvery/2) // it has been running, and has reported up to there
	}
	for ask := from; from.Before(w.exit); {
		to := w.reportAfter(from)
		if to.After(r.end) {
			break
		}
		// What need not happen at the report's moment is done well before it.
		if err := sleep(ctx, r.until(to.Add(-defaultInterval/4-rand.N(defaultInterval/2)))); err != nil {
			return err
		}
		if ask.Before(to) {
			if err := r.askHome(ctx, client, t.header); err != nil {
				return err
			}
			ask = ask.Add(time.Minute - rand.N(time.Minute/4))
		}
		if err := r.send(ctx, client, t, to, w.report(from, to)); err != nil {
			return fmt.Errorf("%s: %w", w.tags["container"], err)
		}
		from = to
	}
	return nil
}

func (r *replay) askHome(ctx context.Context, client *http.Client, header http.Header) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/v1/reducers", nil)
	if err != nil {
		return err
	}
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	header.Set(wire.HomeHeader, res.Header.Get(wire.HomeHeader))
	_, err = io.Copy(io.Discard, res.Body)
	return err
}

func (r *replay) send(ctx context.Context, client *http.Client, t target, due time.Time, batches []*wire.Batch) (err error) {
	bodies := make([][]byte, len(batches))
	for i, b := range batches {
		if bodies[i], err = r.encode(b); err != nil {
			return err
		}
		r.ledger.enter(b, len(bodies[i])) // if it is not acknowledged, the replay fails
	}
	if err := sleep(ctx, r.until(due)); err != nil {
		return err
	}
	for _, body := range bodies {
		if err := t.post(ctx, client, body); err != nil {
			return err
		}
		r.mu.Lock()
		r.delays = append(r.delays, -r.until(due)*time.Duration(r.speed))
		r.mu.Unlock()
	}
	return nil
}

func (r *replay) encode(b *wire.Batch) (_ []byte, err error) {
	compressor, ok := r.compressors.Get().(*zstd.Encoder)
	if !ok {
		if compressor, err = reporting.NewCompressor(); err != nil {
			return nil, err
		}
	}
	defer r.compressors.Put(compressor)
	return compressor.EncodeAll(b.AppendProto(nil), nil), nil
}
