package access

import (
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"

	"github.com/hicam/hicam/internal/backends"
	"github.com/hicam/hicam/internal/testcert"
)

// HicamSecretNotReloaded fires only for a counter that goes on rising.
func TestABackendsBadSecretIsCountedUntilItIsMended(t *testing.T) {
	ca := testcert.New(t)
	pem := func() (authority, cert, key string) {
		cert, key = ca.Issue(t, "client")
		return saved(t, contents(ca.File)), cert, key
	}
	kafka, zooKeeper := backends.Kafka{SASL: "plain", User: "u", PasswordFile: saved(t, "p")}, backends.ZooKeeper{AuthFile: saved(t, "u:p")}
	kafka.CA, kafka.Cert, kafka.Key = pem()
	zooKeeper.CA, zooKeeper.Cert, zooKeeper.Key = pem()
	log := &transcript{}
	opts := options(Flags{}, log)
	opts.Backends = []Backend{kafka, zooKeeper}
	g := must(load(opts))
	failures := func() float64 {
		var m dto.Metric
		return must(&m, g.failures.Write(&m)).GetCounter().GetValue()
	}
	failuresIn := func(looks int) float64 {
		before := failures()
		for range looks {
			g.look()
		}
		return failures() - before
	}
	for flag, path := range map[string]string{
		"--kafka-ca": kafka.CA, "--kafka-cert": kafka.Cert, "--kafka-key": kafka.Key, "--kafka-password-file": kafka.PasswordFile,
		"--zookeeper-ca": zooKeeper.CA, "--zookeeper-cert": zooKeeper.Cert, "--zookeeper-key": zooKeeper.Key, "--zookeeper-auth-file": zooKeeper.AuthFile,
	} {
		good, logged := contents(path), len(log.String())
		write(path, "hunter2\nhunter2\n")
		if got := failuresIn(4); got != 3 { // the first look waits for the file to settle
			t.Errorf("%s: %v failures", flag, got)
		}
		if said := log.String()[logged:]; strings.Count(said, "\n") != 1 || !strings.Contains(said, flag) || strings.Contains(said, "hunter2") {
			t.Errorf("%s: the log says %s", flag, said)
		}
		write(path, good)
		if got := failuresIn(3); got != 0 {
			t.Errorf("%s: %v failures once mended", flag, got)
		}
	}
}
