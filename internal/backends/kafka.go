// Package backends turns flags into the means to reach a secured Kafka and ZooKeeper.
package backends

import (
	"errors"
	"log/slog"

	"github.com/hicam/hicam/internal/secret"
	"github.com/hicam/hicam/sink"
)

// Kafka is the flags that say how to reach the brokers.
type Kafka struct {
	TLS          bool   `name:"kafka-tls" help:"Reach Kafka over TLS. --kafka-ca and --kafka-cert imply it."`
	CA           string `name:"kafka-ca" placeholder:"FILE" help:"CA certificates that verify the brokers. By default, the system's."`
	Cert         string `name:"kafka-cert" placeholder:"FILE" help:"Client certificate for Kafka."`
	Key          string `name:"kafka-key" placeholder:"FILE" help:"Key of --kafka-cert."`
	SASL         string `name:"kafka-sasl" placeholder:"MECHANISM" help:"Log in to Kafka with plain, scram-sha-256 or scram-sha-512."`
	User         string `name:"kafka-user" placeholder:"NAME" help:"User for --kafka-sasl."`
	PasswordFile string `name:"kafka-password-file" placeholder:"FILE" help:"File that holds the password of --kafka-user."`
}

// Apply sets in cfg what the flags say.
func (k Kafka) Apply(cfg *sink.KafkaConfig) (err error) {
	cfg.Security, err = k.Security(cfg.Logger)
	return err
}

// Files returns the paths of the secrets, by flag.
func (k Kafka) Files() map[string]string {
	return map[string]string{"--kafka-ca": k.CA, "--kafka-cert": k.Cert, "--kafka-key": k.Key, "--kafka-password-file": k.PasswordFile}
}

// Check fails if the files cannot be used as they are now.
func (k Kafka) Check() error { return k.Apply(&sink.KafkaConfig{}) }

// Security reads the files, and again whenever they have changed.
func (k Kafka) Security(log *slog.Logger) (s sink.Security, err error) {
	if s.TLS, err = clientTLS("--kafka", k.TLS, k.CA, k.Cert, k.Key, log); err != nil {
		return s, err
	}
	if k.SASL == "" && k.User == "" && k.PasswordFile == "" {
		return s, nil
	}
	if k.SASL == "" || k.User == "" || k.PasswordFile == "" {
		return s, errors.New("--kafka-sasl, --kafka-user and --kafka-password-file go together")
	}
	password, err := secret.Watch(func() (string, error) { return secret.Line("--kafka-password-file", k.PasswordFile) }, reloadFailed(log), k.PasswordFile)
	if err != nil {
		return s, err
	}
	s.SASL, s.User, s.Password = k.SASL, k.User, password.Get
	return s, nil
}
