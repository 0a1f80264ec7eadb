package services

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// StartHDFS starts Hadoop's MiniDFSCluster, a name node and one data node, on free ports. Each
// property is a "key=value" of its configuration. It is empty after every start.
func StartHDFS(ctx context.Context, dir string, properties ...string) (*Service, error) {
	classpath, err := Classpath(ctx, "hdfs")
	if err != nil {
		return nil, err
	}
	addrs, err := loopback(0)
	if err != nil {
		return nil, fmt.Errorf("start HDFS: %w", err)
	}
	const details = "details.json" // written once the cluster is up
	_, port, _ := net.SplitHostPort(addrs[0])
	args := []string{
		"-Dtest.build.data=" + dataDir, "org.apache.hadoop.test.MiniDFSClusterManager",
		"-format", "-nnport", port, "-writeDetails", details,
	}
	for _, property := range properties {
		args = append(args, "-D", property)
	}
	s := &Service{
		Addr: addrs[0], name: "HDFS", dir: dir,
		java:    javaArgs(classpath, "256m", args...),
		prepare: func(context.Context) error { return os.RemoveAll(filepath.Join(dir, details)) },
		ready: func([]byte) bool {
			written, _ := os.ReadFile(filepath.Join(dir, details)) // any failure shows as not ready
			return bytes.Contains(written, []byte(port))
		},
	}
	return s.configureAndStart(ctx, "", nil)
}
