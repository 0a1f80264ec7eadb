package sink

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Security says how to reach a secured Kafka. The zero value is for a PLAINTEXT listener.
//
// Its functions are called for each new connection, possibly from several goroutines, so what they
// return may be rotated.
type Security struct {
	// TLS, if set, turns TLS on. An empty ServerName stands for each broker's own host.
	TLS func() *tls.Config
	// SASL is "plain", "scram-sha-256" or "scram-sha-512", in any letter case; or empty for none.
	SASL string
	// User and Password are for SASL.
	User     string
	Password func() string

	_ struct{} // literals must name their fields, so that more can come
}

// mechanism returns nil if there is no SASL. The others ask for the password at each login.
func (s Security) mechanism() (sasl.Mechanism, error) {
	plainLogin := func(context.Context) (plain.Auth, error) { return plain.Auth{User: s.User, Pass: s.Password()}, nil }
	scramLogin := func(context.Context) (scram.Auth, error) { return scram.Auth{User: s.User, Pass: s.Password()}, nil }
	mechanism := map[string]sasl.Mechanism{
		"PLAIN":         plain.Plain(plainLogin),
		"SCRAM-SHA-256": scram.Sha256(scramLogin),
		"SCRAM-SHA-512": scram.Sha512(scramLogin),
	}[strings.ToUpper(s.SASL)]
	switch {
	case s.SASL == "" && (s.User != "" || s.Password != nil):
		return nil, errors.New("a Kafka user or password needs a SASL mechanism: plain, scram-sha-256 or scram-sha-512")
	case s.SASL == "":
		return nil, nil
	case mechanism == nil:
		return nil, fmt.Errorf("unknown SASL mechanism %q: choose plain, scram-sha-256 or scram-sha-512", s.SASL)
	case s.User == "" || s.Password == nil:
		return nil, fmt.Errorf("SASL %s needs a user and a password", mechanism.Name())
	}
	return mechanism, nil
}

// explain adds what to check, to the errors that a mistake in Security causes.
func (s Security) explain(err error) error {
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fmt.Errorf("the broker refuses the password of user %q: %w", s.User, err)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fmt.Errorf("the listener does not offer SASL %s: %w", strings.ToUpper(s.SASL), err)
	case isAny(err, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE, kerr.IllegalSaslState),
		strings.Contains(err.Error(), "tls alert record"): // franz-go has no type for that
		// A broker hangs up on a client that speaks the wrong protocol, without a reason.
		return fmt.Errorf("%w (this client speaks %s; if this lasts, check what the listener wants)", err, s.protocol())
	}
	return err
}

// protocol is the name that a broker's configuration has for s.
func (s Security) protocol() string {
	name := "PLAINTEXT"
	if s.TLS != nil {
		name = "SSL"
	}
	if s.SASL != "" {
		name = "SASL_" + name
	}
	if s.TLS != nil { // the alert that refuses one can be overtaken by the hanging up
		name += ", which may need a client certificate"
	}
	return name
}
