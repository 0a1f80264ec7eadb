package access

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"
)

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		TLSClientConfig: config, DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second, // less than a server's
		MaxIdleConnsPerHost: 256,              // each batch that is being forwarded takes one
	}
}

// PeerClient returns a client that presents the certificate and the first peer
// token, as they are at each request. It uses no proxy, and follows no redirect.
// If this server has TLS, it speaks nothing else: ZooKeeper's word is no reason to give it up.
func (g *Guard) PeerClient() *http.Client {
	return &http.Client{
		Transport:     peerTransport{g},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

var errPlainPeer = errors.New("this reducer has TLS and that one has none; turn it on there, or give this one --allow-plain-peers")

type peerTransport struct{ guard *Guard }

func (t peerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" && t.guard.Secure() && !t.guard.opts.AllowPlainPeers {
		if req.Body != nil {
			_ = req.Body.Close() // as a RoundTripper must
		}
		return nil, errPlainPeer
	}
	if tokens := *t.guard.tokens[Peer].Load(); len(tokens) > 0 {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+tokens[0].text)
	}
	return t.guard.transport.Load().RoundTrip(req)
}

func (t peerTransport) CloseIdleConnections() { t.guard.transport.Load().CloseIdleConnections() }
