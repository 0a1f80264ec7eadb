package reporter

import (
	"fmt"

	"github.com/hicam/hicam/discovery"
)

// directory knows the reducers. Its methods never block, except close.
type directory interface {
	view() view
	changed() <-chan struct{}
	// recheck says that the view may be out of date.
	recheck()
	close()
}

// view is the cluster as last seen. It is not modified once returned.
type view struct {
	reducers []discovery.Reducer
	// direct is the base URL of each reducer that has one of its own.
	direct map[string]string
	// advertised is the last resort, when the user's URLs do not get a batch home.
	advertised map[string]string
	// relays take a batch for any home. Each Address is a base URL.
	relays []discovery.Reducer
	// err says why there are no reducers.
	err error
}

func openDirectory(opts Options, c *client) (directory, error) {
	if opts.ZooKeeper == "" {
		return watchURLs(opts.URLs, c), nil
	}
	w, err := discovery.Watch(opts.ZooKeeper, discovery.Options{Logger: opts.Logger})
	if err != nil {
		return nil, err
	}
	return zooKeeperDirectory{w, fmt.Errorf("no reducer found in ZooKeeper at %s", opts.ZooKeeper)}, nil
}

type zooKeeperDirectory struct {
	watcher *discovery.Watcher
	none    error
}

func (d zooKeeperDirectory) view() view { return viewOf(d.watcher.Reducers(), d.none) }

func viewOf(reducers []discovery.Reducer, none error) view {
	v := view{reducers: reducers, direct: map[string]string{}, err: none}
	for _, r := range reducers {
		v.direct[r.ID] = "http://" + r.Address
		v.relays = append(v.relays, discovery.Reducer{ID: r.ID, Address: v.direct[r.ID]})
	}
	return v
}

func (d zooKeeperDirectory) changed() <-chan struct{} { return d.watcher.Changed() }
func (d zooKeeperDirectory) recheck()                 {}
func (d zooKeeperDirectory) close()                   { d.watcher.Close() }
