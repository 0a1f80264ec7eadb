package server

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/discovery"
)

// cluster is this process's view of the reducers. Without ZooKeeper it has only
// self, which is zero if the process is no reducer.
type cluster struct {
	self         discovery.Reducer
	registration *discovery.Registration
	watcher      *discovery.Watcher
	drained      chan struct{} // closed when the process should exit
}

func (s *server) join(address string) (_ *cluster, err error) {
	c := &cluster{drained: make(chan struct{})}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--advertise: %w", err)
	}
	if s.reducer != nil {
		c.self = discovery.Reducer{ID: s.reducer.ID(), Address: address, TLS: s.secure()}
	}
	if s.opts.Zookeeper == "" {
		return c, nil
	}
	if s.reducer != nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return nil, fmt.Errorf("others cannot dial %s; set --advertise to this machine's HOST:PORT", address)
	}
	opts := discovery.Options{Logger: s.log}
	if err := s.opts.ZooKeeperAccess.Apply(&opts); err != nil {
		return nil, err
	}
	if c.watcher, err = discovery.Watch(s.opts.Zookeeper, opts); err != nil {
		return nil, fmt.Errorf("--zookeeper: %w", err)
	}
	if s.reducer == nil {
		return c, nil
	}
	if c.registration, err = discovery.Register(s.opts.Zookeeper, c.self, opts); err != nil {
		c.watcher.Close()
		return nil, fmt.Errorf("--advertise: %w", err)
	}
	promauto.With(s.registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hicam_zookeeper_registered", Help: "1 while this reducer's node is in ZooKeeper.",
	}, func() float64 {
		if c.registration.Registered() {
			return 1
		}
		return 0
	})
	return c, nil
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
	return slices.Insert(list, i, c.self)
}

func (c *cluster) leave() {
	if c.registration != nil {
		c.registration.Close()
	}
	if c.watcher != nil {
		c.watcher.Close()
	}
}
