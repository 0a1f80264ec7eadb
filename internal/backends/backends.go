// Package backends turns flags into the means to reach a secured Kafka and ZooKeeper.
package backends

import (
	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/sink"
)

// Kafka is the flags that say how to reach the brokers.
type Kafka struct{}

// Apply sets in cfg what the flags say.
func (Kafka) Apply(*sink.KafkaConfig) error { return nil }

// ZooKeeper is the flags that say how to reach ZooKeeper.
type ZooKeeper struct{}

// Apply sets in opts what the flags say.
func (ZooKeeper) Apply(*discovery.Options) error { return nil }
