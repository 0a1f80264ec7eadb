package e2e

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func orFail[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// A container runs the image's binary as a plain process, with nothing in its environment but what
// its definition says. Its mounts become temporary directories, and its addresses loopback ones.
type container struct {
	name, addr string
	env        map[string]string
	mounts     map[string]string
	hosts      map[string]string // host:port to loopback; shared by the containers of one network

	t    *testing.T
	root string // its working and home directory, which must stay empty
	cmd  *exec.Cmd
}

func newContainer(t *testing.T, name string, hosts map[string]string) *container {
	c := &container{name: name, addr: unusedAddress(t), env: map[string]string{}, hosts: hosts, t: t, root: t.TempDir()}
	c.mounts = map[string]string{dockerfile("VOLUME")[0]: t.TempDir()}
	for _, pair := range dockerfile("ENV") {
		name, value, _ := strings.Cut(pair, "=")
		c.env[name] = value
	}
	return c
}

var (
	hostAndPort  = regexp.MustCompile(`[\w.-]+:\d{4,5}\b|/dev/tcp/[^/]+/\d+`)
	absolutePath = regexp.MustCompile(`(^|[= ])/[\w/.-]+`)
)

// local maps an argument. A host or a path that the container would not have fails the test.
func (c *container) local(text string) string {
	c.t.Helper()
	text = absolutePath.ReplaceAllStringFunc(text, func(match string) string {
		lead, path, _ := strings.Cut(match, "/")
		for mount, dir := range c.mounts {
			if rest, ok := strings.CutPrefix("/"+path+"/", mount+"/"); ok {
				return lead + filepath.Join(dir, rest)
			}
		}
		if path != "readyz" {
			c.t.Fatalf("%s: /%s is in no volume", c.name, path)
		}
		return match
	})
	port := dockerfile("EXPOSE")[0]
	return hostAndPort.ReplaceAllStringFunc(text, func(match string) string {
		switch match {
		case "0.0.0.0:" + port:
			return c.addr
		case "/dev/tcp/127.0.0.1/" + port:
			return "/dev/tcp/" + strings.Replace(c.addr, ":", "/", 1)
		}
		if c.hosts[match] == "" {
			c.t.Fatalf("%s: nothing has the address %s, only %v", c.name, match, slices.Sorted(maps.Keys(c.hosts)))
		}
		return c.hosts[match]
	})
}

func (c *container) command(argv ...string) *exec.Cmd {
	c.t.Helper()
	cmd := exec.Command("env") // to search the container's PATH
	cmd.Dir = c.root
	cmd.Env = []string{"PATH=" + orFail(imageBinaries())(c.t) + ":" + os.Getenv("PATH"), "HOME=" + c.root, "TMPDIR=" + c.mounts["/tmp"]}
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+c.local(value))
	}
	for _, arg := range argv {
		cmd.Args = append(cmd.Args, c.local(arg))
	}
	return cmd
}

// exec runs a further command in the container, which must succeed, and returns its standard output.
func (c *container) exec(stdin string, argv ...string) string {
	c.t.Helper()
	cmd := c.command(argv...)
	cmd.Stdin = strings.NewReader(stdin)
	return mustOutput(c.t, cmd)
}

func mustOutput(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%.2000s", cmd.Args, err, &stderr, out)
	}
	return string(out)
}

func (c *container) start(args ...string) {
	c.t.Helper()
	var log strings.Builder
	c.cmd = c.command(slices.Concat(imageEntrypoint(), args)...)
	c.cmd.Stderr = &log
	if err := c.cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		_ = c.cmd.Process.Kill()
		if _ = c.cmd.Wait(); c.t.Failed() {
			c.t.Logf("the log of %s:\n%s", c.name, &log)
		}
	})
}

func (c *container) stop() {
	c.t.Helper()
	if err := errors.Join(c.cmd.Process.Signal(syscall.SIGTERM), c.cmd.Wait()); err != nil {
		c.t.Errorf("%s, after SIGTERM: %v", c.name, err)
	}
	if written := orFail(os.ReadDir(c.root))(c.t); len(written) > 0 {
		c.t.Errorf("%s wrote %v outside of its volumes", c.name, written)
	}
}

// request sends a body if there is one, and uses TLS if trust is set.
func (c *container) request(trust *tls.Config, token, path, body string) (status int, reply string) {
	method, scheme := http.MethodGet, "http://"
	if body != "" {
		method = http.MethodPost
	}
	if trust != nil {
		scheme = "https://"
	}
	req := orFail(http.NewRequestWithContext(c.t.Context(), method, scheme+c.addr+path, strings.NewReader(body)))(c.t)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return answer((&http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(req))
}

// countThrough sends batches of many apps to the first reducer, so that some are forwarded, and
// waits for their sum at each query process.
func countThrough(t *testing.T, trust *tls.Config, sendToken, readToken string, reducers, queries []*container) {
	t.Helper()
	for _, c := range slices.Concat(reducers, queries) {
		eventually(t, c.name+" to list every reducer", func() bool {
			_, list := c.request(trust, readToken, "/v1/reducers", "")
			return !slices.ContainsFunc(reducers, func(r *container) bool { return !strings.Contains(list, r.addr) })
		})
	}
	for app := range 40 {
		batch := fmt.Sprintf(`{"id": "b%d", "tags": {"app": "a%[1]d"}, "counters": [{"name": "n", "value": 25}]}`, app)
		if status, reply := reducers[0].request(trust, sendToken, "/v1/batches", batch); status != 200 && status != 202 {
			t.Fatal(status, reply)
		}
	}
	for _, c := range queries {
		awaitThousand(c, trust, readToken)
	}
	if _, metrics := reducers[1].request(trust, readToken, "/metrics", ""); !regexp.MustCompile(`\nhicam_batches_total [1-9]`).MatchString(metrics) {
		t.Errorf("%s got no batch from %s", reducers[1].name, reducers[0].name)
	}
}

func awaitThousand(c *container, trust *tls.Config, token string) {
	c.t.Helper()
	eventually(c.t, "the sum at "+c.name, func() bool {
		var sum apiReply
		_, reply := c.request(trust, token, "/v1/sum?name=n", "")
		return json.Unmarshal([]byte(reply), &sum) == nil && len(sum.Rows) == 1 && sum.Rows[0].Value == 1000
	})
}
