package access

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	sendToken  = "send-0123456789abcdef"
	readToken  = "read-0123456789abcdef"
	peerToken  = "peer-0123456789abcdef"
	otherToken = "other+0123456789/abcdef=="
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(path, text string) string {
	return must(path, os.WriteFile(path, []byte(text), 0o600))
}

func saved(t testing.TB, text string) string { return write(filepath.Join(t.TempDir(), "file"), text) }

func contents(path string) string { return string(must(os.ReadFile(path))) }

func allTokens(t testing.TB) Flags {
	return Flags{SendTokens: saved(t, sendToken), ReadTokens: saved(t, readToken), PeerTokens: saved(t, peerToken)}
}

type transcript struct {
	sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

// A rig is a guarded server with a route for each role. It looks at its files only when told.
type rig struct {
	*Guard
	t        *testing.T
	url      string
	log      *transcript
	registry *prometheus.Registry
}

func options(flags Flags, log io.Writer) Options {
	return Options{Flags: flags, IP: net.IPv4(127, 0, 0, 1), Logger: slog.New(slog.NewTextHandler(log, nil)), Metrics: prometheus.NewRegistry()}
}

func newRig(t *testing.T, flags Flags) *rig {
	r := &rig{t: t, log: &transcript{}}
	opts := options(flags, r.log)
	r.Guard, r.registry = must(load(opts)), opts.Metrics.(*prometheus.Registry)
	router := chi.NewRouter()
	for path, role := range map[string]Role{"/send": Send, "/": Read, "/read": Read, "/peer": Peer, "/any": Any} {
		router.With(r.Require(role)).HandleFunc(path, func(http.ResponseWriter, *http.Request) {})
	}
	router.Get("/probe", func(http.ResponseWriter, *http.Request) {})
	r.MountSignIn(router, func(w http.ResponseWriter, _ *http.Request, status int, problem string) {
		http.Error(w, problem, status)
	})
	server := httptest.NewUnstartedServer(router)
	server.Listener, server.Config.ErrorLog = r.Listener(server.Listener), r.ErrorLog()
	server.Start()
	if r.url = server.URL; r.Secure() {
		r.url = "https://" + server.Listener.Addr().String()
	}
	t.Cleanup(server.Close)
	return r
}

func (r *rig) settle() { r.look(); r.look() }

type reply struct {
	http.Response
	text string // the body, or why there is no answer
}

func client(config *tls.Config) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// ask posts body if there is one. A nil client is a new one.
func (r *rig) ask(c *http.Client, path, body string, headers ...string) reply {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req := must(http.NewRequest(method, r.url+path, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := cmp.Or(c, client(nil)).Do(req)
	if err != nil {
		return reply{text: err.Error()}
	}
	defer func() { _ = res.Body.Close() }()
	return reply{*res, string(must(io.ReadAll(res.Body)))}
}

func (r *rig) with(token, path string) reply {
	return r.ask(nil, path, "", "Authorization", "Bearer "+token)
}

func (r *rig) want(got reply, status int, part string) {
	r.t.Helper()
	if got.StatusCode != status || !strings.Contains(got.text, part) {
		r.t.Errorf("got %d %s, want %d with %q", got.StatusCode, got.text, status, part)
	}
}

func (r *rig) wantMetric(name string, value any) {
	r.t.Helper()
	page := httptest.NewRecorder()
	promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	if line := fmt.Sprintf("\n%s %v\n", name, value); !strings.Contains(page.Body.String(), line) {
		r.t.Errorf("the metrics lack %s%s", line, page.Body)
	}
}

func (r *rig) wantLogged(part string, times int) {
	r.t.Helper()
	if n := strings.Count(r.log.String(), part); n != times {
		r.t.Errorf("the log has %q %d times, not %d:\n%s", part, n, times, r.log)
	}
}
