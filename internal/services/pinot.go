package services

import (
	"bytes"
	"context"
	"fmt"
	"net"
)

// Pinot is a controller, a broker and a server in one JVM. Addr is the controller's.
type Pinot struct {
	*Service
	Broker string // host:port
}

// StartPinot runs e2e/testdata/pinot/Cluster.java, which the class path holds beside the jars of
// maven/pinot-cluster.xml, on free ports. It keeps its state in ZooKeeper under /<cluster>.
func StartPinot(ctx context.Context, dir, classpath, zooKeeper, cluster string) (*Pinot, error) {
	addrs, err := loopback(0, 0, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("start Pinot: %w", err)
	}
	args := []string{
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "-Djava.io.tmpdir=" + dir,
		"-Dzk.session.timeout=15000", // a restart waits for the old sessions to end
		"Cluster", zooKeeper, cluster,
	}
	for _, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr)
		args = append(args, port)
	}
	s := &Service{
		Addr: addrs[0], name: "Pinot", dir: dir, java: javaArgs(classpath, "1g", args...),
		ready: func(log []byte) bool { return bytes.Contains(log, []byte("Pinot serves")) },
	}
	if _, err := s.configureAndStart(ctx, "", nil); err != nil {
		return nil, err
	}
	return &Pinot{s, addrs[1]}, nil
}
