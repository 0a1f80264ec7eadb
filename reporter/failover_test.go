package reporter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/wire"
)

// network puts a load balancer in front of the reducers a, b and c, and makes them forward as real
// ones do: with the home's 200, or with 202 once a frozen home has had two seconds.
type network struct {
	*cluster
	picks  string // the balancer's choices, repeated
	turn   atomic.Int32
	walled bool // only the balancer can be reached
	asks   atomic.Int32
}

func (n *network) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	switch {
	case req.URL.Host == "balancer":
		i := int(n.turn.Add(1)-1) % len(n.picks)
		req.URL.Host = n.picks[i : i+1]
	case req.URL.Host == "alias":
		req.URL.Host = "a"
	case n.walled:
		<-req.Context().Done()
		return nil, &net.OpError{Op: "dial", Err: req.Context().Err()}
	}
	if req.Method == http.MethodGet {
		n.asks.Add(1)
	}
	var home fault
	n.with(func() { home = n.faults[req.Header.Get(wire.HomeHeader)] })
	resp, err := n.cluster.RoundTrip(req)
	switch {
	case err != nil || resp.StatusCode != http.StatusAccepted:
	case home == fault{}:
		resp.StatusCode = http.StatusOK
	case home.hang:
		time.Sleep(2 * time.Second)
	}
	return resp, err
}

func newNetwork(t *testing.T, picks string) *network {
	n := &network{cluster: newCluster(t, "a", "b", "c"), picks: picks}
	n.forwards = true
	return n
}

func (n *network) start(urls ...string) *Reporter {
	return n.reporter(Options{URLs: urls, Tags: n.appAt("a"), Client: &http.Client{Transport: n}})
}

func (c *cluster) drain(id string) {
	c.with(func() {
		for i := range c.live {
			c.live[i].Draining = c.live[i].Draining || c.live[i].ID == id
		}
	})
}

// The clock is synctest's, so the ten seconds are the client's own waits and not the machine's speed.
func TestNewBatchesLeaveADeadHomeWithinTenSeconds(t *testing.T) {
	for how, f := range map[string]fault{"killed": {refuseDial: true}, "frozen": {hang: true}} {
		for name, tc := range map[string]struct {
			urls  []string
			picks string // the first two are before the fault
		}{
			"ZooKeeper":               {},
			"every URL":               {urls: []string{"http://a", "http://b", "http://c"}},
			"another's URL":           {urls: []string{"http://b"}},
			"the home's URL":          {urls: []string{"http://a"}},
			"the home's other name":   {urls: []string{"http://alias"}},
			"balancer":                {[]string{"http://balancer"}, "bca"},
			"balancer, unlucky twice": {[]string{"http://balancer"}, "bbaaa" + strings.Repeat("bc", 20)},
		} {
			t.Run(how+"/"+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					n := newNetwork(t, tc.picks)
					n.walled = tc.picks != ""
					r := n.start(tc.urls...)
					r.Add("n", nil, 1)
					must(t, r.Sync(within(t, time.Second)))

					n.set("a", f)
					time.AfterFunc(12*time.Second, func() { n.list("b", "c") })
					for range 12 {
						r.Add("n", nil, 1)
						must(t, r.Sync(within(t, 10*time.Second)))
						time.Sleep(time.Second)
						if len(n.batches()) > 4 {
							time.Sleep(9 * time.Second)
						}
					}
					n.wantSums(map[string]string{"n": "13"})
					if held := slices.DeleteFunc(n.batches()[1:], func(p post) bool { return p.home != "a" }); len(held) > 1 {
						t.Errorf("%d batches wait for the dead home; one is enough to find out", len(held))
					}
				})
			})
		}
	}
}

func TestADrainingReducerGetsOnlyItsOwnRetries(t *testing.T) {
	for name, urls := range map[string][]string{"ZooKeeper": nil, "every URL": {"http://a", "http://b", "http://c"}, "its URL": {"http://a"}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newNetwork(t, "")
				n.forwards = false // so that only the home settles a batch
				r := n.start(urls...)
				synctest.Wait()
				n.set("a", fault{status: 500})
				r.Add("retried", nil, 1)
				wantError(t, r.Sync(within(t, time.Second)), "1 more sent")
				n.drain("a")
				time.Sleep(askEvery)
				n.set("a", fault{})
				must(t, r.Sync(within(t, 5*time.Second)))

				time.Sleep(askEvery)
				before := len(n.allPosts())
				n.set("b", fault{loseReply: true}) // a relay is wanted, whichever is the home
				n.set("c", fault{loseReply: true})
				r.Add("new", nil, 1)
				wantError(t, r.Sync(within(t, 10*time.Second)), "1 more sent")
				for _, p := range n.allPosts()[before:] {
					if p.to == "a" || p.home == "a" {
						t.Fatalf("a new batch went to %s for %s", p.to, p.home)
					}
				}
				n.wantSums(map[string]string{"retried": "1", "new": "1"})
			})
		})
	}
}

