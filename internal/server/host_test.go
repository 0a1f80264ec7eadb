package server

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
)

// askAs sends to the server at url, and gives it host as its name.
func askAs(host, method, url, token string) (status int, body string) {
	req := must(http.NewRequest(method, url, strings.NewReader(oneBatch)))
	if req.Host = host; token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res := must(http.DefaultClient.Do(req))
	defer func() { _ = res.Body.Close() }()
	return res.StatusCode, string(must(io.ReadAll(res.Body)))
}

func TestWithoutTokensAServerAnswersOnlyToItsOwnNames(t *testing.T) {
	t.Parallel()
	url := start(t, "", "--advertise=HiCam.test:8470", "--pprof")
	for host, want := range map[string]int{
		"127.0.0.1:8470": 200, "192.0.2.7": 200, "[::1]:8470": 200, "[::1]": 200, "localhost": 200, "LocalHost.:1": 200, "hicam.test:443": 200,
		"upstream":  200,
		"page.test": 403, "page.test:8470": 403, "localhost.page.test": 403, "127.0.0.1.page.test": 403, "page.hicam.test": 403, "page.test.": 403,
	} {
		if got, body := askAs(host, http.MethodGet, url+"/v1/status", ""); got != want {
			t.Errorf("%s: got %d, want %d: %s", host, got, want, body)
		}
	}
	await(t, url+"/metrics", `hicam_requests_denied_total{reason="unknown_host"} 6`+"\n")

	must(0, chi.Walk(guardedRoutes(t), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if rolesFor(method, route) == "open" || method != http.MethodGet && method != http.MethodPost {
			return nil
		}
		got, body := askAs("page.test", method, url+strings.NewReplacer("*", "x", "{name}", "x").Replace(route), "")
		if got != http.StatusForbidden || !strings.Contains(body, "page.test") || !strings.Contains(body, "tokens or --allow-anonymous") {
			t.Errorf("%s %s: %d %s", method, route, got, body)
		}
		return nil
	}))
	await(t, url+"/metrics", "\nhicam_points_total 0\n")
	if got, _ := askAs("page.test", http.MethodGet, url+"/healthz", ""); got != http.StatusOK {
		t.Errorf("a probe got %d", got)
	}
}

func TestTokensOrAllowAnonymousLetAServerHaveAnyName(t *testing.T) {
	t.Parallel()
	for token, flags := range map[string][]string{"": {"--allow-anonymous"}, tokenOf("send"): tokenFlags(t)} {
		if got, body := askAs("proxy.test", http.MethodPost, start(t, "", append(flags, "--role=reducer")...)+"/v1/batches", token); got != http.StatusOK {
			t.Errorf("with %s: %d %s", flags[0], got, body)
		}
	}
}
