package reporter

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/ports"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestVerdictsOverRealConnections(t *testing.T) {
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		want    verdict
	}{
		"nothing listens": {nil, neverLeft},
		"connection cut":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, unknown},
		"a proxy's page":  {func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>") }, unknown},
		"another service": {func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "{}") }, unknown},
		"wrong path":      {http.NotFound, unknown},
		"redirect": {func(w http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodPost {
				http.Redirect(w, req, "/elsewhere", http.StatusFound)
				return
			}
			_, _ = fmt.Fprint(w, `{"accepted": 1}`)
		}, unknown},
		"acknowledged": {func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"accepted": 1}`) }, counted},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(tc.handler)
			defer server.Close()
			url := server.URL
			if tc.handler == nil {
				nobody, err := ports.Reserve()
				if err != nil {
					t.Fatal(err)
				}
				url = "http://" + nobody
			}
			c := newClient(Options{})
			defer c.close()
			if a := c.post(t.Context(), url, "a", []byte("body")); a.verdict != tc.want {
				t.Errorf("verdict is %d (%v), want %d", a.verdict, a.err, tc.want)
			}
		})
	}
}

func TestADialErrorAfterAConnectionProvesNothing(t *testing.T) {
	retrying := transportFunc(func(req *http.Request) (*http.Response, error) {
		httptrace.ContextClientTrace(req.Context()).GotConn(httptrace.GotConnInfo{})
		return nil, &net.OpError{Op: "dial", Err: net.ErrClosed}
	})
	c := newClient(Options{Client: &http.Client{Transport: retrying}})
	if a := c.post(t.Context(), "http://a", "a", nil); a.verdict != unknown {
		t.Errorf("verdict is %d, want unknown", a.verdict)
	}
}

func TestALostReplyOverRealConnectionsCountsOnce(t *testing.T) {
	c := newCluster(t)
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost && posts.Add(1) == 1 {
			c.serve("a", fault{}, httptest.NewRecorder(), req)
			panic(http.ErrAbortHandler)
		}
		c.serve("a", fault{}, w, req)
	}))
	defer server.Close()
	r, err := New(Options{URLs: []string{server.URL + "/"}, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	r.Add("n", nil, 1<<53+1)
	must(t, r.shutdown(within(t, time.Minute)))
	c.wantSums(map[string]string{"n": "9007199254740993"})
	if posts.Load() != 2 {
		t.Errorf("%d posts, want 2", posts.Load())
	}
}

func TestURLsLeadToTheHomeThatZooKeeperWould(t *testing.T) {
	for name, urls := range map[string][]string{
		"all":           {"http://a", "http://b", "http://c"},
		"one":           {"http://b"},
		"one is dead":   {"http://dead", "http://a"},
		"load balancer": {"http://balancer"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCluster(t, "a", "b", "c")
				c.set("dead", fault{refuseDial: true})
				var turn atomic.Int32
				balancing := transportFunc(func(req *http.Request) (*http.Response, error) {
					if req.URL.Host == "balancer" {
						req = req.Clone(req.Context())
						req.URL.Host = string('a' + turn.Add(1)%3)
					}
					return c.RoundTrip(req)
				})
				for i := range 12 {
					r := c.reporter(Options{URLs: urls, Tags: tags{"app": fmt.Sprint(i)}, Client: &http.Client{Transport: balancing}})
					r.Add("n", nil, 1)
					must(t, r.shutdown(within(t, 10*time.Second)))
				}
				c.wantSums(map[string]string{"n": "12"})
				for _, p := range c.allPosts() {
					if want, _ := discovery.Home(c.view().reducers, p.Tags["app"]); p.home != want.ID || name == "all" && p.to != want.ID {
						t.Errorf("app %s went to %s for home %s, want %s", p.Tags["app"], p.to, p.home, want.ID)
					}
				}
			})
		})
	}
}

func TestAURLThatComesUpLateIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		c.set("a", fault{refuseDial: true})
		r := c.reporter(Options{URLs: []string{"http://a"}})
		r.Add("n", nil, 1)
		wantError(t, r.Sync(within(t, 5*time.Minute)), "http://a/v1/reducers", "refused")
		c.set("a", fault{})
		must(t, r.shutdown(within(t, 2*time.Second)))
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	urls := []string{"http://127.0.0.1:1"}
	many := tags{}
	for i := range 60 {
		many[fmt.Sprint(i)] = "v"
	}
	for _, tc := range []struct {
		opts Options
		want string
	}{
		{Options{}, "either ZooKeeper or URLs"},
		{Options{ZooKeeper: "127.0.0.1:1", URLs: urls}, "either ZooKeeper or URLs"},
		{Options{ZooKeeper: "127.0.0.1:port"}, "127.0.0.1:port"},
		{Options{URLs: []string{"localhost:8470"}}, `URLs[0] is "localhost:8470"`},
		{Options{URLs: []string{"http://u:p@127.0.0.1:1"}}, "credentials"},
		{Options{URLs: urls, Interval: 10}, "Interval is 10ns"},
		{Options{URLs: urls, Window: -time.Second}, "Window is -1s"},
		{Options{URLs: urls, CloseTimeout: 10}, "CloseTimeout is 10ns"},
		{Options{URLs: urls, MaxQueueBytes: -1}, "MaxQueueBytes"},
		{Options{URLs: urls, MaxPendingBytes: -1}, "MaxPendingBytes"},
		{Options{URLs: urls, Tags: many}, "60 tags"},
	} {
		_, err := New(tc.opts)
		wantError(t, err, tc.want)
	}
}