func TestBatchesWaitWhileEveryReducerDrains(t *testing.T) {
	for _, urls := range [][]string{nil, {"http://a"}} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, "a")
			c.drain("a")
			r := c.reporter(Options{URLs: urls})
			r.Add("n", nil, 1)
			wantError(t, r.Sync(within(t, time.Minute)), "1 points not delivered", "every reducer is draining")
			c.list("a")
			must(t, r.Sync(within(t, 2*time.Second)))
		})
	}
}

func TestANewClientDoesNotWaitOutAFrozenReducer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, "aaabb")
		n.walled = true
		n.set("a", fault{hang: true})
		n.list("b", "c")
		r := n.reporter(Options{URLs: []string{"http://balancer"}, Client: &http.Client{Transport: n}})
		r.Add("n", nil, 1)
		must(t, r.Sync(within(t, askTimeout)))
	})
}

func TestAHealthyClientAsksAboutOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, "abc")
		n.walled = true
		r := n.start("http://balancer")
		for range 360 {
			r.Add("n", nil, 1)
			time.Sleep(10 * time.Second)
		}
		must(t, r.Sync(within(t, time.Second)))
		if asks := n.asks.Load(); asks < 59 || asks > 81 {
			t.Errorf("%d questions in an hour", asks)
		}
		for _, p := range n.allPosts() {
			if p.home != "a" {
				t.Fatalf("a batch got the home %s", p.home)
			}
		}
	})
}

func TestAReducerListedWithTLSIsDialledSo(t *testing.T) {
	c := newCluster(t)
	reducer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { c.serve("a", fault{}, w, req) }))
	defer reducer.Close()
	c.live = []discovery.Reducer{{ID: "a", Address: reducer.Listener.Addr().String(), TLS: true}}
	// Like a query process, it lists the reducers and takes no batch.
	lister := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"reducers": c.live})
	}))
	defer lister.Close()
	defer reducer.Client().CloseIdleConnections()
	for _, urls := range [][]string{nil, {lister.URL}} {
		r := c.reporter(Options{URLs: urls, Client: reducer.Client()})
		r.Add("n", nil, 1)
		must(t, r.shutdown(within(t, time.Minute)))
	}
	c.wantSums(map[string]string{"n": "2"})
}

func TestHTTPSIsNeverGivenUpForAnAdvertisedAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b")
		secure := transportFunc(func(req *http.Request) (*http.Response, error) {
			if req.URL.Scheme != "https" {
				t.Errorf("asked %s", req.URL)
			}
			return c.RoundTrip(req)
		})
		r := c.reporter(Options{URLs: []string{"https://a"}, Client: &http.Client{Transport: secure}})
		synctest.Wait()
		c.set("a", fault{refuseDial: true})
		r.Add("n", nil, 1)
		must(t, r.Sync(within(t, 10*time.Second)))
	})
}

// deadlineAt is a context whose deadline is an event, and not a time.
type deadlineAt struct {
	context.Context
	passed chan struct{}
}

func (d deadlineAt) Done() <-chan struct{} { return d.passed }

func (d deadlineAt) Err() error {
	select {
	case <-d.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestAnHTTP2ConnectionThatFellSilentIsNotUsedAgain(t *testing.T) {
	var frozen atomic.Value // the first connection's address
	arrived := make(chan struct{}, 2)
	first := deadlineAt{context.Background(), make(chan struct{})}
	expire := sync.OnceFunc(func() { close(first.passed) })
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		if frozen.CompareAndSwap(nil, req.RemoteAddr); frozen.Load() == req.RemoteAddr {
			arrived <- struct{}{}
			expire()
			<-req.Context().Done()
			return
		}
		_, _ = fmt.Fprint(w, `{"accepted": 1}`)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	c := newClient(Options{Client: server.Client()})
	if a := c.post(first, server.URL, "a", nil); a.err == nil || !strings.Contains(a.err.Error(), "deadline") {
		t.Fatalf("the frozen connection gave %+v", a)
	}
	// The transport may not have noticed the closing yet, and then fails at once.
	for ctx := within(t, 20*time.Second); c.post(ctx, server.URL, "a", nil).verdict != counted; {
		if len(arrived) > 1 || ctx.Err() != nil {
			t.Fatal("the next attempt went over the same connection")
		}
	}
}
