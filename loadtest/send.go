package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A server that refuses one request for this long has failed.
const retryLimit = 2 * time.Minute

// target is how a server takes requests.
type target struct {
	url        string
	header     http.Header
	newEncoder func() encoder
}

// send posts the whole workload, in order over so many connections, and enters
// in the ledger what is acknowledged. A rate of 0 sets no pace.
func send(ctx context.Context, l *ledger, t target, connections, rate int) (time.Duration, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: connections, WriteBufferSize: 256 << 10}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, Timeout: retryLimit}
	var next atomic.Int64
	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for range connections {
		group.Go(func() error {
			encode, r := t.newEncoder(), new(request)
			for n := int(next.Add(1) - 1); n < l.w.requests; n = int(next.Add(1) - 1) {
				if rate > 0 {
					due := start.Add(time.Duration(float64(n*pointsPerRequest) / float64(rate) * float64(time.Second)))
					if err := sleep(ctx, time.Until(due)); err != nil {
						return err
					}
				}
				l.w.fill(r, n)
				if err := t.post(ctx, client, encode(r)); err != nil {
					return fmt.Errorf("request %d: %w", n, err)
				}
				l.acknowledge(r)
			}
			return nil
		})
	}
	err := group.Wait()
	return time.Since(start), err
}

// post sends the same bytes again for as long as the server asks it to.
func (t target) post(ctx context.Context, client *http.Client, body []byte) error {
	for start := time.Now(); ; {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(body))
		if err != nil {
			return err
		}
		req.Header = t.header
		status, reply, err := do(client, req)
		if err != nil || status/100 == 2 {
			return err
		}
		if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable || time.Since(start) > retryLimit {
			return fmt.Errorf("status %d: %s", status, bytes.TrimSpace(reply))
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

func do(client *http.Client, req *http.Request) (status int, body []byte, err error) {
	res, err := client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = res.Body.Close() }()
	body, err = io.ReadAll(res.Body)
	return res.StatusCode, body, err
}

func get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	status, body, err := do(http.DefaultClient, req)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("GET %s: status %d: %s", url, status, bytes.TrimSpace(body))
	}
	return body, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
