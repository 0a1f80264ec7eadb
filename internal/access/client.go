package access

import (
	"crypto/tls"
	"fmt"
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
func (g *Guard) PeerClient() *http.Client {
	return &http.Client{
		Transport:     peerTransport{g},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type peerTransport struct{ guard *Guard }

func (t peerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if tokens := *t.guard.tokens[Peer].Load(); len(tokens) > 0 {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+tokens[0].text)
	}
	return t.guard.transport.Load().RoundTrip(req)
}

func (t peerTransport) CloseIdleConnections() { t.guard.transport.Load().CloseIdleConnections() }

// Credentials are the flags of a command that asks a server. Those that hicam serve
// has too are meant to be shared: beside a server, its environment serves for both.
type Credentials struct {
	TokenFile     string `placeholder:"FILE" help:"Present the first bearer token in this file."`
	TLSCA         string `name:"tls-ca" placeholder:"FILE" help:"Authorities that the server's certificate is checked against. By default, the system's."`
	TLSCert       string `name:"tls-cert" placeholder:"FILE" help:"Present this PEM client certificate."`
	TLSKey        string `name:"tls-key" placeholder:"FILE" help:"The client certificate's private key."`
	TLSServerName string `name:"tls-server-name" placeholder:"NAME" help:"The name to expect in the server's certificate, if not the host in --server."`
}

// Token returns "" if there is no file.
func (c Credentials) Token() (string, error) {
	if c.TokenFile == "" {
		return "", nil
	}
	text, err := (&file{flag: "--token-file", path: c.TokenFile}).read()
	if err != nil {
		return "", err
	}
	tokens, err := parseTokens(text)
	if err == nil && len(tokens) == 0 {
		err = errNoToken
	}
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return tokens[0].text, nil
}

// TLS returns nil if no flag speaks of TLS.
func (c Credentials) TLS() (*tls.Config, error) {
	if c.TLSCA+c.TLSCert+c.TLSKey+c.TLSServerName == "" {
		return nil, nil
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return nil, errHalfAPair
	}
	config := &tls.Config{ServerName: c.TLSServerName}
	if c.TLSCA != "" {
		text, err := (&file{flag: "--tls-ca", path: c.TLSCA}).read()
		if err != nil {
			return nil, err
		}
		authorities, err := parseCertificates("--tls-ca", text)
		if err != nil {
			return nil, err
		}
		config.RootCAs = pool(authorities)
	}
	if c.TLSCert != "" {
		texts, err := readAll(&file{flag: "--tls-cert", path: c.TLSCert}, &file{flag: "--tls-key", path: c.TLSKey})
		if err != nil {
			return nil, err
		}
		pair, err := parsePair(texts[0], texts[1])
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
