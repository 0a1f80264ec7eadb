// Package backends turns flags into the means to reach a secured Kafka and ZooKeeper.
package backends

import (
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/sink"
)

// Kafka is the flags that say how to reach the brokers.
type Kafka struct{}

// Apply sets in cfg what the flags say.
func (Kafka) Apply(*sink.KafkaConfig) error { return nil }

// ZooKeeper is the flags that say how to reach ZooKeeper.
type ZooKeeper struct {
	SessionTimeout time.Duration `name:"zookeeper-session-timeout" default:"10s" help:"How long a killed reducer stays listed; ZooKeeper narrows it, by default to between 4s and 40s."`
}

// Apply sets in opts what the flags say.
func (z ZooKeeper) Apply(opts *discovery.Options) error {
	opts.SessionTimeout = z.SessionTimeout
	return nil
}
