package e2e

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/hicam/hicam/internal/backends"
	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/internal/testcert"
	"github.com/hicam/hicam/sink"
)

// SASLprep would change the ½, and refuse the tab with an error that quotes the password.
const brokerPassword = "hunter2 ½\t,=x"

func backendCheck(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func backendPorts(t testing.TB, n int) (addrs []string, ports []int) {
	for range n {
		addr := unusedAddress(t)
		addrs, ports = append(addrs, addr), append(ports, int(netip.MustParseAddrPort(addr).Port()))
	}
	return addrs, ports
}

// backendFile saves a secret as Notepad would.
func backendFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "secret")
	backendCheck(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text+"\n", "\n", "\r\n")), 0o600))
	return path
}

// backendKeyStore is a certificate and its key in one PEM file, as Java servers take them.
func backendKeyStore(t testing.TB, ca *testcert.CA) string {
	certFile, keyFile := ca.Issue(t, "server")
	cert, err := os.ReadFile(certFile)
	backendCheck(t, err)
	key, err := os.ReadFile(keyFile)
	backendCheck(t, err)
	backendCheck(t, os.WriteFile(keyFile, append(key, cert...), 0o600))
	return keyFile
}

// securedBroker has a listener for each of Kafka's protocols. That for SSL wants a client certificate.
type securedBroker struct {
	*services.Service
	ca                          *testcert.CA
	ssl, saslSSL, saslPlaintext string
}

func startSecuredBroker(t *testing.T) *securedBroker {
	addrs, ports := backendPorts(t, 5)
	b := &securedBroker{ca: testcert.New(t), ssl: addrs[1], saslSSL: addrs[2], saslPlaintext: addrs[3]}
	listeners := fmt.Sprintf("PLAINTEXT://%s,SSL://%s,SASL_SSL://%s,SASL_PLAINTEXT://%s", addrs[0], b.ssl, b.saslSSL, b.saslPlaintext)
	const scram = ".sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;"
	var err error
	b.Service, err = services.StartKafkaOn(t.Context(), ports[0], t.TempDir(),
		"listeners="+listeners+",CONTROLLER://"+addrs[4], "advertised.listeners="+listeners, "controller.quorum.voters=1@"+addrs[4],
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT",
		"ssl.keystore.type=PEM", "ssl.keystore.location="+backendKeyStore(t, b.ca),
		"ssl.truststore.type=PEM", "ssl.truststore.location="+b.ca.File, "listener.name.ssl.ssl.client.auth=required",
		"sasl.enabled.mechanisms=SCRAM-SHA-256", "listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		"listener.name.sasl_ssl.scram-sha-256"+scram, "listener.name.sasl_ssl.scram-sha-512"+scram, "listener.name.sasl_plaintext.scram-sha-256"+scram,
		`listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_hicam="hunter2 plain";`)
	backendCheck(t, err)
	t.Cleanup(b.Stop)

	admin, salt := newSinkRigOn(t, b.Service, sink.KafkaConfig{}).admin, []byte(rand.Text())
	short, _ := pbkdf2.Key(sha256.New, brokerPassword, salt, 4096, sha256.Size)
	long, _ := pbkdf2.Key(sha512.New, brokerPassword, salt, 4096, sha512.Size)
	for mechanism, salted := range map[kafka.ScramMechanism][]byte{kafka.ScramMechanismSha256: short, kafka.ScramMechanismSha512: long} {
		res, err := admin.AlterUserScramCredentials(t.Context(), &kafka.AlterUserScramCredentialsRequest{
			Upsertions: []kafka.UserScramCredentialsUpsertion{{Name: "hicam", Mechanism: mechanism, Iterations: 4096, Salt: salt, SaltedPassword: salted}},
		})
		backendCheck(t, err)
		backendCheck(t, res.Results[0].Error)
	}
	return b
}

// rig writes to topics of its own through one listener, and fails if a record is rejected.
func (b *securedBroker) rig(t *testing.T, listener string, flags backends.Kafka) (*sinkRig, sink.Security) {
	cfg := sink.KafkaConfig{Partitions: 1, Logger: slog.New(slog.DiscardHandler), Rejected: func(_ sink.Record, err error) error {
		t.Errorf("a record was set aside: %v", err)
		return nil
	}}
	backendCheck(t, flags.Apply(&cfg))
	return newSinkRigOn(t, &services.Service{Addr: listener}, cfg), cfg.Security
}

