package server

import (
	"cmp"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/wire"
)

var roleNames = []string{"send", "read", "peer"}

func tokenOf(role string) string { return role + "-0123456789abcdef" }

func tokenFlags(t *testing.T) (flags []string) {
	for _, role := range roleNames {
		file := filepath.Join(t.TempDir(), role)
		must(0, os.WriteFile(file, []byte(tokenOf(role)), 0o600))
		flags = append(flags, "--"+role+"-tokens="+file)
	}
	return flags
}

// guardedRoutes returns the router of a server with every route and every token.
func guardedRoutes(t *testing.T) chi.Router {
	s := &server{log: slog.New(slog.DiscardHandler), registry: prometheus.NewRegistry()}
	must(kong.Must(&s.opts).Parse(append(tokenFlags(t), "--pprof", "--data-dir", t.TempDir())))
	settings, rules, err := ReadConfig("")
	s.config.Store(must(settings, err))
	must(0, s.openGuard(net.IPv6loopback))
	t.Cleanup(s.guard.Close)
	s.cluster = must(s.watch())
	must(0, s.openQuery())
	t.Cleanup(s.closeQuery)
	must(0, s.openReducer(rules, ""))
	t.Cleanup(func() { must(0, s.closeReducer()) })
	return s.routes()
}

// rolesFor is the policy, written apart from the router. A route that may change
// something has no default, so a new one fails the test until it is listed.
func rolesFor(method, route string) string {
	listed := map[string]string{
		"/healthz": "open", "/readyz": "open", "/sign-in": "open", "/sign-out": "open",
		"/v1/batches": "send", "/v1/distinct/import": "send", "/v1/reducers": "send read peer",
		"/v1/handoff": "peer", "/v1/held": "peer", "/v1/drain": "peer",
	}
	switch {
	case listed[route] != "":
		return listed[route]
	case strings.HasPrefix(route, "/debug"):
		return "peer"
	case method == http.MethodGet || strings.HasPrefix(route, "/api/v1/"):
		return "read"
	}
	return ""
}

func TestEveryRouteIsGuarded(t *testing.T) {
	t.Parallel()
	router := guardedRoutes(t)
	ask := func(method, path, role string) *httptest.ResponseRecorder {
		req, reply := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		if role != "" {
			req.Header.Set("Authorization", "Bearer "+tokenOf(role))
		}
		router.ServeHTTP(reply, req)
		if strings.Contains(reply.Body.String(), "0123456789abcdef") && !strings.HasPrefix(path, "/debug") {
			t.Errorf("%s shows a token", path)
		}
		if path == wire.BatchesPath && reply.Header().Get(wire.HomeHeader) == "" {
			t.Errorf("a %d from %s names no home", reply.Code, path)
		}
		return reply
	}
	spec := must(openapi3.NewLoader().LoadFromData(must(io.ReadAll(ask(http.MethodGet, "/v1/openapi.yaml", "read").Body))))
	walked := map[string]bool{}
	must(0, chi.Walk(router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		walked[route] = true
		path, allowed := strings.NewReplacer("*", "x", "{name}", "x").Replace(route), rolesFor(method, route)
		if allowed == "" {
			t.Errorf("%s %s: say in rolesFor who may use it", method, route)
		}
		if item := spec.Paths.Value(route); item != nil {
			if stated := schemes(*cmp.Or(item.GetOperation(method).Security, &spec.Security)); stated != allowed {
				t.Errorf("%s: the specification says %q, and not %q", route, stated, allowed)
			}
		} else if strings.HasPrefix(route, "/v1/") {
			t.Errorf("the specification lacks %s", route)
		}
		if allowed == "open" {
			return nil
		}
		for _, role := range append([]string{"", "none"}, roleNames...) {
			want := http.StatusForbidden
			if role == "" || role == "none" {
				want = http.StatusUnauthorized
			} else if strings.Contains(allowed, role) {
				want = 0
			}
			if want == 0 && strings.HasPrefix(route, "/debug") && route != "/debug/pprof/heap" {
				continue // a profile takes 30 seconds
			}
			for _, method := range map[bool][]string{true: {method, http.MethodHead}, false: {method}}[method == http.MethodGet] {
				got := ask(method, path, role).Code
				if denied := got == http.StatusUnauthorized || got == http.StatusForbidden; got != want && (denied || want != 0) {
					t.Errorf("%s %s as %q: got %d, want %d", method, route, role, got, want)
				}
			}
		}
		return nil
	}))
	for _, route := range []string{"/", "/metrics", "/v1/handoff", "/v1/backup", "/api/v1/query", "/debug/pprof/heap"} {
		if !walked[route] {
			t.Errorf("the walk missed %s", route)
		}
	}
	ask(http.MethodGet, wire.BatchesPath, "") // a 405
	for _, path := range []string{"/healthz", "/readyz", "/sign-in"} {
		if got := ask(http.MethodGet, path, "").Code; got != http.StatusOK {
			t.Errorf("%s answers %d", path, got)
		}
	}
}

func TestABackendsFlagsNeedItsAddress(t *testing.T) {
	for flag, want := range map[string]string{
		"--kafka-tls": "need --kafka", "--kafka-user=u": "need --kafka", "--zookeeper-ca=f": "need --zookeeper", "--zookeeper-auth-file=f": "need --zookeeper",
	} {
		if _, err := kong.Must(&Options{}).Parse([]string{flag}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s alone: %v", flag, err)
		}
		if _, err := kong.Must(&Options{}).Parse([]string{flag, "--kafka=127.0.0.1:1", "--zookeeper=127.0.0.1:1"}); err != nil {
			t.Errorf("%s with an address: %v", flag, err)
		}
	}
}

func schemes(requirements openapi3.SecurityRequirements) string {
	var names []string
	for _, alternative := range requirements {
		for name := range alternative {
			if role, ok := strings.CutSuffix(name, "Token"); ok {
				names = append(names, role)
			}
		}
	}
	return strings.Join(names, " ")
}

func TestABadRotationOfABackendsSecretShowsInTheMetrics(t *testing.T) {
	t.Parallel()
	broker := must(net.Listen("tcp", "127.0.0.1:0")) // never answers
	defer func() { _ = broker.Close() }()
	password := filepath.Join(t.TempDir(), "password")
	must(0, os.WriteFile(password, []byte("p"), 0o600))
	url := start(t, "", "--role=reducer", "--kafka", broker.Addr().String(), "--kafka-sasl=plain", "--kafka-user=u", "--kafka-password-file", password)
	const none = "\nhicam_secret_reload_failures_total 0\n"
	await(t, url+"/metrics", none)
	must(0, os.Remove(password))
	for deadline := time.Now().Add(time.Minute); strings.Contains(get(url+"/metrics"), none); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no failure was counted")
		}
	}
}
