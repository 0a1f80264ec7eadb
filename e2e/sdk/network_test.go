package sdk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hicam/hicam/fsclient"
)

// store is a local server that can be made to fail.
type store struct {
	*httptest.Server
	// refusals is how many more requests with a body get a 503, once all of the body has come.
	refusals atomic.Int32
}

func startStore(t *testing.T, tls bool, handler http.Handler) *store {
	s := new(store)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 && s.refusals.Load() > 0 {
			s.refusals.Add(-1)
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	if tls {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

// client is metered, and connects to nothing but s, which also answers for the names under localhost.
func (j *job) client(s *store, options fsclient.TransportOptions) *http.Client {
	own := s.Listener.Addr().String()
	_, port, _ := net.SplitHostPort(own)
	network := s.Client().Transport.(*http.Transport).Clone()
	network.Proxy = nil
	network.DialContext = func(ctx context.Context, _, addr string) (net.Conn, error) {
		if addr != own && !strings.HasSuffix("."+addr, ".localhost:"+port) {
			j.t.Errorf("the SDK wanted to connect to %s", addr)
			return nil, fmt.Errorf("%s is not the test's server", addr)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", own)
	}
	j.t.Cleanup(network.CloseIdleConnections)
	return &http.Client{Transport: must(j.meter.Transport(network, options))}
}

func content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func expectContent(t *testing.T, body io.ReadCloser, want []byte) {
	t.Helper()
	got, err := io.ReadAll(body)
	_ = body.Close()
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d bytes, which are not the %d expected (%v)", len(got), len(want), err)
	}
}
