package e2e

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"go.yaml.in/yaml/v3"

	"github.com/hicam/hicam/internal/services"
)

const guardedBatch = `{"tags": {"app": "guarded", "user": "etl"}, "counters": [{"name": "fs.bytes", "value": 2048, "tags": {"op": "read"}}]}`

func TestCommandsAndGrafanaReachASecuredServer(t *testing.T) {
	t.Parallel()
	keys := newKeyDir(t)
	s := keys.serve()
	if status, body := keys.ask("read", s.URL+"/v1/batches", guardedBatch+strings.Repeat(" ", 100<<10)); status != http.StatusForbidden {
		t.Errorf("sending with a read token: %d %s", status, body)
	}
	keys.ask("send", s.URL+"/v1/batches", guardedBatch)
	header, value := grafanaHeader(t, keys.token("read"))
	eventually(t, "Grafana's query to see the batch", func() bool {
		_, body := keys.ask("", s.URL+"/api/v1/series", "match[]=fs_bytes", header, value, "Content-Type", "application/x-www-form-urlencoded")
		return strings.Contains(body, `"guarded"`)
	})

	keys.replace("ids", "ann\nbob\n")
	address := strings.TrimPrefix(s.URL, "https://")
	trusting := "HICAM_SERVER=" + address + " HICAM_TLS_CA=" + keys.path("ca.crt")
	known := trusting + " HICAM_TLS_CERT=" + keys.path("client.crt") + " HICAM_TLS_KEY=" + keys.path("client.key")
	as := func(role string) string { return known + " HICAM_TOKEN_FILE=" + keys.path(role+".tokens") }
	backfill := "distinct import --name users --day " + time.Now().UTC().Format(time.DateOnly) + " " + keys.path("ids")
	misplaced := "HICAM_TOKEN_FILE=" + keys.token("read") + " HICAM_SEND_TOKENS=" + keys.token("send")
	for _, c := range []struct {
		env, args string
		ok        bool
		says      string
	}{
		{as("read"), "top", true, "guarded"},
		{as("read"), "top --tls-server-name localhost", true, "guarded"},
		{as("read"), "export out", true, "written to out: 1"},
		{as("read"), "backup out.tar", true, ""},
		{as("send"), backfill, true, ""},
		{as("read"), backfill, false, "needs a send token, and not a read token"},
		{as("send"), "report", false, "needs a read token, and not a send token"},
		{as("read"), "drain", false, "needs a peer token"},
		{known, "top", false, "give --token-file"},
		{trusting, "top", false, "needs a current client certificate"},
		{as("read"), "top --tls-server-name elsewhere", false, "not elsewhere"},
		{"", "top --server " + s.URL, false, "unknown authority"},
		{"", "top --server " + address, false, "write https://"},
		{"", "top --server https://me:" + keys.token("read") + "@127.0.0.1:port", false, "no address"},
		{misplaced, "top --server " + s.URL, false, "--token-file: no such file"},
		{misplaced, "serve --listen 127.0.0.1:0", false, "--send-tokens: no such file"},
		{misplaced, "top --help", true, "$HICAM_TOKEN_FILE"},
		{misplaced, "serve --help", true, "$HICAM_SEND_TOKENS"},
	} {
		out, ok := runHicam(t, c.env, strings.Fields(c.args)...)
		if wantNoSecret(t, c.args, out, keys.secrets()); ok != c.ok || !strings.Contains(out, c.says) {
			t.Errorf("hicam %s: success is %v, and it says %s", c.args, ok, out)
		}
	}
	keys.ask("", s.URL+"/assets/"+keys.token("read")+"?token="+keys.token("read"), "", "Authorization", "Bearer x"+keys.token("read"))
	wantNoSecret(t, "the log", s.Log(), keys.secrets())
}

