package discovery

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const retryPause = time.Second

// keeper runs one task against ZooKeeper for good, through as many sessions as it takes.
type keeper struct {
	ensemble
	Options
	// begin returns the task for a new session. The task compares what is with what should be, and
	// runs again after each reconnection, each watch that fires and each error.
	begin func(*session) func() error
	// every, if not zero, also runs the task at this interval.
	every time.Duration

	poke   chan struct{} // runs the task again
	away   bool          // the outage has been logged
	cancel context.CancelFunc
	done   chan struct{}
}

func (k *keeper) start() {
	ctx, cancel := context.WithCancel(context.Background())
	k.cancel, k.done, k.poke = cancel, make(chan struct{}), make(chan struct{}, 1)
	k.Logger = k.Logger.With("zookeeper", strings.Join(k.servers, ","))
	go func() {
		defer close(k.done)
		for ctx.Err() == nil {
			k.runSession(ctx)
		}
	}()
}

func (k *keeper) stop() {
	k.cancel()
	<-k.done
}

// session is one connection of the client library, dropped as soon as its session is over.
type session struct {
	*zk.Conn
	wake      chan struct{}
	expired   atomic.Bool
	complaint atomic.Value // string: the library's latest log line
	logins    []Login      // all that the task has presented
	workers   sync.WaitGroup
}

// Printf receives the library's log, which has a line for each failed dial.
func (s *session) Printf(format string, args ...any) {
	s.complaint.Store(fmt.Sprintf(format, args...))
}

func (s *session) live() bool { return s.State() == zk.StateHasSession && !s.expired.Load() }

func (k *keeper) runSession(ctx context.Context) {
	sockets, closeSockets := context.WithCancel(context.Background())
	defer closeSockets()
	d := &dialer{ctx: sockets, timeout: k.SessionTimeout / 3, tls: k.TLS}
	s := &session{wake: make(chan struct{}, 1)}
	s.complaint.Store("no answer")
	stateChanged := make(chan struct{}, 1)
	// The callback sees every event; the library's channel drops them when full.
	conn, events, err := zk.Connect(k.servers, k.SessionTimeout,
		zk.WithHostProvider(d), zk.WithDialer(d.dial), zk.WithLogger(s), zk.WithLogInfo(false),
		zk.WithEventCallback(func(e zk.Event) {
			if e.State == zk.StateExpired {
				s.expired.Store(true)
			}
			signal(stateChanged)
			if e.State == zk.StateHasSession {
				signal(s.wake)
			}
		}))
	if err != nil {
		k.Logger.Error("cannot start a ZooKeeper client", "error", err)
		<-ctx.Done()
		return
	}
	s.Conn = conn

	working, stopWork := context.WithCancel(ctx)
	s.workers.Go(func() { k.work(working, s) })
	k.supervise(ctx, s, stateChanged)
	stopWork()
	conn.Close() // ends the session, and its nodes with it, if ZooKeeper answers within a second
	closeSockets()
	for range events { // closed when the library's goroutines are done
	}
	s.workers.Wait()
}

// supervise returns when the session has expired, or has been out of reach for its whole timeout.
// A server that lost its data refuses its old clients for ever without telling them of an expiry,
// so only a new connection gets in.
func (k *keeper) supervise(ctx context.Context, s *session, stateChanged <-chan struct{}) {
	giveUp := time.After(k.SessionTimeout)
	for {
		select {
		case <-ctx.Done():
			return
		case <-giveUp:
			if !k.away {
				k.away = true
				k.Logger.Warn("ZooKeeper is out of reach; still trying", "cause", s.complaint.Load())
			}
			return
		case <-stateChanged:
		}
		switch {
		case s.expired.Load():
			k.Logger.Warn("the ZooKeeper session expired; starting another")
			return
		case s.live():
			giveUp = nil
			if k.away {
				k.away = false
				k.Logger.Info("ZooKeeper is back")
			}
		case giveUp == nil:
			giveUp = time.After(k.SessionTimeout)
		}
	}
}

func (k *keeper) work(ctx context.Context, s *session) {
	task := k.begin(s)
	var (
		retry  <-chan time.Time
		logged string
		tick   = time.Tick(k.every)
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-k.poke:
		case <-tick:
		case <-retry:
		}
		err := task()
		if err == nil {
			retry, logged = nil, ""
			continue
		}
		retry = time.After(retryPause)
		if s.live() && ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			k.Logger.Warn("a ZooKeeper request failed; still trying", "error", err)
		}
	}
}

// watch is a one-shot ZooKeeper watch; nil is one that was never set. The library keeps every watch
// until it fires, so a task sets another only once the last is spent.
type watch <-chan zk.Event

func (w watch) spent() bool {
	select {
	case <-w: // closed after its one event
		return true
	default:
		return w == nil
	}
}

// follow runs the task again when the watch fires, as all do when the connection closes.
func (s *session) follow(w watch) watch {
	s.workers.Go(func() {
		for range w {
		}
		signal(s.wake)
	})
	return w
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
