// Package ports finds loopback ports for the servers that tests and benchmarks start.
package ports

import (
	"fmt"
	"runtime"
	"syscall"
)

// Reserve returns a loopback address that refuses connections until a server listens there.
//
// A port that was merely free a moment ago can go to another listener, or to the near end of any
// connection, before its server has started or while it restarts. So a socket stays bound to this
// one until the process ends, and Linux gives it only to a server that names it and sets
// SO_REUSEADDR, as Go and Java do. Other systems would refuse that server too, so there the port is
// only known to have been free.
func Reserve() (addr string, err error) {
	port, err := bind()
	if err != nil {
		return "", fmt.Errorf("reserve a port: %w", err)
	}
	return fmt.Sprint("127.0.0.1:", port), nil
}

func bind() (port int, err error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(fd)
	defer func() {
		if err != nil || runtime.GOOS != "linux" {
			_ = syscall.Close(fd)
		}
	}()
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, err
	}
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	return bound.(*syscall.SockaddrInet4).Port, nil
}
