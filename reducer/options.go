package reducer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/vfs"
)

// Options configure a reducer. Dir and Sinks are required.
type Options struct {
	// Dir holds all of the reducer's state. The caller must see to it that no
	// other reducer uses it at the same time.
	Dir string
	// Sinks each get every event. A sink's name (letters, digits, - and _) keeps
	// its place in the outbox across restarts.
	Sinks map[string]Sink
	// Progress has, under a sink's name, where the records go that tell its readers
	// what it has been given; see wire.Progress. They are written beside the events,
	// from another goroutine, and a failure never holds up delivery.
	Progress map[string]Sink
	// Address is the host:port at which others reach this reducer, over HTTPS if TLS. With it, the
	// reducer guards against copies of Dir: it asks the Cluster and ProgressReader, either of which
	// may be nil, whether its id is in use elsewhere. See [Reducer.SteppingBack].
	Address        string
	TLS            bool
	ProgressReader ProgressReader
	// Rules are the defaults if nil.
	Rules *Rules
	// Retention says what becomes of a batch that is past the retention in the Rules.
	Retention RetentionPolicy

	FlushInterval time.Duration // between cuts; 5 s if zero
	Window        time.Duration // width of an event-time window; 1 minute if zero
	RememberIDs   time.Duration // of running time, for which a retry is recognised; 6 hours if zero
	MemoryBytes   int64         // for tables and remembered ids; 2 GiB if zero
	OutboxBytes   int64         // of undelivered events on disk; 8 GiB if zero

	// Cluster is nil for a reducer that runs alone. That refuses a batch for
	// another home, where one in a cluster forwards or holds it. See
	// [Reducer.PeerRoutes].
	Cluster Cluster
	// PeerClient reaches the other reducers; [http.DefaultClient] if nil.
	PeerClient *http.Client
	HoldLimit  time.Duration // before an absent home's batches get new ones; 1 hour if zero
	HeldBytes  int64         // of batches held for others on disk; 8 GiB if zero
	DrainQuiet time.Duration // without a batch, before a drain can end; 2 minutes if zero

	Logger  *slog.Logger          // [slog.Default] if nil
	Metrics prometheus.Registerer // may be nil

	fs   vfs.FS
	wall func() time.Time
}

// namePattern is for names that go into file names and headers.
var namePattern = regexp.MustCompile(`^[\w-]{1,64}$`)

func (o *Options) complete() error {
	o.FlushInterval = cmp.Or(o.FlushInterval, 5*time.Second)
	o.Window = cmp.Or(o.Window, time.Minute)
	o.RememberIDs = cmp.Or(o.RememberIDs, 6*time.Hour)
	o.MemoryBytes = cmp.Or(o.MemoryBytes, 2<<30)
	o.OutboxBytes = cmp.Or(o.OutboxBytes, 8<<30)
	o.PeerClient = cmp.Or(o.PeerClient, http.DefaultClient)
	o.HoldLimit = cmp.Or(o.HoldLimit, time.Hour)
	o.HeldBytes = cmp.Or(o.HeldBytes, 8<<30)
	o.DrainQuiet = cmp.Or(o.DrainQuiet, 2*time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.fs = cmp.Or(o.fs, vfs.Disk)
	if o.wall == nil {
		o.wall = clock.Now
	}

	switch {
	case o.Dir == "" || len(o.Sinks) == 0:
		return errors.New("a reducer needs a directory and a sink")
	case min(o.FlushInterval, o.RememberIDs, o.HoldLimit, o.DrainQuiet) < 0 || min(o.MemoryBytes, o.OutboxBytes, o.HeldBytes) < 0:
		return errors.New("a reducer's times and sizes cannot be negative")
	case o.Window < 0 || o.Window%time.Millisecond != 0 || 24*time.Hour%o.Window != 0:
		return fmt.Errorf("a window of %v does not divide a day into whole milliseconds; use one such as 10s, 1m or 1h", o.Window)
	}
	for name := range o.Sinks {
		if !namePattern.MatchString(name) {
			return fmt.Errorf("a sink's name must be 1 to 64 letters, digits, - or _, not %q", name)
		}
	}
	return nil
}
