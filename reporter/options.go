package reporter

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Options configures a [Reporter]. Set ZooKeeper or URLs; the rest is optional.
type Options struct {
	// ZooKeeper is where the reducers register: "host:port,host:port[/chroot]".
	ZooKeeper string
	// ZooKeeperTLS, if set, turns TLS on for ZooKeeper. It is called for each
	// connection. Reading the list of reducers needs no password.
	ZooKeeperTLS func() *tls.Config
	// URLs are reducers of one cluster, or load balancers in front of them,
	// such as "http://127.0.0.1:8470".
	URLs []string
	// Tags apply to every series that lacks the key itself. Processes with the
	// same "app" tag report at the same moment to the same reducer.
	Tags map[string]string

	// Interval is the time between reports. The default is 10 seconds.
	Interval time.Duration
	// Window is the reducers' --window. The default is one minute.
	Window time.Duration
	// CloseTimeout is how long Close tries to deliver. The default is 15 seconds.
	CloseTimeout time.Duration
	// MaxQueueBytes bounds the compressed batches that wait to be sent. The
	// default is 32 MiB.
	MaxQueueBytes int
	// MaxPendingBytes bounds the series that are not yet in a batch. The
	// default is 32 MiB.
	MaxPendingBytes int

	// Client sends the requests, and holds the CA and the client certificate for
	// reducers that serve TLS. Redirects are never followed.
	Client *http.Client
	// RequireTLS keeps batches and the token from any reducer that is listed
	// without TLS.
	RequireTLS bool
	// Token returns the bearer token. It is called for each request, possibly
	// from several goroutines, so a renewed token takes effect at once. It must
	// return promptly: Close waits for it.
	Token func() string
	// Logger is told of failures and drops. The default is [slog.Default].
	Logger *slog.Logger

	_ struct{} // literals must name their fields, so that more can come
}

// resolved checks the options and fills in the defaults.
func (o Options) resolved() (Options, error) {
	o.Interval = cmp.Or(o.Interval, 10*time.Second)
	o.Window = cmp.Or(o.Window, time.Minute)
	o.CloseTimeout = cmp.Or(o.CloseTimeout, 15*time.Second)
	o.MaxQueueBytes = cmp.Or(o.MaxQueueBytes, 32<<20)
	o.MaxPendingBytes = cmp.Or(o.MaxPendingBytes, 32<<20)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	switch {
	case (o.ZooKeeper == "") == (len(o.URLs) == 0):
		return o, errors.New("set either ZooKeeper or URLs")
	case o.Interval < time.Millisecond:
		return o, fmt.Errorf("option Interval is %v; it must be at least 1ms", o.Interval)
	case o.Window < 0 || o.Window%time.Millisecond != 0:
		return o, fmt.Errorf("option Window is %v; it must be a positive number of whole milliseconds", o.Window)
	case o.CloseTimeout < time.Millisecond:
		return o, fmt.Errorf("option CloseTimeout is %v; it must be at least 1ms", o.CloseTimeout)
	case o.MaxQueueBytes < 0:
		return o, fmt.Errorf("option MaxQueueBytes is %d; it must be positive", o.MaxQueueBytes)
	case o.MaxPendingBytes < 0:
		return o, fmt.Errorf("option MaxPendingBytes is %d; it must be positive", o.MaxPendingBytes)
	}
	bases := make([]string, len(o.URLs))
	for i, raw := range o.URLs {
		bases[i] = strings.TrimRight(strings.TrimSpace(raw), "/")
		u, err := url.Parse(bases[i])
		if err == nil && u.User != nil {
			return o, fmt.Errorf("option URLs[%d] holds credentials, which would reach the log; use Token or Client", i)
		}
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.ContainsAny(raw, "?#") {
			return o, fmt.Errorf("option URLs[%d] is %q; write it like http://host:8470", i, raw)
		}
		if o.RequireTLS && u.Scheme != "https" {
			return o, fmt.Errorf("option URLs[%d] is %q; with RequireTLS it must be https", i, raw)
		}
	}
	o.URLs = bases
	return o, nil
}
