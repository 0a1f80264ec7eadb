// Package handshake begins TLS on a connection that was dialled by a client library's own rules.
package handshake

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
)

// Client verifies the server as address's host, unless cfg names another. It closes conn if it fails.
func Client(ctx context.Context, conn net.Conn, address string, cfg *tls.Config) (net.Conn, error) {
	cfg = cmp.Or(cfg.Clone(), &tls.Config{})
	if cfg.ServerName == "" {
		cfg.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
	}
	secured := tls.Client(conn, cfg)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("TLS handshake with %s: %w", address, err)
	}
	return secured, nil
}