func TestSecuredKafka(t *testing.T) {
	t.Parallel()
	b := startSecuredBroker(t)
	cert, key := b.ca.Issue(t, "hicam")
	other := testcert.New(t)
	password, wrong := backendFile(t, brokerPassword), backendFile(t, "hunter2 wrong")
	login := func(mechanism, ca, file string) backends.Kafka {
		return backends.Kafka{CA: ca, SASL: mechanism, User: "hicam", PasswordFile: file}
	}

	for name, tc := range map[string]struct {
		listener string
		flags    backends.Kafka
	}{
		"client certificate": {b.ssl, backends.Kafka{CA: b.ca.File, Cert: cert, Key: key}},
		"PLAIN":              {b.saslSSL, login("plain", b.ca.File, backendFile(t, "hunter2 plain"))},
		"SCRAM-SHA-256":      {b.saslSSL, login("scram-sha-256", b.ca.File, password)},
		"SCRAM-SHA-512":      {b.saslSSL, login("SCRAM-SHA-512", b.ca.File, password)},
		"SCRAM without TLS":  {b.saslPlaintext, login("scram-sha-256", "", password)},
	} {
		t.Run(name, func(t *testing.T) {
			g, security := b.rig(t, tc.listener, tc.flags)
			eventually(t, "a write; the broker learns of a new user a moment late", func() bool { return g.Write(t.Context(), sinkRecords(0, 100)) == nil })
			g.wantRead(g.reader(sink.ReaderConfig{Security: security}), 0, 100, true)
		})
	}

	t.Run("mistakes", func(t *testing.T) {
		for _, tc := range []struct {
			listener string
			flags    backends.Kafka
			want     string
		}{
			{b.saslSSL, login("plain", b.ca.File, wrong), `refuses the password of user "hicam"`},
			{b.saslSSL, login("scram-sha-512", b.ca.File, wrong), `refuses the password of user "hicam"`},
			{b.saslSSL, login("plain", other.File, wrong), "certificate signed by unknown authority"},
			{b.saslPlaintext, login("plain", "", wrong), "does not offer SASL PLAIN"},
			{b.saslPlaintext, backends.Kafka{}, "speaks PLAINTEXT"},
			{b.ssl, backends.Kafka{}, "speaks PLAINTEXT"},
			{b.ssl, backends.Kafka{CA: b.ca.File}, "certificate"},
			{b.Addr, backends.Kafka{TLS: true}, "speaks SSL"},
			{b.Addr, login("plain", "", wrong), "speaks SASL_PLAINTEXT"},
		} {
			g, _ := b.rig(t, tc.listener, tc.flags)
			err := g.Write(t.Context(), sinkRecords(0, 1))
			if t.Log(err); err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%+v: want an error with %q", tc.flags, tc.want)
			}
		}
	})

	t.Run("rotated certificates", func(t *testing.T) {
		foreign := testcert.New(t)
		flags := backends.Kafka{CA: foreign.File}
		flags.Cert, flags.Key = foreign.Issue(t, "hicam")
		g, _ := b.rig(t, b.ssl, flags)
		rotate := func(path, to string) {
			if g.Write(t.Context(), sinkRecords(0, 10)) == nil {
				t.Fatal("the write needed no rotation")
			}
			g.must(os.Remove(path))
			g.must(os.Symlink(to, path))
		}
		rotate(flags.CA, b.ca.File)
		rotate(flags.Cert, cert)
		rotate(flags.Key, key)
		g.write(0, 10)
	})

	t.Run("events wait for the right password", func(t *testing.T) {
		file := backendFile(t, "hunter2 wrong")
		flags := []string{"--kafka", b.saslSSL, "--topic-prefix", "secured", "--kafka-ca", b.ca.File,
			"--kafka-sasl", "scram-sha-512", "--kafka-user", "hicam", "--kafka-password-file", file}
		s := startServer(t, slices.Concat(flags, []string{"--flush-interval", "100ms", "--topic-partitions", "1"})...)
		if status, body := s.Post(`{"counters":[{"name":"n","value":4217}]}`); status != 200 {
			t.Fatal(status, body)
		}
		eventually(t, "a failed delivery, and a failed read", func() bool {
			refusals := slices.DeleteFunc(strings.Split(s.Log(), "\n"), func(l string) bool { return !strings.Contains(l, "refuses the password") })
			return strings.Contains(strings.Join(refusals, ""), "sink=kafka") && strings.Contains(strings.Join(refusals, ""), "cannot read from Kafka")
		})
		if out, ok := runHicam(t, "", append([]string{"tail"}, flags...)...); ok || !strings.Contains(out, "refuses the password") {
			t.Errorf("tail with the wrong password: %s", out)
		}

		backendCheck(t, os.Rename(backendFile(t, brokerPassword), file))
		eventually(t, "the sum, through Kafka", func() bool {
			_, body := s.Get("/v1/sum?name=n")
			return strings.Contains(body, `"value":4217`)
		})
		if out, ok := runHicam(t, "", append([]string{"tail"}, flags...)...); !ok || !strings.Contains(out, `"value":4217`) {
			t.Errorf("tail: %s", out)
		}
		_, metrics := s.Get("/metrics")
		_, status := s.Get("/v1/status")
		if !strings.Contains(metrics, "hicam_events_rejected_total 0\n") || strings.Contains(s.Log()+metrics+status, "hunter2") {
			t.Error("an event was set aside, or the password is shown")
		}
	})
}
