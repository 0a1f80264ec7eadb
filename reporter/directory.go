package reporter

import (
	"errors"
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
	// reducers may be given new batches: none is draining.
	reducers []discovery.Reducer
	// direct is the base URL of each reducer that has one of its own.
	direct map[string]string
	// advertised is the last resort, when the user's URLs turn a batch away.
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
	w, err := discovery.Watch(opts.ZooKeeper, discovery.Options{Logger: opts.Logger, TLS: opts.ZooKeeperTLS})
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
	v := view{direct: map[string]string{}, err: none}
	for _, r := range reducers {
		v.direct[r.ID] = baseURL(r)
		if r.Draining {
			v.err = errAllDraining
			continue
		}
		v.reducers = append(v.reducers, r)
		v.relays = append(v.relays, discovery.Reducer{ID: r.ID, Address: v.direct[r.ID]})
	}
	return v
}

var errAllDraining = errors.New("every reducer is draining")

func baseURL(r discovery.Reducer) string {
	if r.TLS {
		return "https://" + r.Address
	}
	return "http://" + r.Address
}

func (d zooKeeperDirectory) changed() <-chan struct{} { return d.watcher.Changed() }
func (d zooKeeperDirectory) recheck()                 {}
func (d zooKeeperDirectory) close()                   { d.watcher.Close() }
