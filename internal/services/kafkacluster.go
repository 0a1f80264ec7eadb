package services

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// A dead or frozen broker loses its partitions after 6 s, where Kafka's default is 9 s.
const clusterNodeConfig = kafkaConfig + `controller.quorum.voters=0@%s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
broker.session.timeout.ms=6000
auto.leader.rebalance.enable=false
`

// KafkaCluster is three brokers and a KRaft controller. The controller is a process of its own, so
// any number of the brokers can be away.
type KafkaCluster struct {
	// Brokers have the node ids 1, 2 and 3. Each can be stopped, killed, frozen and started alone.
	Brokers    []*Service
	Controller *Service
}

// StartKafkaCluster starts a cluster on free ports. Each property is a "key=value" line that
// overrides or adds to the configuration of every node.
func StartKafkaCluster(ctx context.Context, dir string, properties ...string) (*KafkaCluster, error) {
	return StartKafkaClusterWith(ctx, dir, func(int, string) []string { return properties })
}

// StartKafkaClusterWith takes the properties of each node from its id and address. Node 0 is the controller.
func StartKafkaClusterWith(ctx context.Context, dir string, properties func(id int, addr string) []string) (*KafkaCluster, error) {
	classpath, err := Classpath(ctx, "kafka")
	if err != nil {
		return nil, err
	}
	addrs, err := loopback(0, 0, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("start Kafka: %w", err)
	}
	nodes := make([]*Service, len(addrs))
	group, ctx := errgroup.WithContext(ctx)
	for id, addr := range addrs {
		role, listener := "broker", "PLAINTEXT"
		if id == 0 {
			role, listener = "controller", "CONTROLLER"
		}
		config := fmt.Sprintf(clusterNodeConfig+"process.roles=%s\nnode.id=%d\nlisteners=%s://%s\n", addrs[0], role, id, listener, addr)
		nodes[id] = kafkaNode(classpath, "256m", addr, filepath.Join(dir, fmt.Sprint(role, id)))
		group.Go(func() error {
			_, err := nodes[id].configureAndStart(ctx, config, properties(id, addr))
			return err
		})
	}
	c := &KafkaCluster{Controller: nodes[0], Brokers: nodes[1:]}
	if err := group.Wait(); err != nil {
		c.Kill()
		return nil, err
	}
	return c, nil
}

// Addrs returns each broker's host:port.
func (c *KafkaCluster) Addrs() []string {
	var addrs []string
	for _, b := range c.Brokers {
		addrs = append(addrs, b.Addr)
	}
	return addrs
}

// Start starts the nodes that are stopped, and thaws those that are frozen.
func (c *KafkaCluster) Start(ctx context.Context) error {
	var group errgroup.Group
	for _, node := range c.nodes() {
		group.Go(func() error { return node.Start(ctx) })
	}
	return group.Wait()
}

// Kill ends every node at once.
func (c *KafkaCluster) Kill() {
	for _, node := range c.nodes() {
		node.Kill()
	}
}

func (c *KafkaCluster) nodes() []*Service { return append([]*Service{c.Controller}, c.Brokers...) }
