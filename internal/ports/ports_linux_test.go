package ports

import (
	"errors"
	"net"
	"syscall"
	"testing"
)

func reserve(t *testing.T) string {
	addr, err := Reserve()
	if err != nil {
		t.Fatal(err)
	}
	return addr
}

func listen(t *testing.T, addr string) net.Listener {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func TestAServerStopsAndStartsOnItsPort(t *testing.T) {
	addr := reserve(t)
	for range 3 {
		if _, err := net.Dial("tcp", addr); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("while the server is down: %v", err)
		}
		listener := listen(t, addr)
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Close(), listener.Close()
	}
}

// Were the ports only free, dozens of these listeners would get one.
func TestNobodyIsGivenAReservedPort(t *testing.T) {
	reserved := map[string]bool{}
	for range 200 {
		addr := reserve(t)
		if reserved[addr] {
			t.Fatalf("%s was reserved twice", addr)
		}
		reserved[addr] = true
		_ = listen(t, addr).Close()
	}
	for range 3000 {
		listener := listen(t, "127.0.0.1:0")
		_ = listener.Close()
		if reserved[listener.Addr().String()] {
			t.Fatalf("a listener was given %s", listener.Addr())
		}
	}
}
