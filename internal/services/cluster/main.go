// Command cluster runs Kafka and ZooKeeper on their usual loopback ports until it is interrupted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/hicam/hicam/internal/services"
)

const instructions = `
Kafka is at %[1]s and ZooKeeper at %[2]s; their logs and data are in %[3]s.
In another terminal, start a reducer:

    bin/hicam serve --kafka %[1]s --zookeeper %[2]s

Ctrl-C stops both services and deletes their data.
`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	dir, err := os.MkdirTemp("", "hicam-cluster-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	fmt.Println("Starting ZooKeeper and Kafka; the first run downloads them.")
	zookeeper, err := services.StartZooKeeperOn(ctx, 2181, filepath.Join(dir, "zookeeper"))
	if err != nil {
		return err
	}
	defer zookeeper.Stop()
	kafka, err := services.StartKafkaOn(ctx, 9092, filepath.Join(dir, "kafka"))
	if err != nil {
		return err
	}
	defer kafka.Stop()

	fmt.Printf(instructions, kafka.Addr, zookeeper.Addr, dir)
	<-ctx.Done()
	fmt.Println("Stopping.")
	return nil
}
