package discovery

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"
)

// Watcher follows the list of live reducers.
type Watcher struct {
	keeper keeper
	source dirIdentity // where the list was read; used by one session at a time

	mu       sync.Mutex
	reducers []Reducer
	reader   *session // the session that read them; nil if ZooKeeper has forgotten them since
	changed  chan struct{}
}

// dirIdentity tells the reducers' parent node from one made anew after ZooKeeper lost its data.
type dirIdentity struct{ zxid, created int64 }

// Watch follows the reducers registered at zookeeper, "host:port,host:port[/chroot]". It returns at
// once, with an empty list, and fails only if the string is malformed. It writes nothing to ZooKeeper.
func Watch(zookeeper string, opts Options) (*Watcher, error) {
	e, err := parseEnsemble(zookeeper)
	if err != nil {
		return nil, err
	}
	w := &Watcher{changed: make(chan struct{})}
	w.keeper = keeper{ensemble: e, Options: opts.withDefaults(), begin: func(s *session) func() error {
		return (&listing{watcher: w, session: s}).refresh
	}}
	w.keeper.start()
	return w, nil
}

// Reducers returns a copy of the last list seen, sorted by id. The list is kept while ZooKeeper is
// away, and when ZooKeeper returns without its data, until a reducer registers again.
func (w *Watcher) Reducers() []Reducer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.reducers)
}

// Current reports whether the list is what ZooKeeper says now, and not one kept through an outage
// or a loss of data.
func (w *Watcher) Current() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reader != nil && w.reader.live()
}

// Changed returns a channel that is closed at the list's next change. To miss none, call it before
// [Watcher.Reducers].
func (w *Watcher) Changed() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.changed
}

// Close stops watching, within about a second even if ZooKeeper is away. The last list stays
// readable. Close may be called more than once.
func (w *Watcher) Close() { w.keeper.stop() }

func (w *Watcher) publish(reducers []Reducer, source dirIdentity, reader *session) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(reducers) == 0 && len(w.reducers) > 0 && source != w.source {
		w.reader = nil
		return // nobody left: ZooKeeper has forgotten them, and they will register again
	}
	w.source, w.reader = source, reader
	if !slices.Equal(reducers, w.reducers) {
		w.reducers = reducers
		close(w.changed)
		w.changed = make(chan struct{})
	}
}

// listing is what one session has read. Each part is read again only when its watch is spent, so a
// change costs a client two requests however many reducers there are.
type listing struct {
	watcher *Watcher
	session *session

	dirWatch watch
	dir      dirIdentity
	names    []string // sorted
	nodes    map[string]node
}

type node struct {
	watch   watch
	reducer Reducer // zero if the node is gone or unusable
}

func (l *listing) refresh() error {
	if err := l.session.logIn(l.watcher.keeper.Logins()); err != nil {
		return err
	}
	if l.dirWatch.spent() {
		if err := l.readDir(); err != nil {
			return fmt.Errorf("list %s: %w", l.watcher.keeper.dir, err)
		}
	}
	var reducers []Reducer
	for _, name := range l.names {
		if l.nodes[name].watch.spent() {
			if err := l.readNode(name); err != nil {
				return fmt.Errorf("read reducer %q: %w", name, err)
			}
		}
		if r := l.nodes[name].reducer; r.ID != "" {
			reducers = append(reducers, r)
		}
	}
	l.watcher.publish(reducers, l.dir, l.session)
	return nil
}

func (l *listing) readDir() error {
	dir := l.watcher.keeper.dir
	names, stat, events, err := l.session.ChildrenW(dir)
	if errors.Is(err, zk.ErrNoNode) {
		var exists bool
		if exists, stat, events, err = l.session.ExistsW(dir); err == nil && exists {
			return l.readDir() // created between the two requests
		}
	}
	if err != nil {
		return err
	}
	slices.Sort(names)
	nodes := make(map[string]node, len(names))
	for _, name := range names {
		nodes[name] = l.nodes[name]
	}
	l.dirWatch, l.dir = l.session.follow(events), dirIdentity{stat.Czxid, stat.Ctime}
	l.names, l.nodes = names, nodes
	return nil
}

// readNode fails only for the connection's sake: a stranger's node must not hide the others.
func (l *listing) readNode(name string) error {
	path := l.watcher.keeper.dir + "/" + name
	var n node
	data, _, events, err := l.session.GetW(path)
	switch {
	case err == nil:
		n.watch = l.session.follow(events)
		n.reducer, err = decodeNode(name, data)
	case errors.Is(err, zk.ErrNoNode):
		err = nil
	case !errors.Is(err, zk.ErrNoAuth) && !errors.Is(err, zk.ErrInvalidPath):
		return err
	}
	if err != nil {
		l.watcher.keeper.Logger.Warn("ignoring a node among the reducers", "node", path, "error", err)
	}
	l.nodes[name] = n
	return nil
}
