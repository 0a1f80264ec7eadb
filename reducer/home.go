package reducer

import (
	"slices"

	"github.com/hicam/hicam/discovery"
)

// Cluster knows the live reducers. A [discovery.Watcher] is one.
type Cluster interface {
	// Reducers returns a copy of the last list seen, without waiting.
	Reducers() []discovery.Reducer
	// Current reports whether that list is known to be up to date.
	Current() bool
}

// homeFor picks the home of a batch that names none, as its client would have.
func (r *Reducer) homeFor(b *batch) string {
	if r.opts.Cluster == nil {
		return r.id
	}
	key := string(b.ID)
	for _, tag := range b.Tags {
		if string(b.Strings[tag.Key]) == "app" {
			key = string(b.Strings[tag.Value])
		}
	}
	if key == "" {
		if !r.held.sealed() {
			return r.id // no retry can be recognised, and no other container is to be met
		}
		key = randomID(mintedIDLength)
	}
	if home, ok := r.choose(key, ""); ok {
		return home
	}
	return r.id
}

// choose leaves out a reducer, and this one if it is draining: the list may not
// say so yet.
func (r *Reducer) choose(key, except string) (home string, ok bool) {
	draining := r.held.sealed()
	chosen, ok := discovery.Home(slices.DeleteFunc(r.opts.Cluster.Reducers(), func(peer discovery.Reducer) bool {
		return peer.ID == except || draining && peer.ID == r.id || !namePattern.MatchString(peer.ID)
	}), key)
	return chosen.ID, ok
}

func (r *Reducer) find(id string) (peer discovery.Reducer, listed bool) {
	for _, peer := range r.opts.Cluster.Reducers() {
		if peer.ID == id {
			return peer, true
		}
	}
	return peer, false
}
