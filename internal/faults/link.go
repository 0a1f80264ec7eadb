package faults

import (
	"context"
	"net"
	"sync"
)

// link is a TCP proxy in front of Kafka or ZooKeeper. An abrupt cut breaks a connection at the next
// reply, so the request has had its effect and its sender cannot know.
type link struct {
	gate
	addr  string
	close func()
}

func openLink(addr, target string) (*link, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	l := &link{addr: addr, close: func() {
		cancel()
		_ = listener.Close()
		running.Wait()
	}}
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { l.carry(ctx, client, target) })
		}
	})
	return l, nil
}

func (l *link) carry(ctx context.Context, client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	if !l.pass(ctx) {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	pump := func(to, from net.Conn) {
		defer hangUp()
		for buf := make([]byte, 32<<10); ; {
			n, err := from.Read(buf)
			// The end of a stream crosses a silent cut no sooner than its bytes do.
			if !l.pass(ctx) && from == server || err != nil {
				return
			}
			if _, err := to.Write(buf[:n]); err != nil {
				return
			}
		}
	}
	var pumps sync.WaitGroup
	pumps.Go(func() { pump(server, client) })
	pumps.Go(func() { pump(client, server) })
	<-ctx.Done()
	_, _ = client.Close(), server.Close()
	pumps.Wait()
}
