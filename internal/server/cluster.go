package server

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/discovery"
)

// cluster is this process's view of the reducers. Without ZooKeeper it has only
// self, which is zero if the process is no reducer.
type cluster struct {
	self         discovery.Reducer
	joined       atomic.Bool // self is set; the query role's feeds run before that
	zooKeeper    discovery.Options
	registration *discovery.Registration
	watcher      *discovery.Watcher
	drained      chan struct{} // closed when the process should exit
	drain        drain
}

// watch starts to follow the reducers in ZooKeeper, if there is one.
func (s *server) watch() (_ *cluster, err error) {
	c := &cluster{zooKeeper: discovery.Options{Logger: s.log}, drained: make(chan struct{})}
	if s.opts.Zookeeper == "" {
		return c, nil
	}
	if err := s.opts.ZooKeeperAccess.Apply(&c.zooKeeper); err != nil {
		return nil, err
	}
	if c.watcher, err = discovery.Watch(s.opts.Zookeeper, c.zooKeeper); err != nil {
		return nil, fmt.Errorf("--zookeeper: %w", err)
	}
	promauto.With(s.registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hicam_reducers", Help: "Reducers in the last list read from ZooKeeper.",
	}, func() float64 { return float64(len(c.watcher.Reducers())) })
	return c, nil
}

// join makes this process's reducer, if it has one, known at address.
func (s *server) join(address string) error {
	c := s.cluster
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("--advertise: %w", err)
	}
	if s.reducer == nil {
		return nil
	}
	c.self = discovery.Reducer{ID: s.reducer.ID(), Address: address, TLS: s.guard.Secure()}
	c.joined.Store(true)
	if c.watcher == nil {
		return nil
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("others cannot dial %s; set --advertise to this machine's HOST:PORT", address)
	}
	opts := c.zooKeeper
	opts.Alive = s.reducer.Alive
	if c.registration, err = discovery.Register(s.opts.Zookeeper, c.self, opts); err != nil {
		return fmt.Errorf("--advertise: %w", err)
	}
	promauto.With(s.registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hicam_zookeeper_registered", Help: "1 while this reducer's node is in ZooKeeper.",
	}, func() float64 {
		if c.registration.Registered() {
			return 1
		}
		return 0
	})
	return nil
}

// reducers returns the live ones. One that answers is live, whatever ZooKeeper says.
func (c *cluster) reducers() []discovery.Reducer {
	list := []discovery.Reducer{}
	if c.watcher != nil {
		list = append(list, c.watcher.Reducers()...)
	}
	i, listed := slices.BinarySearchFunc(list, c.self.ID, func(r discovery.Reducer, id string) int { return strings.Compare(r.ID, id) })
	if listed || c.self.ID == "" {
		return list
	}
	self := c.self
	self.Draining = c.drain.begun()
	return slices.Insert(list, i, self)
}

// running returns the ids of the reducers that may be taking batches, and whether that list is
// current. It has this process's own, which takes them before Kafka or ZooKeeper has heard of it.
func (c *cluster) running() (ids []string, current bool) {
	if c.joined.Load() {
		ids = append(ids, c.self.ID)
	}
	if c.watcher == nil {
		return ids, true
	}
	for _, r := range c.watcher.Reducers() {
		ids = append(ids, r.ID)
	}
	return ids, c.watcher.Current()
}

// leave may be called more than once.
func (c *cluster) leave() {
	c.drain.stop()
	if c.registration != nil {
		c.registration.Close()
	}
	if c.watcher != nil {
		c.watcher.Close()
	}
}
