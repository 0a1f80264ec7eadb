package reporter

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/wire"
)

const (
	maxReplyBytes = 1 << 20
	maxRetryAfter = 5 * time.Minute
)

var errPlain = errors.New("the reducer is listed without TLS, and option RequireTLS is set")

// verdict is what one attempt proved about a batch.
type verdict int

const (
	unknown      verdict = iota // it may have been counted
	neverLeft                   // no connection was made
	unauthorized                // it was not counted, and may be with another token
	refused                     // it never will be
	counted
	held // durable at another reducer, until its home returns
)

type answer struct {
	verdict    verdict
	retryAfter time.Duration
	timedOut   bool
	warning    string
	err        error
}

// client speaks HTTP to reducers.
type client struct {
	http       http.Client
	token      func() string
	requireTLS bool
	close      func()
}

func newClient(opts Options) *client {
	c := &client{token: opts.Token, requireTLS: opts.RequireTLS, close: func() {}}
	if opts.Client != nil {
		c.http = *opts.Client
	} else {
		t := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second}
		c.http.Transport, c.close = t, t.CloseIdleConnections
	}
	// A redirect can turn the POST into a GET, whose 200 would acknowledge nothing.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c
}

// do returns a response whose body is read and closed.
func (c *client) do(ctx context.Context, method, url string, header http.Header, body []byte) (*http.Response, []byte, error) {
	var used atomic.Pointer[net.Conn]
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(i httptrace.GotConnInfo) { used.Store(&i.Conn) }})
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if c.requireTLS && req.URL.Scheme != "https" {
		return nil, nil, fmt.Errorf("%s: %w", url, errPlain)
	}
	req.Header = header
	if c.token != nil {
		// A token read from a file usually ends in a newline.
		if token := strings.TrimSpace(c.token()); token != "" {
			req.Header.Set("Authorization", "Bearer "+token)
		}
	}
	resp, err := c.http.Do(req)
	if err != nil {
		if conn := used.Load(); conn != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			hangUp(*conn)
		}
		return nil, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: reading the reply: %w", url, err)
	}
	return resp, reply, nil
}

// hangUp ends a connection that timed out, which HTTP/2 would go on using. Behind a
// TCP load balancer it may lead to a frozen reducer for good.
func hangUp(conn net.Conn) {
	if secured, ok := conn.(*tls.Conn); ok {
		_ = secured.NetConn().Close() // without a farewell, which could block
	}
}

// post sends a batch to base, which need not be its home.
func (c *client) post(ctx context.Context, base, home string, body []byte) answer {
	var sought, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	url := base + wire.BatchesPath
	resp, reply, err := c.do(ctx, http.MethodPost, url, http.Header{
		"Content-Type": {wire.ContentTypeProto}, "Content-Encoding": {"zstd"}, wire.HomeHeader: {home},
	}, body)
	if err != nil {
		// The error alone proves nothing: a transport may have sent the batch
		// on one connection before it failed to dial another.
		op, isNet := errors.AsType[*net.OpError](err)
		if !connected.Load() && (sought.Load() || isNet && op.Op == "dial" || errors.Is(err, errPlain)) {
			return answer{verdict: neverLeft, err: err}
		}
		return answer{err: err}
	}

	a := answer{err: replyError(url, resp, reply), retryAfter: retryAfter(resp.Header.Get("Retry-After"))}
	switch resp.StatusCode {
	case http.StatusOK, http.StatusAccepted:
		var ack wire.Reply
		if json.Unmarshal(reply, &ack) != nil || ack.Accepted == 0 && !ack.Duplicate {
			a.err = fmt.Errorf("%w, which is not a reducer's acknowledgement", a.err)
			return a
		}
		if resp.StatusCode == http.StatusAccepted {
			return answer{verdict: held, warning: ack.Warning}
		}
		return answer{verdict: counted, warning: ack.Warning}
	case http.StatusUnauthorized, http.StatusForbidden:
		a.verdict = unauthorized
	case http.StatusBadRequest:
		// It is also how a port with TLS answers plain HTTP, and then nobody has seen the batch.
		if resp.Header.Get(wire.HomeHeader) != "" {
			a.verdict = refused
		}
	case http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType:
		a.verdict = refused
	}
	return a
}

// reducers asks base which reducer it is, and which ones are live.
func (c *client) reducers(ctx context.Context, base string) (self string, live []discovery.Reducer, err error) {
	url := base + "/v1/reducers"
	resp, reply, err := c.do(ctx, http.MethodGet, url, http.Header{}, nil)
	if err != nil {
		return "", nil, err
	}
	var list struct {
		Reducers []discovery.Reducer
	}
	if resp.StatusCode != http.StatusOK || json.Unmarshal(reply, &list) != nil {
		return "", nil, replyError(url, resp, reply)
	}
	for _, r := range list.Reducers {
		if r.ID != "" {
			r.TLS = r.TLS || strings.HasPrefix(base, "https:") // the token never goes in the clear after that
			live = append(live, r)
		}
	}
	self = resp.Header.Get(wire.HomeHeader)
	if len(live) == 0 { // it has not heard from ZooKeeper yet
		if self == "" {
			return "", nil, fmt.Errorf("%s names no reducer", url)
		}
		live = []discovery.Reducer{{ID: self}}
	}
	return self, live, nil
}

func replyError(url string, resp *http.Response, reply []byte) error {
	e := wire.ErrorReply{Error: string(bytes.TrimSpace(reply))}
	_ = json.Unmarshal(reply, &e) // a proxy's page is quoted as it is
	return fmt.Errorf("%s answered %d %.300q", url, resp.StatusCode, e.Error)
}

func retryAfter(header string) time.Duration {
	if s, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(s)*time.Second, maxRetryAfter)
	}
	if t, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(t), 0), maxRetryAfter)
	}
	return 0
}
