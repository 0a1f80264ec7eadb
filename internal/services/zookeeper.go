package services

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"time"
)

// The short tick allows sessions from 0.2 s up, so that a test need not wait long for an expiry.
const zooKeeperConfig = `clientPortAddress=%s
clientPort=%s
dataDir=./` + dataDir + `
tickTime=100
maxSessionTimeout=60000
maxClientCnxns=0
forceSync=no
preAllocSize=1024
admin.enableServer=false
`

// StartZooKeeper starts a standalone ZooKeeper on a free port. Each property is a "key=value" line
// that overrides or adds to its configuration.
func StartZooKeeper(ctx context.Context, dir string, properties ...string) (*Service, error) {
	return StartZooKeeperOn(ctx, 0, dir, properties...)
}

// StartZooKeeperOn is StartZooKeeper on a given port.
func StartZooKeeperOn(ctx context.Context, port int, dir string, properties ...string) (*Service, error) {
	classpath, err := Classpath(ctx, "zookeeper")
	if err != nil {
		return nil, err
	}
	addrs, err := loopback(port)
	if err != nil {
		return nil, fmt.Errorf("start ZooKeeper: %w", err)
	}
	s := &Service{
		Addr: addrs[0], name: "ZooKeeper", dir: dir,
		java:  javaArgs(classpath, "128m", "org.apache.zookeeper.server.ZooKeeperServerMain", configFile),
		ready: func([]byte) bool { return zooKeeperServes(addrs[0]) },
	}
	host, digits, _ := net.SplitHostPort(s.Addr)
	return s.configureAndStart(ctx, fmt.Sprintf(zooKeeperConfig, host, digits), properties)
}

// zooKeeperServes asks, because the port opens before the server takes sessions.
func zooKeeperServes(addr string) bool {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(conn, "srvr") // any failure shows as no status
	status, _ := io.ReadAll(conn)
	return bytes.Contains(status, []byte("Mode: standalone"))
}
