package faults

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/services"
)

// seatCount is three reducers and a spare seat. A new reducer gets the address of the one that was
// drained before it, so clients with an old list meet a stranger there.
const seatCount = 4

const brokerCount = 3

const (
	sendToken = "fault-trial-send-token"
	readToken = "fault-trial-read-token"
)

func peerToken(seat int) string { return fmt.Sprint("fault-trial-peer-token-", seat) }

// cluster is the servers, and the network between them.
type cluster struct {
	Trial
	dir   string
	abort context.CancelCauseFunc

	kafka            *services.KafkaCluster
	zooKeeper        *services.Service
	kafkaAddr        string             // past every proxy
	registry         *discovery.Watcher // past every proxy
	seats            [seatCount]*node
	query            *node
	balancer         door
	clientsZooKeeper *link
	ruleSets         int // written so far

	host     string
	lastPort int
	closers  []func()

	mu     sync.Mutex
	totals map[string]int64 // of the metrics of processes that have exited
}

// nextAddr hands out the ports of a loopback address that only this run uses, so that nobody takes
// the port of a server while it is down.
func (c *cluster) nextAddr() string {
	if c.host == "" {
		c.host, c.lastPort = fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254)), 21000
	}
	c.lastPort++
	return net.JoinHostPort(c.host, fmt.Sprint(c.lastPort))
}

func (c *cluster) nodes() []*node { return append(c.seats[:], c.query) }

