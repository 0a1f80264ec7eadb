package backends

import (
	"cmp"
	"crypto/tls"
	"log/slog"

	"github.com/hicam/hicam/internal/secret"
)

// clientTLS returns nil if no flag with the prefix asks for TLS.
func clientTLS(prefix string, on bool, ca, cert, key string, log *slog.Logger) (func() *tls.Config, error) {
	if !on && ca == "" && cert == "" && key == "" {
		return nil, nil
	}
	return secret.ClientTLS(prefix, ca, cert, key, reloadFailed(log))
}

func reloadFailed(log *slog.Logger) func(error) {
	return func(err error) {
		cmp.Or(log, slog.Default()).Warn("a secret's file has changed and cannot be used; keeping what it held before", "error", err)
	}
}
