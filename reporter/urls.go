package reporter

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/discovery"
)

const (
	askEvery = time.Minute
	// askAgain follows a question that a failure prompted: a dead reducer is
	// listed until its session has timed out.
	askAgain    = 20 * time.Second
	maxOpenAsks = 4 // of one URL
	askTimeout  = 2 * time.Second
)

// urlDirectory learns the reducers by asking a list of URLs. A home is always a
// reducer's id, never a URL, so it is the one that ZooKeeper's clients choose,
// and it does not matter which reducer a URL leads to the next time.
type urlDirectory struct {
	urls   []string
	client *client
	known  []discovery.Reducer // the last list; only keepAsking uses it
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
	timeout, doubted := askTimeout, false
	for {
		v, ok := d.ask(ctx, timeout)
		if ctx.Err() != nil {
			return
		}
		if ok {
			timeout = askTimeout
		} else {
			timeout = min(timeout+time.Second, maxAttemptTime) // perhaps the link is slow
			last := d.view()
			last.err = v.err
			v = last
		}
		d.latest.Store(&v)
		d.news.raise()
		// The pause bounds the rate of questions, however many batches fail.
		select {
		case <-ctx.Done():
			return
		case <-time.After(hurriedBackoff):
		}
		wait := askEvery
		if doubted {
			wait = askAgain
		}
		select {
		case <-ctx.Done():
			return
		case <-d.doubt:
			doubted = true
		case <-time.After(wait - rand.N(wait/4)): // so that containers started together drift apart
			doubted = false
		}
	}
}

// ask reports false if nobody answered.
func (d *urlDirectory) ask(ctx context.Context, timeout time.Duration) (view, bool) {
	replies := d.askEach(ctx, d.urls, timeout, false)
	known := merge(replies)
	if len(known) > 0 {
		d.known = known
	}
	v := viewOf(known, nil)
	v.direct, v.advertised, v.relays = map[string]string{}, v.direct, nil
	maps.DeleteFunc(v.advertised, func(_, base string) bool { return strings.HasSuffix(base, "//") }) // listed without an address
	var errs []error
	var unfit []discovery.Reducer // URLs that led to a draining reducer, or to none
	for _, r := range replies {
		if r.err != nil {
			errs = append(errs, r.err)
			continue
		}
		v.direct[r.self] = r.url
		relay := discovery.Reducer{ID: r.url, Address: r.url}
		if r.self == "" || slices.ContainsFunc(known, func(k discovery.Reducer) bool { return k.ID == r.self && k.Draining }) {
			unfit = append(unfit, relay)
		} else {
			v.relays = append(v.relays, relay)
		}
	}
	if len(v.relays) > 0 {
		return v, true
	}
	if around := merge(d.askEach(ctx, d.spares(), timeout, true)); len(around) > 0 {
		d.known = around
		return viewOf(around, nil), true
	}
	if len(unfit) > 0 {
		d.client.close() // a load balancer may lead the next connection elsewhere
		if v.relays = d.view().relays; len(v.relays) == 0 {
			v.relays = unfit
		}
		return v, true
	}
	return view{err: errors.Join(errs...)}, false
}

// spares returns the advertised addresses of a few reducers, for when no URL leads to one.
func (d *urlDirectory) spares() (bases []string) {
	for _, i := range rand.Perm(len(d.known)) {
		if r := d.known[i]; !r.Draining && r.Address != "" && len(bases) < maxRelays {
			bases = append(bases, baseURL(r))
		}
	}
	return bases
}

// listReply is one answer to GET /v1/reducers.
type listReply struct {
	url, self string
	live      []discovery.Reducer
	err       error
}

func (d *urlDirectory) askEach(ctx context.Context, urls []string, timeout time.Duration, oneIsEnough bool) []listReply {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	replies := make([]listReply, len(urls))
	var wg sync.WaitGroup
	for i, url := range urls {
		wg.Go(func() {
			if replies[i] = d.askOne(ctx, url); replies[i].err == nil && oneIsEnough {
				cancel()
			}
		})
	}
	wg.Wait()
	return replies
}

// askOne asks again while it waits, as a load balancer may have picked a frozen reducer. The
// connection that gets an answer stays open, so the next batch also goes to a live one.
func (d *urlDirectory) askOne(ctx context.Context, url string) listReply {
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := make(chan listReply, maxOpenAsks)
	for range maxOpenAsks {
		wg.Go(func() {
			self, live, err := d.client.reducers(ctx, url)
			replies <- listReply{url, self, live, err}
		})
		select {
		case r := <-replies:
			return r
		case <-time.After(askTimeout / maxOpenAsks):
		}
	}
	return <-replies
}

// merge lists each reducer once. It is draining if any reply says so.
func merge(replies []listReply) (all []discovery.Reducer) {
	for _, reply := range replies {
		for _, r := range reply.live {
			if i := slices.IndexFunc(all, func(a discovery.Reducer) bool { return a.ID == r.ID }); i < 0 {
				all = append(all, r)
			} else if r.Draining {
				all[i].Draining = true
			}
		}
	}
	return all
}
