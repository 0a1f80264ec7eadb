package faults

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	apps           = 8 // at a time
	appLife        = 30 * time.Second
	reportInterval = 500 * time.Millisecond
	pathsPerReport = 2000 // or fewer, at a low rate

	// minRate is one container of each app, with one path.
	minRate = apps * int(time.Second/reportInterval)
)

// platform is the simulated containers. Each lives for seconds, and another takes its place.
type platform struct {
	cluster *cluster
	ledger  *ledger
	logFile *os.File
	log     *slog.Logger
	began   time.Time

	containersPerApp, paths int

	lastMember atomic.Uint64
	endWork    context.CancelFunc
	abandoned  atomic.Bool
	running    sync.WaitGroup

	mu   sync.Mutex
	taps []*tap // of the containers that have not closed
}

func newPlatform(c *cluster) (*platform, error) {
	logFile, err := os.Create(filepath.Join(c.dir, "reporters.log"))
	if err != nil {
		return nil, err
	}
	p := &platform{
		cluster: c, ledger: newLedger(), logFile: logFile, log: slog.New(slog.NewTextHandler(logFile, nil)),
		began: time.Now(), endWork: func() {}, containersPerApp: max(2, 1+c.Rate/minRate/pathsPerReport),
	}
	p.paths = 1 + c.Rate/minRate/p.containersPerApp
	return p, nil
}

// start may be called again after finish.
func (p *platform) start() {
	var ctx context.Context
	ctx, p.endWork = context.WithCancel(context.Background())
	for place := range apps * p.containersPerApp {
		p.running.Go(func() { p.keepFilled(ctx, place) })
	}
}

func (p *platform) keepFilled(ctx context.Context, place int) {
	random := rand.New(rand.NewPCG(p.cluster.Seed, uint64(place)+1))
	queue := place / p.containersPerApp
	// A container closes while the next one works. Were there no limit, those that an outage holds up
	// would pile up until their retries starved the proxies, which are in this process too.
	closing := make(chan struct{}, 2)
	for n := 0; ctx.Err() == nil; n++ {
		age := time.Since(p.began) + appLife*time.Duration(queue)/apps // so that apps end at different times
		c, err := p.startContainer(map[string]string{
			"app": fmt.Sprintf("application_%d_%d", queue, age/appLife), "user": fmt.Sprint("user", queue),
			"container": fmt.Sprintf("c_%d_%d", place, n), "host": fmt.Sprint("h", random.IntN(8)), "op": ops[place%len(ops)],
		}, random.IntN(waysToDiscover))
		if err != nil {
			p.cluster.abort(err)
			return
		}
		c.work(ctx, random, time.Second+time.Duration(random.Int64N(int64(6*time.Second))))
		closing <- struct{}{}
		p.running.Go(func() {
			defer func() { <-closing }()
			if err := c.close(); err != nil && !p.abandoned.Load() {
				p.cluster.abort(err)
			}
		})
	}
}

// finish returns once every reporter has closed with all its batches acknowledged.
func (p *platform) finish(ctx context.Context) error {
	p.endWork()
	defer context.AfterFunc(ctx, func() { p.abandoned.Store(true) })()
	p.running.Wait()
	return ctx.Err()
}

// abandon ends the containers without waiting for the cluster.
func (p *platform) abandon() {
	p.abandoned.Store(true)
	p.endWork()
	p.running.Wait()
	_ = p.logFile.Close()
}

func (p *platform) open() []*tap {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.taps)
}

func (p *platform) enrol(t *tap) (leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taps = append(p.taps, t)
	return func() {
		t.closed.Store(true)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.taps = slices.DeleteFunc(p.taps, func(other *tap) bool { return other == t })
	}
}

// homedAt returns the containers whose latest batch had that home.
func (p *platform) homedAt(id string) []*tap {
	return slices.DeleteFunc(p.open(), func(t *tap) bool { return t.home.Load() != id })
}

// settledBefore reports whether all batches that were first sent before then are acknowledged.
func (p *platform) settledBefore(then time.Time) bool {
	return !slices.ContainsFunc(p.open(), func(t *tap) bool { return t.waitingSince(then) })
}

// maxFailover ends the wait for a fail-over well before the hold limit. It is reported as the time.
const maxFailover = 30 * time.Second

// awaitFailover returns, for each way of finding reducers, how long after a kill the last of the
// containers had a newer batch acknowledged, or had delivered all and closed.
func awaitFailover(ctx context.Context, stuck []*tap, killed time.Time) (took [waysToDiscover]time.Duration, _ error) {
	err := until(ctx, "a fail-over", func() bool {
		stuck = slices.DeleteFunc(stuck, func(t *tap) bool {
			took[t.way] = time.Since(killed)
			return t.newest.Load() > killed.UnixMilli() || t.closed.Load()
		})
		return len(stuck) == 0 || time.Since(killed) > maxFailover
	})
	return took, err
}
