package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/hicam/hicam/wire"
)

const (
	// Enough that the reducer has work while it waits for an fsync.
	capacityConnections = 32
	// A reducer that only queues would have the generator run out of files or ports.
	maxInFlight = 8000
	floodWait   = 30 * time.Second
)

// answers are how requests ended.
type answers struct {
	taken, refused waits
	failed         int
	failure        error // the first
}

// flood sends batches that cost it far less than they cost the reducer. A body is
// two zstd frames: a short one with the batch's id, and one made beforehand.
type flood struct {
	url    string
	header http.Header
	client *http.Client
	zstd   *zstd.Encoder
	bodies []floodBody
	ledger *ledger
	sent   atomic.Int64
	mu     sync.Mutex // guards the stages' answers
}

type floodBody struct {
	request
	beforeID, afterID []byte // the latter is compressed
}

func newFlood(url string, series int, format string) (*flood, error) {
	w := newWorkload(series, 0)
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return nil, err
	}
	encode, contentType := jsonEncoders(w)(), "application/json"
	if format == "protobuf" {
		encode, contentType = protoEncoders(w)(), wire.ContentTypeProto
	}
	f := &flood{
		url: url + wire.BatchesPath, header: http.Header{"Content-Type": {contentType}, "Content-Encoding": {"zstd"}},
		client: &http.Client{Timeout: floodWait, Transport: &http.Transport{MaxIdleConnsPerHost: maxInFlight, WriteBufferSize: 16 << 10}},
		zstd:   z, bodies: make([]floodBody, 4*len(w.apps)), ledger: newLedger(w, true),
	}
	for n := range f.bodies {
		b := &f.bodies[n]
		w.fill(&b.request, n)
		before, after, _ := bytes.Cut(encode(&b.request), []byte(b.id))
		b.beforeID, b.afterID = slices.Clone(before), z.EncodeAll(after, nil)
	}
	return f, nil
}

// saturate keeps a fixed number of requests in flight.
func (f *flood) saturate(ctx context.Context, s *stage) {
	end := time.Now().Add(s.length)
	var senders sync.WaitGroup
	for range capacityConnections {
		senders.Go(func() {
			for now := time.Now(); now.Before(end) && ctx.Err() == nil; now = time.Now() {
				f.send(ctx, s, now)
			}
		})
	}
	senders.Wait()
}

// offer sends at a fixed rate, whether or not earlier requests have their answers.
func (f *flood) offer(ctx context.Context, rate float64, stages []*stage) {
	var senders sync.WaitGroup
	defer senders.Wait()
	inFlight, start := make(chan struct{}, maxInFlight), time.Now()
	for _, s := range stages {
		for n := range int(rate * s.length.Seconds()) {
			due := start.Add(time.Duration(float64(n) / rate * float64(time.Second)))
			if sleep(ctx, time.Until(due)) != nil {
				return
			}
			select {
			case inFlight <- struct{}{}:
				senders.Go(func() { f.send(ctx, s, due); <-inFlight })
			default:
				f.note(s, due, fmt.Errorf("%d requests have no answer yet", maxInFlight))
			}
		}
		start = start.Add(s.length)
	}
}

func (f *flood) send(ctx context.Context, s *stage, due time.Time) {
	n := int(f.sent.Add(1))
	b := &f.bodies[n%len(f.bodies)]
	head := fmt.Appendf(slices.Clip(b.beforeID), "%0*x", len(b.id), n)
	err := f.post(ctx, append(f.zstd.EncodeAll(head, nil), b.afterID...))
	f.note(s, due, err)
	if err == nil {
		f.ledger.acknowledge(&b.request)
	}
}

var errRetryLater = errors.New("refused for now")

func (f *flood) post(ctx context.Context, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = f.header
	res, err := f.client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	reply, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode == http.StatusOK {
		return err
	}
	retryAfter := res.Header.Get("Retry-After")
	seconds, _ := strconv.Atoi(retryAfter)
	if seconds > 0 && (res.StatusCode == http.StatusTooManyRequests || res.StatusCode == http.StatusServiceUnavailable) {
		return errRetryLater
	}
	return fmt.Errorf("status %d, Retry-After %q: %s", res.StatusCode, retryAfter, bytes.TrimSpace(reply))
}

func (f *flood) note(s *stage, due time.Time, err error) {
	wait := time.Since(due)
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err == nil:
		s.taken = append(s.taken, wait)
	case errors.Is(err, errRetryLater):
		s.refused = append(s.refused, wait)
	default:
		s.failed, s.failure = s.failed+1, cmp.Or(s.failure, err)
	}
}
