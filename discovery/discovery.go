// Package discovery finds HiCam's reducers through ZooKeeper and picks the home of a batch.
//
// A reducer calls [Register], and whoever sends to reducers calls [Watch] and [Home]. All talk with
// ZooKeeper happens in the background: no call but Close waits for the network, and a [Watcher]
// keeps its last list while ZooKeeper is away. Every method is safe for concurrent use.
//
// A reducer is the ephemeral node /hicam/reducers/<id>, below the chroot if there is one. The node
// holds Curator's service-discovery JSON, so a Java program finds reducers as the service "reducers"
// under the base path "/hicam".
package discovery

import (
	"crypto/tls"
	"log/slog"
	"time"
)

// Reducer is one member of a cluster.
type Reducer struct {
	// ID outlives restarts and changes of address. It is 1 to 128 ASCII letters, digits and "-_.:".
	ID string `json:"id"`
	// Address is the host:port that others dial.
	Address string `json:"address"`
	// TLS says that Address speaks HTTPS.
	TLS bool `json:"tls,omitempty"`
	// Draining says that the reducer is leaving: it takes retries, but is no new batch's home.
	Draining bool `json:"draining,omitempty"`
}

// Options tunes the connection to ZooKeeper. The zero value is ready to use.
type Options struct {
	// Logger is told when ZooKeeper goes and returns, and of nodes that are ignored. The default
	// is [slog.Default].
	Logger *slog.Logger
	// SessionTimeout is how long a killed reducer stays listed: 10 s by default, and at least 1 s.
	// ZooKeeper may narrow it, by default to between 4 and 40 s.
	SessionTimeout time.Duration
	// TLS, if set, turns TLS on. It is called for each connection, so that certificates may be rotated.
	// An empty ServerName stands for each server's own host.
	TLS func() *tls.Config
	// Logins, if set, returns one or more of ZooKeeper's digest credentials. A [Registration] lets
	// only their holders change the list, and follows their rotation within a few seconds. Reading
	// the list needs none. It may be called from several goroutines.
	Logins func() []Login
	// Alive, if set, is asked about the reducer that another session has listed under a
	// [Registration]'s id, and again each second while that lasts. The node is replaced only
	// if it says no. It must return within about a second.
	Alive func(Reducer) bool

	_ struct{} // literals must name their fields, so that more can come
}

// Login is a credential of ZooKeeper's digest scheme. User has no colon.
type Login struct{ User, Password string }

func (o Options) withDefaults() Options {
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	if o.Logins == nil {
		o.Logins = func() []Login { return nil }
	}
	if o.SessionTimeout <= 0 {
		o.SessionTimeout = 10 * time.Second
	}
	o.SessionTimeout = max(o.SessionTimeout, time.Second)
	return o
}
