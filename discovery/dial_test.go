package discovery

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// answerDNS answers one question, framed as over TCP: any name is 127.0.0.last, with no IPv6 address.
func answerDNS(conn net.Conn, last byte) {
	defer func() { _ = conn.Close() }()
	var size uint16
	_ = binary.Read(conn, binary.BigEndian, &size)
	message := make([]byte, size)
	if _, err := io.ReadFull(conn, message); err != nil || size == 0 {
		return
	}
	end := 12
	for message[end] != 0 {
		end += 1 + int(message[end])
	}
	message = message[:end+5] // the header and the question
	copy(message[2:], []byte{0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0})
	if isA := message[end+2] == 1; isA {
		message[7] = 1
		message = append(message, 0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, last)
	}
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...))
}

// A pod of ZooKeeper keeps its name and gets another address.
func TestANameIsLookedUpForEachConnection(t *testing.T) {
	var last atomic.Uint32
	last.Store(1)
	defer func(r *net.Resolver) { net.DefaultResolver = r }(net.DefaultResolver)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerDNS(server, byte(last.Load()))
		return client, nil
	}}
	before, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(before.Addr().String())
	after, err := net.Listen("tcp", "127.0.0.2:"+port)
	if err != nil {
		t.Fatal(err)
	}
	w, err := Watch("zookeeper.test.:"+port, Options{SessionTimeout: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for _, listener := range []net.Listener{before, after} {
		_ = listener.(*net.TCPListener).SetDeadline(time.Now().Add(30 * time.Second))
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		last.Store(2)
		_, _ = conn.Close(), listener.Close()
	}
}
