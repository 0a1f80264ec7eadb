package services

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Whatever a client can observe, such as the size limit of a record, keeps Kafka's default, except
// that a new consumer group does not wait for more members.
const kafkaConfig = `controller.listener.names=CONTROLLER
log.dirs=` + dataDir + `
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
log.cleaner.dedupe.buffer.size=8388608
`

const singleKafkaConfig = kafkaConfig + `process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.quorum.voters=1@%[2]s
`

const kafkaClusterID = "aGljYW0tbG9jYWwtdGVzdA"

// StartKafka starts a single KRaft broker on a free port. Each property is a "key=value" line that
// overrides or adds to the broker's configuration.
func StartKafka(ctx context.Context, dir string, properties ...string) (*Service, error) {
	return StartKafkaOn(ctx, 0, dir, properties...)
}

// StartKafkaOn is StartKafka on a given port.
func StartKafkaOn(ctx context.Context, port int, dir string, properties ...string) (*Service, error) {
	classpath, err := Classpath(ctx, "kafka")
	if err != nil {
		return nil, err
	}
	addrs, err := loopback(port, 0)
	if err != nil {
		return nil, fmt.Errorf("start Kafka: %w", err)
	}
	return kafkaNode(classpath, "512m", addrs[0], dir).configureAndStart(ctx, fmt.Sprintf(singleKafkaConfig, addrs[0], addrs[1]), properties)
}

func kafkaNode(classpath, heap, addr, dir string) *Service {
	return &Service{
		Addr: addr, name: "Kafka", dir: dir,
		java: javaArgs(classpath, heap,
			"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info", "kafka.Kafka", configFile),
		prepare: func(ctx context.Context) error { return formatKafka(ctx, classpath, dir) },
		// The log, unlike a request, works whatever security the properties ask for.
		ready: func(log []byte) bool { return bytes.Contains(log, []byte("Kafka Server started")) },
	}
}

func formatKafka(ctx context.Context, classpath, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, dataDir, "meta.properties")); err == nil {
		return nil
	}
	cmd := exec.CommandContext(ctx, "java", javaArgs(classpath, "256m",
		"kafka.tools.StorageTool", "format", "--cluster-id", kafkaClusterID, "--config", configFile)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("format its storage: %w\n%s", err, out)
	}
	return nil
}
