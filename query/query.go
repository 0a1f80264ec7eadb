// Package query is the query role of hicam serve: two stores, the feeds that fill
// them, and the routes that ask them. Most programs only ask a running server, over
// HTTP. This package is for one that hosts the stores itself; it needs cgo.
package query

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/alerts"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/election"
	"github.com/hicam/hicam/query/internal/feed"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/sink"
)

// What is in the directory of a Service. A backup has the first three.
const (
	clockFile  = "clock"
	storeDir   = "store"
	setsDir    = "sets"
	alertsDir  = "alerts"
	scratchDir = "scratch"
)

// Service keeps events and answers questions about them. It is safe for concurrent use.
type Service struct {
	opts                  Options
	config                atomic.Pointer[config.Config]
	clock                 *clock.Clock
	store                 *store.Store
	sets                  *sets.Store
	metricsFeed, setsFeed *feed.Feed
	alerter               *alerts.Alerter
	questions             *budget.Budget
	// write takes the set store's own events to their topics.
	write sets.Write
	// election is nil on a replica, and without Kafka.
	election atomic.Pointer[election.Election]

	downloading sync.Mutex
	requests    sync.RWMutex // shared by each request in progress

	running context.Context
	stop    context.CancelFunc
	loops   sync.WaitGroup
	closers []func() error
}

// Open opens or creates the stores, and starts to follow Kafka if there is one.
func Open(opts Options) (*Service, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	s := &Service{opts: opts, questions: budget.New(opts.MemoryBytes/3, time.Now)}
	s.SetConfig(opts.Config)
	s.running, s.stop = context.WithCancel(context.Background())
	connect := s.embed
	if len(opts.Kafka.Brokers) > 0 {
		connect = s.followKafka
	}
	for _, step := range []func() error{s.openClock, s.openStores, s.keepClock, s.openFeeds, connect, s.startAlerts} {
		if err := step(); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *Service) path(name string) string { return filepath.Join(s.opts.Dir, name) }

func (s *Service) openStores() (err error) {
	if err := os.RemoveAll(s.path(scratchDir)); err != nil {
		return err
	}
	o := s.opts
	s.store, err = store.Open(store.Options{
		Dir: s.path(storeDir), MemoryBytes: o.MemoryBytes / 4 * 3, Config: s.settings, Logger: o.Logger, Metrics: o.Metrics, Archive: s.archiveMode,
		Clock: s.clock,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.store.Close)
	s.sets, err = sets.Open(sets.Options{Dir: s.path(setsDir), MemoryBytes: o.MemoryBytes / 4, Config: s.settings, Logger: o.Logger, Metrics: o.Metrics, Clock: s.clock})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.sets.Close)
	return nil
}

func (s *Service) openFeeds() (err error) {
	open := func(topic sink.Topic, to feed.Store) (*feed.Feed, error) {
		o := s.opts
		return feed.New(feed.Options{
			Topic: topic, Store: to, Window: o.Window, FlushInterval: o.FlushInterval, HoldLimit: o.HoldLimit, Logger: o.Logger, Metrics: o.Metrics,
		})
	}
	if s.metricsFeed, err = open(sink.Metrics, s.store); err == nil {
		s.setsFeed, err = open(sink.Sets, s.sets)
	}
	return err
}

func (s *Service) feeds() []*feed.Feed { return []*feed.Feed{s.metricsFeed, s.setsFeed} }

func (s *Service) startAlerts() (err error) {
	s.alerter, err = alerts.New(alerts.Options{
		Dir: s.path(alertsDir), Store: s.store, Feed: s.metricsFeed.State, Config: s.settings, Logger: s.opts.Logger, Metrics: s.opts.Metrics,
		Clock: s.clock,
	})
	if err == nil {
		s.loops.Go(func() { s.alerter.Run(s.running) })
	}
	return err
}

// Ready fails until both stores have caught up since Open. One that has fallen
// behind again is ready: its answers carry their age.
func (s *Service) Ready() error {
	for _, f := range s.feeds() {
		if f.State().CatchingUp {
			return errors.New("the stores have not yet caught up with their events")
		}
	}
	return nil
}

// Close waits for the requests in progress, whose contexts the caller has ended,
// and closes the stores. Whatever it returns, nothing committed is lost.
func (s *Service) Close() (err error) {
	s.stop()
	s.requests.Lock() // for good
	s.loops.Wait()
	for _, closeOne := range s.closers {
		err = errors.Join(err, closeOne())
	}
	return err
}
