package access

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var errHalfAPair = errors.New("--tls-cert and --tls-key go together")

// material is what the TLS files held when each was last good.
type material struct {
	own                []tls.Certificate // one, or none
	peerCAs, clientCAs []*x509.Certificate
}

// trust is what a handshake and a request need of the material.
type trust struct {
	serving   *tls.Config
	clientCAs []*x509.Certificate
}

func (g *Guard) followTLS() {
	g.publish()
	followAuthorities := func(flag, path string, into *[]*x509.Certificate) {
		if path == "" {
			return
		}
		g.follow(func(texts []string) error {
			authorities, err := parseCertificates(flag, texts[0])
			if err == nil {
				*into = authorities
				g.publish()
			}
			return err
		}, &file{flag: flag, path: path})
	}
	followAuthorities("--tls-ca", g.opts.TLSCA, &g.material.peerCAs)
	followAuthorities("--tls-client-ca", g.opts.TLSClientCA, &g.material.clientCAs)
	if !g.Secure() {
		return
	}
	expiry := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "hicam_tls_certificate_expiry_timestamp_seconds", Help: "When the certificate in use expires.",
	})
	g.opts.Metrics.MustRegister(expiry)
	g.follow(func(texts []string) error {
		pair, err := parsePair(texts[0], texts[1])
		if err != nil {
			return err
		}
		if g.opts.HasPeers && g.opts.TLSClientCA != "" && !servesAsClient(pair.Leaf) {
			return errors.New("--tls-cert: reducers present it to each other, so with --tls-client-ca it needs the extended key usage clientAuth too")
		}
		g.material.own = []tls.Certificate{pair}
		g.publish()
		expiry.Set(float64(pair.Leaf.NotAfter.Unix()))
		return nil
	}, &file{flag: "--tls-cert", path: g.opts.TLSCert}, &file{flag: "--tls-key", path: g.opts.TLSKey})
}

// publish puts the material to use for new connections, both ways.
func (g *Guard) publish() {
	m := g.material
	// No HTTP/2: a connection then carries one request at a time, so that --max-connections
	// bounds requests, and --read-timeout a stalled one.
	serving := &tls.Config{Certificates: m.own, NextProtos: []string{"http/1.1"}}
	if m.clientCAs != nil {
		// Not required in the handshake, because a kubelet's probe has none.
		serving.ClientAuth, serving.ClientCAs = tls.VerifyClientCertIfGiven, pool(m.clientCAs)
	}
	g.trust.Store(&trust{serving, m.clientCAs})
	if old := g.transport.Swap(newTransport(&tls.Config{Certificates: m.own, RootCAs: pool(m.peerCAs)})); old != nil {
		old.CloseIdleConnections() // and busy ones, as they fall idle
	}
}

// vouchesFor is asked for each request, since a sender's connection can outlive
// both its certificate and our trust in its authority.
func (t *trust) vouchesFor(state *tls.ConnectionState) bool {
	return state != nil && slices.ContainsFunc(state.VerifiedChains, func(chain []*x509.Certificate) bool {
		return time.Now().Before(chain[0].NotAfter) && slices.ContainsFunc(t.clientCAs, chain[len(chain)-1].Equal)
	})
}

func servesAsClient(c *x509.Certificate) bool {
	return len(c.ExtKeyUsage) == 0 || slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageClientAuth) || slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny)
}

// pool returns nil, which means the system's authorities, for none.
func pool(authorities []*x509.Certificate) *x509.CertPool {
	if authorities == nil {
		return nil
	}
	p := x509.NewCertPool()
	for _, c := range authorities {
		p.AddCert(c)
	}
	return p
}

// plainPEM undoes what pasting and cat do: indentation, and two blocks that share a line.
func plainPEM(text string) (plain []byte) {
	for line := range strings.Lines(strings.ReplaceAll(text, "----------BEGIN", "-----\n-----BEGIN")) {
		plain = append(append(plain, strings.TrimSpace(line)...), '\n')
	}
	return plain
}

// parseCertificates refuses a file that ends within a block. The standard library
// would take the blocks before it, and so a chain or a bundle that is half written.
func parseCertificates(flag, text string) (list []*x509.Certificate, err error) {
	blocks := 0
	for block, rest := pem.Decode(plainPEM(text)); block != nil; block, rest = pem.Decode(rest) {
		if blocks++; block.Type != "CERTIFICATE" {
			continue
		}
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: PEM block %d: %w", flag, blocks, err)
		}
		list = append(list, c)
	}
	if blocks != strings.Count(text, "-----BEGIN") {
		return nil, fmt.Errorf("%s: a PEM block is cut short or damaged", flag)
	}
	if list == nil {
		return nil, fmt.Errorf("%s: the file holds no PEM certificate", flag)
	}
	return list, nil
}

func parsePair(chain, key string) (pair tls.Certificate, err error) {
	if _, err := parseCertificates("--tls-cert", chain); err != nil {
		return pair, err
	}
	if strings.Contains(key, "ENCRYPTED PRIVATE KEY") || strings.Contains(key, "4,ENCRYPTED") {
		return pair, errors.New("--tls-key: the key has a passphrase; remove it with: openssl pkey")
	}
	if pair, err = tls.X509KeyPair(plainPEM(chain), plainPEM(key)); err != nil {
		return pair, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	if end := pair.Leaf.NotAfter; time.Now().After(end) {
		return pair, fmt.Errorf("--tls-cert: the certificate expired at %s", end.Format(time.RFC3339))
	}
	return pair, nil
}
