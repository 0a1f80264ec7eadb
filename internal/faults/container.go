package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/reporter"
)

const (
	bytesMetric   = "fs.bytes"
	latencyMetric = "fs.latency_seconds"
	usersSet      = "active_users" // of UUIDs
	blocksSet     = "read_blocks"  // of integers

	// The rules sum an app's paths by dataset, which is a path up to its partition.
	datasets     = 32
	partitionKey = "/p="

	membersPerSecond = 20 // for each set and container
)

var (
	ops           = [...]string{"read", "write"}
	latencyBounds = [...]float64{0, 0.01, 0.1, 1}
)

// container records through a real reporter, and keeps a count of its own.
type container struct {
	*platform
	app, op  string
	reporter *reporter.Reporter
	tap      *tap
	leave    func()
	counted  book
}

// A container finds the reducers in one of these ways.
const (
	throughZooKeeper = iota
	throughEveryURL
	throughBalancer
	waysToDiscover
)

var wayNames = [waysToDiscover]string{"ZooKeeper", "every reducer's URL", "a balancer without health checks"}

func (p *platform) startContainer(tags map[string]string, way int) (_ *container, err error) {
	c := &container{platform: p, app: tags["app"], op: tags["op"], tap: newTap(p, way), counted: newBook()}
	opts := reporter.Options{
		Tags: tags, Interval: reportInterval, Window: window, CloseTimeout: time.Second,
		Client: &http.Client{Transport: c.tap}, Token: func() string { return sendToken }, Logger: p.log.With("container", tags["container"]),
	}
	switch way {
	case throughZooKeeper:
		opts.ZooKeeper = p.cluster.clientsZooKeeper.addr
	case throughEveryURL:
		for _, n := range p.cluster.seats {
			opts.URLs = append(opts.URLs, "http://"+n.front.addr)
		}
	case throughBalancer:
		opts.URLs = []string{"http://" + p.cluster.balancer.addr}
	}
	if c.reporter, err = reporter.New(opts); err != nil {
		return nil, err
	}
	c.leave = p.enrol(c.tap)
	p.ledger.reporters.Add(1)
	return c, nil
}

// work touches every path of the app once for each report. Amounts are positive, so that no loss
// or repeat can leave a sum as it was.
func (c *container) work(ctx context.Context, random *rand.Rand, life time.Duration) {
	paths := make([]string, c.paths)
	for i := range paths {
		paths[i] = datasetName(i%datasets) + partitionKey + strconv.Itoa(i)
	}
	var bytes [datasets]int64
	tags := map[string]string{}
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for tick := range int(life / reportInterval) {
		for i, path := range paths {
			n := 1 + random.Int64N(1<<20)
			tags["path"] = path
			c.reporter.Add(bytesMetric, tags, n)
			bytes[i%datasets] += n
		}
		bucket, calls := 1+random.IntN(len(latencyBounds)-1), 1+random.Int64N(100)
		c.reporter.ReportHistogramValueSamples(latencyMetric, nil, nil, latencyBounds[bucket-1], latencyBounds[bucket], calls)
		c.counted.sums[bucketCell(c.app, 0, latencyBounds[bucket])] += calls
		if tick%int(time.Second/reportInterval) == 0 {
			c.addMembers(random)
		}
		select {
		case <-ticker.C:
			continue
		case <-ctx.Done():
		}
		break
	}
	for i, n := range bytes[:min(datasets, c.paths)] {
		c.counted.sums[cell{name: bytesMetric, app: c.app, dataset: datasetName(i), op: c.op}] += n
	}
}

func datasetName(i int) string { return fmt.Sprint("gs://t", i) }

// addMembers adds new ones, which a lost batch would take with it, and ones that others have had,
// which must not count again.
func (c *container) addMembers(random *rand.Rand) {
	for i := range membersPerSecond {
		n := c.lastMember.Add(1)
		if i%2 == 1 {
			n = 1 + random.Uint64N(n)
		}
		// A member that is refused shows as lost.
		_ = c.reporter.AddMember(usersSet, nil, bitmapagg.UUID, fmt.Sprintf("%032x", n))
		_ = c.reporter.AddMember(blocksSet, nil, bitmapagg.Integer, strconv.FormatUint(n, 10))
		for _, name := range []string{usersSet, blocksSet} {
			c.counted.addMembers(cell{name: name, app: c.app}, n)
		}
	}
}

// close outwaits any fault, so that no batch stays in doubt and the audit is plain equality. It
// waits in Sync, which unlike Close can be given up.
func (c *container) close() error {
	defer c.leave()
	defer c.tap.transport.CloseIdleConnections()
	for began := time.Now(); !c.abandoned.Load() && time.Since(began) < patience; {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		err := c.reporter.Sync(ctx)
		done := err == nil || ctx.Err() == nil
		if cancel(); done {
			break // Close repeats the error
		}
	}
	if err := c.reporter.Close(); err != nil {
		return fmt.Errorf("a container of %s: %w", c.app, err)
	}
	c.ledger.enterCounted(c.counted)
	return nil
}
