package sink

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/xdg-go/scram"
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

var scramHashes = map[string]scram.HashGeneratorFcn{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}

// mechanism returns nil if there is no SASL.
func (s Security) mechanism() (sasl.Mechanism, error) {
	l := login{s}
	switch {
	case s.SASL == "" && (s.User != "" || s.Password != nil):
		return nil, errors.New("a Kafka user or password needs a SASL mechanism: plain, scram-sha-256 or scram-sha-512")
	case s.SASL == "":
		return nil, nil
	case l.Name() != "PLAIN" && scramHashes[l.Name()] == nil:
		return nil, fmt.Errorf("unknown SASL mechanism %q: choose plain, scram-sha-256 or scram-sha-512", s.SASL)
	case s.User == "" || s.Password == nil:
		return nil, fmt.Errorf("SASL %s needs a user and a password", l.Name())
	}
	return l, nil
}

// login is a SASL mechanism that asks for the password each time.
type login struct{ Security }

func (l login) Name() string { return strings.ToUpper(l.SASL) }

func (l login) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	hash := scramHashes[l.Name()]
	if hash == nil {
		return plain.Mechanism{Username: l.User, Password: l.Password()}.Start(ctx)
	}
	// kafka-go's own SCRAM applies SASLprep, which the broker does not, and quotes the password if that fails.
	client, err := hash.NewClientUnprepped(l.User, l.Password(), "")
	if err != nil {
		return nil, nil, err
	}
	exchange := scramExchange{client.NewConversation()}
	_, first, err := exchange.Next(ctx, nil)
	return exchange, first, err
}

type scramExchange struct{ *scram.ClientConversation }

func (e scramExchange) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	text, err := e.Step(string(challenge))
	return e.Done(), []byte(text), err
}

// explain adds what to check, to the errors that a mistake in Security causes.
func (s Security) explain(err error) error {
	switch {
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return fmt.Errorf("the broker refuses the password of user %q: %w", s.User, err)
	case errors.Is(err, kafka.UnsupportedSASLMechanism):
		return fmt.Errorf("the listener does not offer SASL %s: %w", login{s}.Name(), err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET),
		errors.Is(err, syscall.EPIPE), errors.Is(err, kafka.IllegalSASLState):
		// A broker hangs up on a client that speaks the wrong protocol, without a word.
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
