package reporter

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/discovery"
)

const (
	askEvery   = time.Minute
	askTimeout = 2 * time.Second
)

// urlDirectory learns the reducers by asking a list of URLs. A home is always a
// reducer's id, never a URL, so it is the one that ZooKeeper's clients choose,
// and it does not matter which reducer a URL leads to the next time.
type urlDirectory struct {
	urls   []string
	client *client
	latest atomic.Pointer[view]
	news   signal
	doubt  signal
	stop   func()
}

func watchURLs(urls []string, c *client) *urlDirectory {
	d := &urlDirectory{urls: urls, client: c, news: newSignal(), doubt: newSignal()}
	d.latest.Store(&view{err: errors.New("no answer yet from " + strings.Join(urls, ", "))})
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { d.keepAsking(ctx) })
	d.stop = func() {
		cancel()
		wg.Wait()
	}
	return d
}

func (d *urlDirectory) view() view               { return *d.latest.Load() }
func (d *urlDirectory) changed() <-chan struct{} { return d.news }
func (d *urlDirectory) recheck()                 { d.doubt.raise() }
func (d *urlDirectory) close()                   { d.stop() }

func (d *urlDirectory) keepAsking(ctx context.Context) {
	timeout := askTimeout
	for {
		v := d.ask(ctx, timeout)
		if ctx.Err() != nil {
			return
		}
		if len(v.reducers) > 0 {
			d.latest.Store(&v)
		} else {
			timeout = min(timeout+askTimeout, maxAttemptTime) // perhaps the link is slow
			last := d.view()
			last.err = v.err
			d.latest.Store(&last)
		}
		d.news.raise()
		// The pause bounds the rate of questions, however many batches fail.
		select {
		case <-ctx.Done():
			return
		case <-time.After(hurriedBackoff):
		}
		select {
		case <-ctx.Done():
			return
		case <-d.doubt:
		case <-time.After(askEvery):
		}
	}
}

func (d *urlDirectory) ask(ctx context.Context, timeout time.Duration) view {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	selves := make([]string, len(d.urls))
	lists := make([][]discovery.Reducer, len(d.urls))
	errs := make([]error, len(d.urls))
	var wg sync.WaitGroup
	for i, url := range d.urls {
		wg.Go(func() { selves[i], lists[i], errs[i] = d.client.reducers(ctx, url) })
	}
	wg.Wait()

	v := view{direct: map[string]string{}, advertised: map[string]string{}, err: errors.Join(errs...)}
	seen := map[string]bool{}
	for i, url := range d.urls {
		if errs[i] != nil {
			continue
		}
		v.direct[selves[i]] = url
		v.relays = append(v.relays, discovery.Reducer{ID: url, Address: url})
		scheme, _, _ := strings.Cut(url, ":")
		for _, r := range lists[i] {
			if !seen[r.ID] {
				seen[r.ID] = true
				v.reducers = append(v.reducers, r)
			}
			if r.Address != "" {
				v.advertised[r.ID] = scheme + "://" + r.Address
			}
		}
	}
	return v
}
