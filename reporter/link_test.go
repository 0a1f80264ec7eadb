package reporter

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/discovery"
)

func TestASlowLinkIsLearnedOnceAndThenForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		var delay, cutOff atomic.Int64
		slow := transportFunc(func(req *http.Request) (*http.Response, error) {
			select {
			case <-time.After(time.Duration(delay.Load())):
				return c.RoundTrip(req)
			case <-req.Context().Done():
				cutOff.Add(1)
				return nil, req.Context().Err()
			}
		})
		r := c.reporter(Options{Client: &http.Client{Transport: slow}})
		send := func(each time.Duration, wantCutOff int64) {
			t.Helper()
			delay.Store(int64(each))
			r.Add("n", nil, 1)
			must(t, r.Sync(within(t, time.Minute)))
			if got := cutOff.Swap(0); got != wantCutOff {
				t.Fatalf("%d attempts were cut off, not %d", got, wantCutOff)
			}
		}
		send(5*time.Second, quickAttempts)
		for range 10 {
			time.Sleep(time.Minute)
			send(8*time.Second, 0)
			send(time.Second, 0) // a small batch in between
		}
		time.Sleep(slownessMemory)
		send(5*time.Second, quickAttempts)
		c.wantSums(map[string]string{"n": "22"})
	})
}

// A reducer that restarts with TLS answers plain HTTP with 400, until the client has read its new listing.
func TestABatchSurvivesItsHomeTurningTLSOn(t *testing.T) {
	c := newCluster(t)
	reducer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { c.serve("a", fault{}, w, req) }))
	reducer.StartTLS()
	defer reducer.Close()
	c.live = []discovery.Reducer{{ID: "a", Address: reducer.Listener.Addr().String()}}
	relisting := transportFunc(func(req *http.Request) (*http.Response, error) {
		defer c.with(func() { c.live[0].TLS = true })
		return reducer.Client().Transport.RoundTrip(req)
	})
	r := c.reporter(Options{Client: &http.Client{Transport: relisting}})
	r.Add("n", nil, 1)
	must(t, r.shutdown(within(t, time.Minute)))
	c.wantSums(map[string]string{"n": "1"})
}

func TestRequireTLSSendsNothingInTheClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b")
		r := c.reporter(Options{RequireTLS: true, Tags: c.appAt("a")})
		r.Add("n", nil, 1)
		wantError(t, r.Sync(within(t, time.Minute)), "1 points not delivered", "RequireTLS")
		c.with(func() { c.live[1].TLS = true })
		must(t, r.Sync(within(t, time.Minute)))
		if posts := c.allPosts(); len(posts) != 1 || posts[0].to != "b" || posts[0].home != "b" {
			t.Errorf("the reducers got %+v", posts)
		}
	})
	_, err := New(Options{RequireTLS: true, URLs: []string{"http://127.0.0.1:1"}})
	wantError(t, err, "URLs[0]", "RequireTLS")
}
