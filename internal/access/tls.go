package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/secret"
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
			authorities, err := secret.ParseCertificates(flag, texts[0])
			if err == nil {
				*into = authorities
				g.publish()
			}
			return err
		}, file{flag, path})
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
		pair, err := secret.ParsePair("--tls", texts[0], texts[1])
		if err != nil {
			return err
		}
		if g.opts.HasPeers && g.opts.TLSClientCA != "" && !servesAsClient(pair.Leaf) {
			return errors.New("--tls-cert: reducers present it to each other, so with --tls-client-ca it needs the extended key usage clientAuth too")
		}
		// Clients would refuse it. The next look tries again, so it takes over when its time comes.
		if from := pair.Leaf.NotBefore; g.material.own != nil && time.Now().Before(from) {
			return fmt.Errorf("--tls-cert: the certificate is not valid until %s", from.Format(time.RFC3339))
		}
		g.material.own = []tls.Certificate{pair}
		g.publish()
		expiry.Set(float64(pair.Leaf.NotAfter.Unix()))
		return nil
	}, file{"--tls-cert", g.opts.TLSCert}, file{"--tls-key", g.opts.TLSKey})
}

// publish puts the material to use for new connections, both ways.
func (g *Guard) publish() {
	m := g.material
	// No HTTP/2: a connection then carries one request at a time, so that --max-connections
	// bounds requests, and --read-timeout a stalled one.
	serving := &tls.Config{Certificates: m.own, NextProtos: []string{"http/1.1"}}
	if m.clientCAs != nil {
		// Not required in the handshake, because a kubelet's probe has none.
		serving.ClientAuth, serving.ClientCAs = tls.VerifyClientCertIfGiven, secret.Pool(m.clientCAs)
	}
	g.trust.Store(&trust{serving, m.clientCAs})
	if old := g.transport.Swap(newTransport(&tls.Config{Certificates: m.own, RootCAs: secret.Pool(m.peerCAs)})); old != nil {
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