// grafanaHeader is what the provisioned data source sends, with this token in Grafana's environment.
func grafanaHeader(t *testing.T, token string) (name, value string) {
	t.Helper()
	var provisioned struct {
		Datasources []struct {
			Plain  map[string]string `yaml:"jsonData"`
			Secure map[string]string `yaml:"secureJsonData"`
		}
	}
	text := keyDir{t, services.Checkout()}.read("integrations/grafana/provisioning/datasources/hicam.yaml")
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "$HICAM_READ_TOKEN", token)), &provisioned); err != nil {
		t.Fatal(err)
	}
	return provisioned.Datasources[0].Plain["httpHeaderName1"], provisioned.Datasources[0].Secure["httpHeaderValue1"]
}

func TestAStalledHandshakeGivesUpItsConnection(t *testing.T) {
	t.Parallel()
	keys := newKeyDir(t)
	s := keys.serve("--role", "reducer", "--max-connections", "1", "--read-timeout", "1s")
	stalled, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "https://"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stalled.Close() }()
	config := keys.clientTLS()
	config.NextProtos = []string{"h2", "http/1.1"}
	waiting, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Minute}, "tcp", stalled.RemoteAddr().String(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = waiting.Close() }()
	if protocol := waiting.ConnectionState().NegotiatedProtocol; protocol != "http/1.1" {
		t.Errorf("the server speaks %q", protocol)
	}
	// It was cut off before the second got in, so this does not wait.
	_ = stalled.SetReadDeadline(time.Now().Add(500 * time.Millisecond))
	if _, err := io.ReadAll(stalled); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the server had two connections at once")
	}
}

func TestABrowserSignsInAndOut(t *testing.T) {
	t.Parallel()
	keys := newKeyDir(t)
	s := startServer(t, append(keys.tokenFlags(), "--flush-interval", "100ms")...)
	keys.ask("send", s.URL+"/v1/batches", guardedBatch)
	target, _ := url.Parse(s.URL)
	proxy := httptest.NewServer(http.StripPrefix("/hicam", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)
	b, link := startBrowser(t), proxy.URL+"/hicam/?page=apps&theme=dark"
	// Reading a page that is being left fails, so first wait until the browser is there.
	arrive := func(path string) {
		t.Helper()
		eventually(t, "the browser to be at "+path, func() bool {
			at, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? location.href : ""`))
			return at == proxy.URL+path+"?page=apps&theme=dark"
		})
	}
	enter := func(token string) { b.do(chromedp.SendKeys(chromedp.CSS("input[name=token]"), token+kb.Enter)) }
	signIn := func() {
		t.Helper()
		enter(keys.token("read"))
		arrive("/hicam/")
		b.want("main", "guarded")
	}

	b.open(link)
	arrive("/hicam/sign-in")
	if got := inPage[string](b, `() => document.querySelector("input[name=token]").labels[0].textContent + " " + getComputedStyle(document.body).backgroundColor`); got != "Read token rgb(13, 17, 23)" {
		t.Errorf("the field's label and the page's colour are %s", got)
	}
	b.wantQuietConsole()
	enter(keys.token("send"))
	eventually(t, "the form to say what was wrong", func() bool {
		said, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector("[role=alert]")?.textContent ?? ""`))
		return strings.Contains(said, "That is a send token")
	})
	wantNoSecret(t, "the form", inPage[string](b, "() => document.documentElement.outerHTML"), keys.secrets())
	signIn()
	if cookies := inPage[string](b, "() => document.cookie"); cookies != "" {
		t.Errorf("a script can read %s", cookies)
	}
	s.Restart()
	b.open(link)
	b.want("main", "guarded")

	b.click("button", "Sign out")
	arrive("/hicam/sign-in")
	b.open(link)
	arrive("/hicam/sign-in")
	signIn()
	secrets := keys.secrets()
	keys.replace("read.tokens", newKeyDir(t).read("read.tokens"))
	arrive("/hicam/sign-in") // by itself
	wantNoSecret(t, "the log", s.Log(), secrets)
}