func (c *cluster) start(ctx context.Context) error {
	life, endLife := context.WithCancel(context.Background())
	defer func() { c.closers = append(c.closers, endLife) }() // to run first
	c.totals = map[string]int64{}
	c.query = &node{cluster: c, name: "query", addr: c.nextAddr()}
	spread := new(balancer)
	for i := range c.seats {
		n := &node{cluster: c, name: fmt.Sprint("reducer-", i), addr: c.nextAddr()}
		n.front = newFront(life, c.nextAddr(), n.addr)
		c.seats[i], spread.fronts = n, append(spread.fronts, n.front)
	}
	c.balancer.addr, c.balancer.handler = c.nextAddr(), spread
	c.closers = append(c.closers, c.balancer.close)
	if err := errors.Join(c.balancer.open(), c.writeRules()); err != nil {
		return err
	}
	if err := c.startServices(ctx); err != nil {
		return err
	}
	if err := c.configure(); err != nil {
		return err
	}
	var starting errgroup.Group
	for i, n := range c.nodes() {
		if c.closers = append(c.closers, n.close); i != seatCount-1 {
			starting.Go(func() error { return n.start(ctx) })
		}
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	return until(ctx, "the reducers to register", func() bool { return len(c.registry.Reducers()) == seatCount-1 })
}

func (c *cluster) link(target string) (*link, error) {
	l, err := openLink(c.nextAddr(), target)
	if err == nil {
		c.closers = append(c.closers, l.close)
	}
	return l, err
}

// startServices gives each node a listener of its own on each broker, which advertises that node's
// proxy: a client leaves the address that it was given for the advertised ones.
func (c *cluster) startServices(ctx context.Context) (err error) {
	var listeners, advertised [brokerCount]string
	protocols := "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
	for i, n := range c.nodes() {
		protocols += fmt.Sprintf(",NODE%d:PLAINTEXT", i)
		for broker := range brokerCount {
			addr := c.nextAddr()
			if n.kafka[broker], err = c.link(addr); err != nil {
				return err
			}
			listeners[broker] += fmt.Sprintf(",NODE%d://%s", i, addr)
			advertised[broker] += fmt.Sprintf(",NODE%d://%s", i, n.kafka[broker].addr)
		}
	}
	var starting errgroup.Group
	starting.Go(func() (err error) {
		c.kafka, err = services.StartKafkaClusterWith(ctx, filepath.Join(c.dir, "kafka"), func(id int, addr string) []string {
			if id == 0 {
				return nil
			}
			own := "PLAINTEXT://" + addr
			return []string{"listeners=" + own + listeners[id-1], "advertised.listeners=" + own + advertised[id-1], protocols, "num.network.threads=1"}
		})
		return err
	})
	starting.Go(func() (err error) {
		c.zooKeeper, err = services.StartZooKeeper(ctx, filepath.Join(c.dir, "zookeeper"))
		return err
	})
	err = starting.Wait()
	if c.kafka != nil {
		c.kafkaAddr, c.closers = c.kafka.Brokers[0].Addr, append(c.closers, c.kafka.Kill)
	}
	if c.zooKeeper != nil {
		c.closers = append(c.closers, c.zooKeeper.Stop)
	}
	if err != nil {
		return err
	}

	for _, n := range c.nodes() {
		if n.zooKeeper, err = c.link(c.zooKeeper.Addr); err != nil {
			return err
		}
	}
	if c.clientsZooKeeper, err = c.link(c.zooKeeper.Addr); err != nil {
		return err
	}
	if c.registry, err = discovery.Watch(c.zooKeeper.Addr, discovery.Options{Logger: slog.New(slog.DiscardHandler)}); err == nil {
		c.closers = append(c.closers, c.registry.Close)
	}
	return err
}

func (c *cluster) configure() (err error) {
	tokenFile := func(name string, tokens ...string) string {
		path := filepath.Join(c.dir, name+".tokens")
		err = errors.Join(err, os.WriteFile(path, []byte(strings.Join(tokens, "\n")+"\n"), 0o600))
		return path
	}
	send, read := tokenFile("send", sendToken), tokenFile("read", readToken)
	for i, n := range c.nodes() { // each is told of one broker only
		n.flags = []string{
			"--config", c.rulesFile(), "--window", window.String(), "--flush-interval", flushInterval.String(),
			"--kafka", n.kafka[i%brokerCount].addr, "--topic-partitions", fmt.Sprint(partitions), "--send-tokens", send, "--read-tokens", read,
			"--zookeeper", n.zooKeeper.addr, "--zookeeper-session-timeout", c.SessionTimeout.String(),
		}
	}
	c.query.flags = append(c.query.flags, "--role", "query")
	for i, n := range c.seats {
		var peers []string // a reducer presents the first
		for j := range seatCount {
			peers = append(peers, peerToken((i+j)%seatCount))
		}
		n.flags = append(n.flags, "--role", "reducer", "--advertise", n.front.addr, "--peer-tokens", tokenFile(n.name, peers...),
			"--hold-limit", holdLimit.String(), "--drain-quiet", drainQuiet.String(), "--shutdown-timeout", "2s")
		if c.ForgetIDs {
			n.flags = append(n.flags, "--remember-ids", "1ms")
		}
	}
	return err
}

func (c *cluster) listed(id string) bool {
	return slices.ContainsFunc(c.registry.Reducers(), func(r discovery.Reducer) bool { return r.ID == id })
}

func (c *cluster) bank(metrics map[string]int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, value := range metrics {
		c.totals[name] += value
	}
}

// seated returns the seats that have a reducer.
func (c *cluster) seated() (seats []int) {
	for seat, n := range c.seats {
		if n.front.isOpen() {
			seats = append(seats, seat)
		}
	}
	return seats
}

// settle waits until all that the reducers have taken is in Kafka, following a batch on its way.
func (c *cluster) settle(ctx context.Context) error {
	live := slices.DeleteFunc(slices.Clone(c.seats[:]), func(n *node) bool { return !n.front.isOpen() })
	for _, gauge := range []string{"hicam_held_bytes", "hicam_journal_bytes", "hicam_outbox_bytes"} {
		for _, n := range live {
			if err := await(ctx, gauge+" to be 0", func() error {
				metrics, err := n.scrape(ctx)
				if value, known := metrics[gauge]; err == nil && (value != 0 || !known) {
					return fmt.Errorf("it is %d, or missing", value)
				}
				return err
			}); err != nil {
				return n.explain(err)
			}
		}
	}
	for _, n := range live {
		c.bank(n.process.metrics)
	}
	return nil
}

func (c *cluster) close() {
	for _, closer := range slices.Backward(c.closers) {
		closer()
	}
}
