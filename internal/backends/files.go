package backends

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/hicam/hicam/internal/secret"
)

// clientTLS returns nil if no flag of the service asks for TLS.
func clientTLS(service string, on bool, ca, cert, key string, log *slog.Logger) (func() *tls.Config, error) {
	if !on && ca == "" && cert == "" && key == "" {
		return nil, nil
	}
	config, err := secret.ClientTLS(ca, cert, key, reloadFailed(log))
	if err != nil {
		return nil, fmt.Errorf("--%[1]s-ca, --%[1]s-cert, --%[1]s-key: %w", service, err)
	}
	return config, nil
}

func reloadFailed(log *slog.Logger) func(error) {
	return func(err error) {
		cmp.Or(log, slog.Default()).Warn("a secret's file has changed and cannot be used; keeping what it held before", "error", err)
	}
}

// withoutName hides the name of a file that cannot be opened: it may be the password, given in place
// of its file.
func withoutName(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read the file that it names: %w", path.Err)
	}
	return err
}
