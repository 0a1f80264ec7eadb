package query

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/sink"
)

// Options configure a Service. Dir is required.
type Options struct {
	// Dir holds all of its state. No other process may use it at the same time.
	Dir string
	// MemoryBytes is for the stores and for questions: at least 384 MiB, and 2 GiB if zero.
	MemoryBytes int64
	// Config has the defaults if nil.
	Config *Config
	// Window and FlushInterval are the reducers'; 1 minute and 5 s if zero.
	Window, FlushInterval time.Duration
	// HoldLimit is the longest that answers wait for a reducer before they name a gap; 1 hour if zero.
	HoldLimit time.Duration
	// Reducers returns the ids of the reducers in ZooKeeper or in this process, and false while they
	// are not known. With it, answers notice a reducer that writes no progress records. It may be nil.
	Reducers func() (ids []string, current bool)
	// Kafka, if it has brokers, is where events come from, and where imports and
	// distinct totals go. Otherwise the Service is the sink of a reducer.
	Kafka sink.KafkaConfig
	// Replica leaves publishing totals and archiving to another process.
	Replica bool

	Logger  *slog.Logger          // [slog.Default] if nil
	Metrics prometheus.Registerer // may be nil

	_ struct{} // literals must name their fields, so that more can come
}

func (o *Options) complete() error {
	o.MemoryBytes = cmp.Or(o.MemoryBytes, 2<<30)
	o.Window = cmp.Or(o.Window, time.Minute)
	o.FlushInterval = cmp.Or(o.FlushInterval, 5*time.Second)
	o.HoldLimit = cmp.Or(o.HoldLimit, time.Hour)
	if o.Reducers == nil {
		o.Reducers = func() ([]string, bool) { return nil, false }
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Metrics == nil {
		o.Metrics = prometheus.NewRegistry()
	}
	switch {
	case o.Dir == "":
		return errors.New("a query service needs a directory")
	case o.MemoryBytes < 384<<20:
		return errors.New("a query service needs at least 384 MiB of memory")
	case min(o.Window, o.FlushInterval, o.HoldLimit) < 0:
		return errors.New("a query service's times cannot be negative")
	}
	return nil
}
