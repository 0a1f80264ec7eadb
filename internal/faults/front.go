package faults

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// door is an HTTP server that can close, so that connections are refused, and open again.
type door struct {
	addr    string
	handler http.Handler

	server  atomic.Pointer[http.Server]
	serving sync.WaitGroup
}

func (d *door) isOpen() bool { return d.server.Load() != nil }

func (d *door) open() error {
	if d.isOpen() {
		return nil
	}
	listener, err := net.Listen("tcp", d.addr)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: d.handler}
	d.server.Store(server)
	d.serving.Go(func() { _ = server.Serve(listener) }) // until close
	return nil
}

func (d *door) close() {
	if server := d.server.Swap(nil); server != nil {
		_ = server.Close()
		d.serving.Wait()
	}
}

// front is the HTTP proxy at a reducer's advertised address. It tells peers from clients, and from
// each other, by the token that they present.
type front struct {
	door
	target    string
	transport *http.Transport
	life      context.Context // ends with the cluster

	machine gate // for everyone
	clients gate
	peers   [seatCount]gate

	losing atomic.Int32 // faults that want acknowledgements lost
	lost   atomic.Int64
}

func newFront(life context.Context, addr, target string) *front {
	f := &front{target: target, life: life, transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}
	f.addr, f.handler = addr, f
	return f
}

func (f *front) gateFor(req *http.Request) *gate {
	for seat := range f.peers {
		if req.Header.Get("Authorization") == "Bearer "+peerToken(seat) {
			return &f.peers[seat]
		}
	}
	return &f.clients
}

// ServeHTTP delivers a request even if its sender has given up meanwhile, as a network may.
func (f *front) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	way := f.gateFor(req)
	must := func(ok bool) {
		if !ok {
			panic(http.ErrAbortHandler) // breaks the connection without a word
		}
	}
	body, err := io.ReadAll(req.Body)
	must(err == nil && way.pass(f.life) && f.machine.pass(f.life))
	out, err := http.NewRequestWithContext(f.life, req.Method, "http://"+f.target+req.URL.RequestURI(), bytes.NewReader(body))
	must(err == nil)
	out.Header = req.Header
	response, err := f.transport.RoundTrip(out)
	if err == nil {
		body, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
	must(f.machine.pass(req.Context()) && way.pass(req.Context()) && err == nil)

	if f.losing.Load() > 0 && req.Method == http.MethodPost && response.StatusCode < http.StatusMultipleChoices {
		// After a broken connection the retry comes at once, and after silence, several flushes later.
		if f.lost.Add(1)%2 == 0 {
			_ = sleep(req.Context(), 4*flushInterval) // or until the sender gives up
		}
		must(false)
	}
	maps.Copy(w.Header(), response.Header)
	if response.Close {
		w.Header().Set("Connection", "close")
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body)
}

// balancer gives each request to the next reducer whose port is open, whatever its home.
type balancer struct {
	fronts []*front
	turn   atomic.Uint64
}

func (b *balancer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	for range b.fronts {
		if f := b.fronts[b.turn.Add(1)%uint64(len(b.fronts))]; f.isOpen() {
			f.ServeHTTP(w, req)
			return
		}
	}
	http.Error(w, "no reducer is up", http.StatusBadGateway)
}
