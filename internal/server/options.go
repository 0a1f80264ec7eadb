package server

import (
	"errors"
	"fmt"
	"time"

	"github.com/hicam/hicam/internal/access"
	"github.com/hicam/hicam/internal/backends"
)

// Options are the flags of hicam serve.
type Options struct {
	Listen    string `default:"127.0.0.1:8470" help:"HTTP address."`
	DataDir   string `default:"./hicam-data" help:"Directory for all state; locked against a second process."`
	Role      string `default:"all" enum:"all,reducer,query" help:"What this process does: ${enum}."`
	Config    string `placeholder:"FILE" help:"YAML file of rules, zones, prices, quotas and retention; reloaded on SIGHUP."`
	Advertise string `group:"Cluster" placeholder:"HOST:PORT" help:"The address that others dial. By default, the one listened on."`
	Zookeeper string `group:"Cluster" placeholder:"HOST:PORT,...[/CHROOT]" help:"Where reducers register."`

	Replica bool `group:"Cluster" help:"Answer questions, but leave publishing distinct totals and archiving to another query process."`

	FlushInterval time.Duration `default:"5s" help:"Time between flushes."`
	Window        time.Duration `default:"1m" help:"Width of an event-time window; it must divide a day."`

	EventsFile       string   `placeholder:"FILE" help:"Also append each event to this file, one JSON line each."`
	Kafka            []string `group:"Kafka" placeholder:"HOST:PORT" help:"Brokers that a reducer writes events to, and the query role reads them from."`
	TopicPrefix      string   `group:"Kafka" default:"hicam" help:"Events go to the topics PREFIX.metrics, PREFIX.sets and PREFIX.distinct."`
	TopicPartitions  int      `group:"Kafka" default:"6" help:"Partitions of a topic that HiCam creates."`
	TopicReplication int      `group:"Kafka" placeholder:"N" help:"Replicas of a topic that HiCam creates. By default 3, or as many as the cluster has brokers if that is fewer."`

	Access          access.Flags       `group:"Access" embed:""`
	KafkaAccess     backends.Kafka     `group:"Kafka" embed:""`
	ZooKeeperAccess backends.ZooKeeper `group:"Cluster" embed:""`

	HoldLimit  time.Duration `group:"Cluster" default:"1h" help:"For how long batches are held for a home that is away; then they get a new home, and count as in doubt. Also the longest that answers wait for a reducer."`
	MaxHeld    Size          `group:"Cluster" default:"8GiB" help:"Disk for batches held for other reducers; past it, further ones get 503."`
	DrainQuiet time.Duration `group:"Cluster" default:"2m" help:"How long a draining reducer must go without a batch, so that clients' retries have had their time."`

	Memory          Size          `group:"Limits" default:"2GiB" help:"Memory for tables and remembered batch ids."`
	QueryMemory     Size          `group:"Limits" default:"2GiB" help:"Memory for the query role's stores and questions."`
	MaxOutbox       Size          `group:"Limits" default:"8GiB" help:"Disk for events that wait for a sink; past it, batches get 503."`
	RememberIDs     time.Duration `group:"Limits" default:"6h" name:"remember-ids" help:"For how long a batch's id is remembered."`
	MaxConnections  int           `group:"Limits" default:"20000" help:"Open HTTP connections; further ones wait."`
	ReadTimeout     time.Duration `group:"Limits" default:"30s" help:"Time that a request may take to arrive."`
	ShutdownTimeout time.Duration `group:"Limits" default:"20s" help:"Time to deliver events after SIGTERM; the rest stay on disk."`

	LogFormat string `default:"text" enum:"text,json" help:"Format of the log on standard error: ${enum}."`
	Pprof     bool   `help:"Serve Go's profiles under /debug/pprof/; with tokens, only to a peer token."`

	// Simulated labels every page as showing simulated traffic.
	Simulated bool `kong:"-"`
	// Listening, if set, is called once requests are taken.
	Listening func(url string) `kong:"-"`
}

// Validate refuses values that a flag's type lets through.
func (o *Options) Validate() (err error) {
	positive := func(flag string, value int64) {
		if value <= 0 {
			err = errors.Join(err, fmt.Errorf("--%s must be more than 0", flag))
		}
	}
	positive("flush-interval", int64(o.FlushInterval))
	positive("window", int64(o.Window))
	positive("topic-partitions", int64(o.TopicPartitions))
	positive("remember-ids", int64(o.RememberIDs))
	positive("hold-limit", int64(o.HoldLimit))
	positive("max-held", int64(o.MaxHeld))
	positive("drain-quiet", int64(o.DrainQuiet))
	positive("max-connections", int64(o.MaxConnections))
	positive("read-timeout", int64(o.ReadTimeout))
	if o.Memory < 1<<20 || o.MaxOutbox < 1<<10 {
		err = errors.Join(err, errors.New("--memory must be at least 1MiB, and --max-outbox 1KiB; write a size with its unit, such as 512MiB"))
	}
	if o.QueryMemory < 384<<20 {
		err = errors.Join(err, errors.New("--query-memory must be at least 384MiB"))
	}
	if o.Role == roleQuery && len(o.Kafka) == 0 {
		err = errors.Join(err, errors.New("--role query needs --kafka to read events from; to run alone, leave out --role"))
	}
	if o.Role == roleQuery && o.EventsFile != "" {
		err = errors.Join(err, errors.New("--events-file is written by a reducer, and --role query has none; use hicam tail --kafka"))
	}
	if len(o.Kafka) == 0 && o.KafkaAccess != (backends.Kafka{}) {
		err = errors.Join(err, errors.New("the --kafka-* flags need --kafka, the brokers; without it no event goes to Kafka"))
	}
	if o.Zookeeper == "" && o.ZooKeeperAccess.Secured() {
		err = errors.Join(err, errors.New("the --zookeeper-* flags for TLS and passwords need --zookeeper; without it this server joins no cluster"))
	}
	return err
}
