package access

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/testcert"
)

func selfSigned(t *testing.T, template x509.Certificate) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(0, err)
	save := func(kind string, der []byte) string {
		return saved(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return save("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, &template, &template, public, private))),
		save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

// holder returns a client that trusts one authority, and has a certificate from another, if any.
func holder(t *testing.T, trusted, issuer *testcert.CA) *http.Client {
	c := Credentials{TLSCA: trusted.File}
	if issuer != nil {
		c.TLSCert, c.TLSKey = issuer.Issue(t, "client")
	}
	return client(must(c.TLS()))
}

func TestMistakesInTLSFlagsAreNamed(t *testing.T) {
	ca := testcert.New(t)
	cert, key := ca.Issue(t, "a")
	_, otherKey := ca.Issue(t, "b")
	expired, expiredKey := selfSigned(t, x509.Certificate{NotAfter: time.Unix(1e9, 0)})
	serverOnly, serverKey := selfSigned(t, x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
	locked := saved(t, strings.ReplaceAll(contents(key), "PRIVATE", "ENCRYPTED PRIVATE"))
	for flags, want := range map[Flags]string{
		{TLSCert: cert}:                        "go together",
		{TLSClientCA: ca.File}:                 "--tls-client-ca needs --tls-cert",
		{TLSCA: key}:                           "--tls-ca: the file holds no PEM certificate",
		{TLSCA: t.TempDir()}:                   "--tls-ca: is a directory",
		{TLSCert: key, TLSKey: cert}:           "--tls-cert: the file holds no PEM certificate",
		{TLSCert: cert, TLSKey: otherKey}:      "does not match",
		{TLSCert: cert, TLSKey: locked}:        "has a passphrase",
		{TLSCert: expired, TLSKey: expiredKey}: "expired at 2001-09-09",
		{TLSCert: cert, TLSKey: contents(key)}: "--tls-key: no such file",
		{SendTokens: saved(t, sendToken)}:      "needs --peer-tokens",

		{TLSCert: serverOnly, TLSKey: serverKey, TLSClientCA: ca.File}: "clientAuth",
	} {
		opts := options(flags, io.Discard)
		opts.HasPeers = true
		_, err := load(opts)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, strings.Split(contents(key), "\n")[2]) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestPEMAsPeopleSaveIt(t *testing.T) {
	ca := testcert.New(t)
	cert, key := ca.Issue(t, "a")
	both := saved(t, "\ufeffsubject=a\r\n"+strings.ReplaceAll(strings.TrimSpace(contents(cert))+contents(key), "\n", " \r\n    "))
	r := newRig(t, Flags{TLSCert: both, TLSKey: both})
	r.want(r.ask(holder(t, ca, nil), "/read", ""), 200, "")
}

// project replaces a directory's files as a kubelet does: each is a link through ..data, which it swaps.
func project(t *testing.T, dir, cert, key string) {
	version := t.TempDir()
	for name, text := range map[string]string{"tls.crt": cert, "tls.key": key} {
		write(filepath.Join(version, name), text)
		_ = os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)) // there, after the first time
	}
	must(0, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
	must(0, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
}

func TestOnlyAWholeMatchingPairReplacesTheCertificate(t *testing.T) {
	ca, dir := testcert.New(t), t.TempDir()
	cert, key := ca.Issue(t, "old")
	project(t, dir, contents(cert), contents(key))
	r := newRig(t, Flags{TLSCert: filepath.Join(dir, "tls.crt"), TLSKey: filepath.Join(dir, "tls.key")})
	wantServed := func(name string) {
		t.Helper()
		got := r.ask(holder(t, ca, nil), "/read", "")
		if r.want(got, 200, ""); got.TLS.PeerCertificates[0].Subject.CommonName != name || got.Proto != "HTTP/1.1" {
			t.Errorf("%s is served over %s, want %s", got.TLS.PeerCertificates[0].Subject, got.Proto, name)
		}
		r.wantMetric("hicam_tls_certificate_expiry_timestamp_seconds", float64(got.TLS.PeerCertificates[0].NotAfter.Unix()))
	}
	newCert, newKey := ca.Issue(t, "new")
	chain := contents(newCert) + contents(ca.File)
	early, earlyKey := selfSigned(t, x509.Certificate{NotBefore: time.Now().Add(time.Hour), NotAfter: time.Now().Add(2 * time.Hour)})
	for i, bad := range [][2]string{
		{chain, contents(key)}, {chain[:len(chain)-100], contents(newKey)}, {chain, contents(newKey)[:100]}, {"", ""}, {contents(early), contents(earlyKey)},
	} {
		project(t, dir, bad[0], bad[1])
		r.settle()
		wantServed("old")
		r.wantMetric("hicam_secret_reload_failures_total", i+1)
	}
	r.wantLogged("the old one stays", 5)
	project(t, dir, chain, contents(newKey))
	r.settle()
	wantServed("new")
}

func TestClientCertificatesFollowTheirAuthorities(t *testing.T) {
	old, next := testcert.New(t), testcert.New(t)
	flags := Flags{TLSClientCA: saved(t, contents(old.File))}
	flags.TLSCert, flags.TLSKey = old.Issue(t, "server")
	r := newRig(t, flags)
	nobody, early, late := holder(t, old, nil), holder(t, old, old), holder(t, old, next)
	r.want(r.ask(nobody, "/probe", ""), 200, "")
	r.want(r.ask(nobody, "/read", ""), 403, "client certificate")
	r.want(r.ask(nobody, "/sign-in", ""), 403, "client certificate")
	r.want(r.ask(late, "/read", ""), 403, "client certificate")
	r.want(r.ask(early, "/read", ""), 200, "")

	write(flags.TLSClientCA, contents(old.File)+contents(next.File))
	r.settle()
	r.want(r.ask(late, "/read", ""), 200, "")
	r.want(r.ask(early, "/read", ""), 200, "")

	write(flags.TLSClientCA, contents(next.File))
	r.settle()
	r.want(r.ask(early, "/read", ""), 403, "client certificate") // on the connection that it had
	r.want(r.ask(late, "/read", ""), 200, "")
	r.wantMetric(`hicam_requests_denied_total{reason="no_certificate"}`, 4)

	r.want(r.ask(holder(t, next, next), "/probe", ""), 0, "unknown authority")
	for deadline := time.Now().Add(time.Minute); !strings.Contains(r.log.String(), "reason=handshake") && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	r.wantMetric(`hicam_requests_denied_total{reason="handshake"}`, 1)
}

func TestAConnectionDoesNotOutliveItsCertificate(t *testing.T) {
	root := &x509.Certificate{Raw: []byte("root")}
	for left, want := range map[time.Duration]bool{time.Hour: true, -time.Second: false} {
		state := &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{NotAfter: time.Now().Add(left)}, root}}}
		if got := (&trust{clientCAs: []*x509.Certificate{root}}).vouchesFor(state); got != want {
			t.Errorf("with %v left: %v", left, got)
		}
	}
}

func TestThePeerClientFollowsRotation(t *testing.T) {
	in := func(ca *testcert.CA, tokens string) Flags {
		flags := Flags{TLSCA: saved(t, contents(ca.File)), TLSClientCA: ca.File, PeerTokens: saved(t, tokens)}
		flags.TLSCert, flags.TLSKey = ca.Issue(t, "reducer")
		return flags
	}
	old, next := testcert.New(t), testcert.New(t)
	flags, rotated := in(old, peerToken+"\n"+otherToken), in(next, otherToken)
	self, before, after := newRig(t, flags), newRig(t, in(old, peerToken)), newRig(t, rotated)
	peers := self.PeerClient()
	before.want(before.ask(peers, "/peer", ""), 200, "")
	after.want(after.ask(peers, "/peer", ""), 0, "unknown authority")
	write(flags.TLSCA, contents(rotated.TLSCA))
	self.settle()
	before.want(before.ask(peers, "/peer", ""), 0, "unknown authority") // its connection is gone too
	after.want(after.ask(peers, "/peer", ""), 403, "client certificate")
	write(flags.TLSCert, contents(rotated.TLSCert))
	write(flags.TLSKey, contents(rotated.TLSKey))
	self.settle()
	after.want(after.ask(peers, "/peer", ""), 401, "does not know this token")
	write(flags.PeerTokens, otherToken+"\n"+peerToken)
	self.settle()
	after.want(after.ask(peers, "/peer", ""), 200, "")
}

func TestAReducerWithTLSSendsNothingInTheClearUnlessTold(t *testing.T) {
	plain := newRig(t, allTokens(t))
	flags := allTokens(t)
	flags.TLSCert, flags.TLSKey = testcert.New(t).Issue(t, "reducer")
	plain.want(plain.ask(newRig(t, flags).PeerClient(), "/peer", "a batch"), 0, "--allow-plain-peers")

	flags.AllowPlainPeers = true
	lenient := newRig(t, flags)
	lenient.wantLogged("remove it once every reducer has TLS", 1)
	plain.want(plain.ask(lenient.PeerClient(), "/peer", "a batch"), 200, "")
	plain.want(plain.ask(plain.PeerClient(), "/peer", "a batch"), 200, "")

	open := newRig(t, Flags{})
	open.want(open.ask(plain.PeerClient(), "/sign-in", ""), 303, "") // and is not followed
}
