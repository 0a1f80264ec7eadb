package backends

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/testcert"
)

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMistakesAreNamedAndSecretsAreNot(t *testing.T) {
	kafka, zooKeeper := Kafka.Check, ZooKeeper.Check
	for _, tc := range []struct {
		err  error
		want string
	}{
		{kafka(Kafka{User: "u", PasswordFile: save(t, "hunter2")}), "go together"},
		{kafka(Kafka{SASL: "plain", User: "u", PasswordFile: "hunter2"}), "--kafka-password-file: no such file"},
		{kafka(Kafka{SASL: "plain", User: "u", PasswordFile: save(t, "u\nhunter2\n")}), "has 2 lines"},
		{kafka(Kafka{CA: save(t, "hunter2")}), "holds no PEM certificate"},
		{kafka(Kafka{Key: save(t, "hunter2")}), "--kafka-cert"},
		{kafka(Kafka{Cert: save(t, "a"), Key: "-----BEGIN PRIVATE KEY-----\nhunter2"}), "--kafka-key: no such file"},
		{zooKeeper(ZooKeeper{Cert: save(t, "a"), Key: strings.Repeat("hunter2", 1000)}), "--zookeeper-key: no such file"},
		{zooKeeper(ZooKeeper{AuthFile: "u:hunter2"}), "--zookeeper-auth-file: no such file"},
		{zooKeeper(ZooKeeper{AuthFile: save(t, "u:p\nhunter2")}), "entry 2"},
		{zooKeeper(ZooKeeper{AuthFile: save(t, "u: hunter2")}), "spaces around the colon"},
		{zooKeeper(ZooKeeper{AuthFile: save(t, `"u:hunter2"`)}), "without quotes"},
		{zooKeeper(ZooKeeper{AuthFile: save(t, "#u:hunter2")}), "only comments"},
		{zooKeeper(ZooKeeper{SessionTimeout: time.Millisecond}), "at least 1s"},
	} {
		if tc.err == nil || !strings.Contains(tc.err.Error(), tc.want) || strings.Contains(tc.err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", tc.err, tc.want)
		}
	}
}

func TestZooKeeperFlags(t *testing.T) {
	var opts discovery.Options
	if err := (ZooKeeper{}).Apply(&opts); err != nil || opts.TLS != nil || opts.Logins != nil {
		t.Fatalf("without flags: %+v, %v", opts, err)
	}
	z := ZooKeeper{CA: testcert.New(t).File, AuthFile: save(t, "\ufeff# rotated: May\r\nhicam:a:b\r\n\r\nhicam:new\r\n")}
	if err := z.Apply(&opts); err != nil {
		t.Fatal(err)
	}
	if opts.TLS == nil || opts.TLS().RootCAs == nil {
		t.Error("a CA did not turn TLS on")
	}
	if got, want := opts.Logins(), []discovery.Login{{User: "hicam", Password: "a:b"}, {User: "hicam", Password: "new"}}; !slices.Equal(got, want) {
		t.Errorf("logins are %q", got)
	}
}
