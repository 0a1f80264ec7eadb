package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/hicam/hicam/reporter"
	"golang.org/x/sync/errgroup"
)

// A container does I/O in several turns between reports, so that a window's
// end splits some reports in two, as it does in life.
const turnsPerReport = 2

// So many reporters start, or close, at a time.
const atOnce = 16

// appSizes divides containers among apps. One has a tenth of them. The others'
// sizes are log-normal, with a mean near that of 7 M containers in 400,000 apps.
func appSizes(containers int) []int {
	rng := rand.New(rand.NewPCG(1, 4))
	sizes := []int{max(1, containers/10)}
	for left := containers - sizes[0]; left > 0; left -= sizes[len(sizes)-1] {
		sizes = append(sizes, min(left, sizes[0], 1+int(math.Exp(1.8+1.4*rng.NormFloat64()))))
	}
	return sizes
}

type container struct {
	app      int
	reporter *reporter.Reporter // nil until it arrives
	line     stopwatch
}

// crowd is containers that do I/O on their apps' paths.
type crowd struct {
	url        string
	interval   time.Duration
	points     int // of a turn
	containers []*container
	// The ledger has all that was recorded, which a clean Close says was acknowledged.
	ledger *ledger
}

func newCrowd(sizes []int, url string, interval time.Duration, pointsPerReport int) *crowd {
	c := &crowd{url: url, interval: interval, points: pointsPerReport / turnsPerReport, ledger: newLedger(newWorkload(len(sizes)*pointsPerRequest, 0), true)}
	for app, size := range sizes {
		for range size {
			c.containers = append(c.containers, &container{app: app, line: stopwatch{
				Transport: &http.Transport{MaxConnsPerHost: 1}, unanswered: map[uint64]time.Time{},
			}})
		}
	}
	return c
}

// arrive starts the reporters a few at a time, each as far as its first acknowledgement.
func (c *crowd) arrive(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for n := 0; n < len(c.containers) && groupCtx.Err() == nil; n++ {
		group.Go(func() error { return c.start(groupCtx, n) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// work gives the containers their turns, evenly spread, until end.
func (c *crowd) work(ctx context.Context, end time.Time) error {
	rng, start := rand.New(rand.NewPCG(1, 5)), time.Now()
	gap := c.interval / time.Duration(turnsPerReport*len(c.containers))
	for turn := 0; time.Now().Before(end); turn++ {
		if err := sleep(ctx, time.Until(start.Add(time.Duration(turn)*gap))); err != nil {
			return err
		}
		c.doIO(c.containers[turn%len(c.containers)], rng)
	}
	return nil
}

func (c *crowd) start(ctx context.Context, n int) (err error) {
	one, tags := c.containers[n], map[string]string{}
	who := request{app: one.app, container: fmt.Sprintf("container_1798192800000_%06d_01_%06d", one.app, n), host: fmt.Sprintf("worker%04d", n%2000)}
	for _, tag := range c.ledger.w.batchTags(&who) {
		tags[tag[0]] = tag[1]
	}
	one.reporter, err = reporter.New(reporter.Options{URLs: []string{c.url}, Tags: tags, Interval: c.interval, Client: &http.Client{Transport: &one.line}})
	if err != nil {
		return err
	}
	c.doIO(one, rand.New(rand.NewPCG(uint64(n), 6)))
	ctx, cancel := context.WithTimeout(ctx, retryLimit)
	defer cancel()
	return one.reporter.Sync(ctx)
}

func (c *crowd) doIO(one *container, rng *rand.Rand) {
	done, tags := request{app: one.app}, map[string]string{}
	first := slot(rng.IntN(pointsPerRequest/c.points) * c.points)
	for s := first; s < first+slot(c.points); s++ {
		tags["op"], tags["path"] = ops[s.op()], c.ledger.w.apps[one.app].paths[s.path()]
		done.values[s] = 1 + rng.Int64N(1<<24)
		one.reporter.Add(metricNames[s.name()], tags, done.values[s])
	}
	c.ledger.acknowledge(&done)
}

// leave closes the reporters a few at a time, and returns the first loss.
func (c *crowd) leave() error {
	group, failed := errgroup.WithContext(context.Background())
	var rest sync.WaitGroup
	defer rest.Wait()
	group.SetLimit(atOnce)
	for _, one := range c.containers {
		switch {
		case one.reporter == nil:
		case failed.Err() != nil: // each may now take its whole CloseTimeout
			rest.Go(func() { _ = one.close() })
		default:
			group.Go(one.close)
		}
	}
	return group.Wait()
}

func (c *container) close() error {
	defer c.line.CloseIdleConnections()
	return c.reporter.Close()
}

// acknowledgements returns the waits of the batches that were first sent between
// two times, and the failures of all attempts. The reporters must have left.
func (c *crowd) acknowledgements(from, to time.Time) (acks waits, failures int) {
	for _, one := range c.containers {
		failures += one.line.failures
		for _, a := range one.line.answered {
			if !a.sent.Before(from) && a.sent.Before(to) {
				acks = append(acks, a.wait)
			}
		}
	}
	return acks, failures
}

// stopwatch is a reporter's connection. It times each batch from its first
// attempt to its acknowledgement, so a retry's pause counts too.
type stopwatch struct {
	*http.Transport
	mu         sync.Mutex
	unanswered map[uint64]time.Time // by the hash of the body
	answered   []acknowledgement
	failures   int
}

type acknowledgement struct {
	sent time.Time
	wait time.Duration
}

func (s *stopwatch) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodPost {
		return s.Transport.RoundTrip(req)
	}
	sent, digest := time.Now(), xxhash.New()
	body, err := req.GetBody()
	if err != nil {
		return nil, err
	}
	_, _ = io.Copy(digest, body) // from memory to memory
	res, err := s.Transport.RoundTrip(req)

	s.mu.Lock()
	defer s.mu.Unlock()
	batch := digest.Sum64()
	if first, again := s.unanswered[batch]; again {
		sent = first
	}
	if err != nil || res.StatusCode != http.StatusOK {
		s.unanswered[batch] = sent
		s.failures++
		return res, err
	}
	delete(s.unanswered, batch)
	s.answered = append(s.answered, acknowledgement{sent, time.Since(sent)})
	return res, nil
}
