package e2e

import (
	"crypto/tls"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/access"
	"github.com/hicam/hicam/internal/services"
)

// keyDir is a directory of what the manual's recipe makes.
type keyDir struct {
	t   *testing.T
	dir string
}

func newKeyDir(t *testing.T) keyDir {
	t.Helper()
	_, rest, _ := strings.Cut(keyDir{t, services.Checkout()}.read("docs/operations/security.md"), "```sh\n")
	recipe, _, _ := strings.Cut(rest, "```")
	cmd := exec.Command("sh", "-ec", recipe)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("the recipe: %v\n%s", err, out)
	}
	return keyDir{t, cmd.Dir}
}

func (k keyDir) path(name string) string { return filepath.Join(k.dir, name) }

func (k keyDir) read(name string) string {
	k.t.Helper()
	text, err := os.ReadFile(k.path(name))
	if err != nil {
		k.t.Fatal(err)
	}
	return string(text)
}

func (k keyDir) replace(name, text string) {
	k.t.Helper()
	err := os.WriteFile(k.path("new"), []byte(text), 0o600)
	if err == nil {
		err = os.Rename(k.path("new"), k.path(name))
	}
	if err != nil {
		k.t.Fatal(err)
	}
}

func (k keyDir) token(role string) string { return strings.Fields(k.read(role + ".tokens"))[0] }

func (k keyDir) tokenFlags() []string {
	return []string{"--send-tokens", k.path("send.tokens"), "--read-tokens", k.path("read.tokens"), "--peer-tokens", k.path("peer.tokens")}
}

// serverEnv is a pod's, which commands that run in it see too.
func (k keyDir) serverEnv() []string {
	return []string{
		"HICAM_TLS_CERT=" + k.path("server.crt"), "HICAM_TLS_KEY=" + k.path("server.key"),
		"HICAM_TLS_CA=" + k.path("ca.crt"), "HICAM_TLS_CLIENT_CA=" + k.path("ca.crt"),
	}
}

func (k keyDir) clientTLS() *tls.Config {
	k.t.Helper()
	config, err := access.Credentials{TLSCA: k.path("ca.crt"), TLSCert: k.path("client.crt"), TLSKey: k.path("client.key")}.TLS()
	if err != nil {
		k.t.Fatal(err)
	}
	return config
}

// ask makes a new connection, with the files as they are now. It posts body if there is one.
func (k keyDir) ask(role, url, body string, headers ...string) (status int, reply string) {
	k.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(k.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		k.t.Fatal(err)
	}
	if role != "" {
		req.Header.Set("Authorization", "Bearer "+k.token(role))
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return answer((&http.Transport{TLSClientConfig: k.clientTLS(), DisableKeepAlives: true}).RoundTrip(req))
}

// secrets returns the tokens, and a line of the server's key.
func (k keyDir) secrets() []string {
	return []string{k.token("send"), k.token("read"), k.token("peer"), strings.Split(k.read("server.key"), "\n")[2]}
}

// serve starts a server with TLS, client certificates and tokens. It cannot be restarted.
func (k keyDir) serve(args ...string) *server {
	t, dir := k.t, k.t.TempDir()
	t.Helper()
	s := &server{DataDir: filepath.Join(dir, "data"), t: t, binary: hicamBinary(t), logFile: filepath.Join(dir, "log")}
	log, err := os.Create(s.logFile)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	args = append(append([]string{"serve", "--listen", "127.0.0.1:0", "--data-dir", s.DataDir, "--flush-interval", "100ms"}, k.tokenFlags()...), args...)
	s.cmd = exec.Command(hicamBinary(t), args...)
	s.cmd.Env, s.cmd.Stderr = append(os.Environ(), k.serverEnv()...), log
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if s.Kill(); t.Failed() {
			t.Logf("the log of %s:\n%s", s.URL, s.Log())
		}
	})
	address := regexp.MustCompile(`https://127\.0\.0\.1:\d+`)
	eventually(t, "the server to listen", func() bool {
		s.URL = address.FindString(s.Log())
		return s.URL != ""
	})
	return s
}

func wantNoSecret(t *testing.T, where, text string, secrets []string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%s holds a secret:\n%s", where, text)
		}
	}
}
