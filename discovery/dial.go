package discovery

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/hicam/hicam/internal/handshake"
)

// dialer is the client library's host provider and dial function; only the library's connection
// loop calls it. It hands out names unresolved, so each dial looks them up afresh, where the
// library's own provider would keep the addresses of pods long gone.
type dialer struct {
	ctx     context.Context // its end closes the socket, which nothing in the library does
	timeout time.Duration
	tls     func() *tls.Config // nil for none
	servers []string
	next    int
	failed  int // attempts since the last pause or session
	hangUp  func()
}

func (d *dialer) Init(servers []string) error {
	d.servers = servers
	return nil
}

func (d *dialer) Len() int   { return len(d.servers) }
func (d *dialer) Connected() { d.failed = 0 }

// Next asks the library to pause once every server has been tried in vain.
func (d *dialer) Next() (server string, pause bool) {
	server = d.servers[d.next]
	d.next = (d.next + 1) % len(d.servers)
	if pause = d.failed == len(d.servers); pause {
		d.failed = 0
	}
	d.failed++
	return server, pause
}

func (d *dialer) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	if d.hangUp != nil {
		d.hangUp() // the library leaks the socket on which it learns of an expiry
	}
	limited, cancel := context.WithTimeout(d.ctx, max(timeout, d.timeout))
	defer cancel()
	conn, err := new(net.Dialer).DialContext(limited, network, address)
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(d.ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	d.hangUp = hangUp
	if d.tls == nil {
		return &checkedConn{Conn: conn}, nil
	}
	secured, err := handshake.Client(limited, conn, address, d.tls())
	if err != nil {
		return nil, err
	}
	return &checkedConn{Conn: secured}, nil
}

// checkedConn refuses a peer whose first byte cannot begin a ZooKeeper frame. Given a web server's
// port by mistake, the library would read "HTTP" as a length and allocate 1.2 GB at each attempt.
type checkedConn struct {
	net.Conn
	checked bool
}

func (c *checkedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && !c.checked {
		if p[0] != 0 {
			return 0, errors.New("the server does not speak ZooKeeper's protocol; is the port right, and does it want TLS?")
		}
		c.checked = true
	}
	if err != nil && !c.checked { // all that ZooKeeper does about a client that it dislikes is to hang up
		err = fmt.Errorf("%w (if this lasts, check whether the port wants TLS or a client certificate)", err)
	}
	return n, err
}
