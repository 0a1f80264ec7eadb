package fsclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"
)

// trailing fills in a trailer as its text runs out, as signers that send checksums do.
type trailing struct {
	io.Reader
	trailer http.Header
}

func (r trailing) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == io.EOF {
		r.trailer.Set("Sum", "42")
	}
	return n, err
}

// The model is the same client without a meter.
func TestTransportChangesNothingOnEitherSide(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		echo := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/moved") {
				http.Redirect(w, r, "/lake/there", http.StatusTemporaryRedirect)
				return
			}
			head, _ := httputil.DumpRequest(r, false)
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Trailer", "Seen")
			_, _ = fmt.Fprintln(w, string(head), string(body), r.ContentLength, r.Trailer)
			w.Header().Set("Seen", "yes")
		}))
		echo.EnableHTTP2 = http2
		echo.StartTLS()
		defer echo.Close()

		for name, build := range map[string]func() *http.Request{
			"escapes":  func() *http.Request { return httpRequest(t, "PUT", echo.URL+"/lake//a%2fb/../%7E?z=%2f&a", "data") },
			"empty":    func() *http.Request { return httpRequest(t, "PUT", echo.URL+"/lake/a", "") },
			"head":     func() *http.Request { return httpRequest(t, "HEAD", echo.URL+"/lake/a", "") },
			"redirect": func() *http.Request { return httpRequest(t, "PUT", echo.URL+"/lake/moved", "data") },
			"trailer": func() *http.Request {
				trailer := http.Header{"Sum": nil}
				req, _ := http.NewRequest("PUT", echo.URL+"/lake/a", trailing{strings.NewReader("data"), trailer})
				req.Trailer = trailer
				return req
			},
		} {
			see := func(rt http.RoundTripper) string {
				req := build()
				body := req.Body
				resp, err := (&http.Client{Transport: rt}).Do(req)
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = resp.Body.Close() }()
				text, err := io.ReadAll(resp.Body)
				return fmt.Sprintln(resp.Status, string(text), err, resp.Trailer, resp.ContentLength, resp.Body == http.NoBody,
					http2 || resp.Request == req, name == "trailer" || req.Body == body, req.Header, req.URL)
			}
			m, _ := newRig(t)
			bare := echo.Client().Transport
			if got, want := see(meteredTransport(t, m, bare, TransportOptions{S3: []string{echo.URL}})), see(bare); got != want {
				t.Errorf("%s, HTTP/2 %v:\n got: %s\nwant: %s", name, http2, got, want)
			}
		}
	}
}

// closeCounter is a transport, a body and a connection.
type closeCounter struct {
	io.ReadWriter
	http.RoundTripper
	closes int
}

func (c *closeCounter) Close() error          { c.closes++; return nil }
func (c *closeCounter) CloseIdleConnections() { c.closes++ }

func TestTransportPassesClosesAndUpgradesOn(t *testing.T) {
	m, _ := newRig(t)
	var sent, received, network closeCounter
	status := http.StatusOK
	network.RoundTripper = roundTripFunc(func(req *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: &received}, req.Body.Close()
	})
	rt := meteredTransport(t, m, &network, TransportOptions{})
	req, _ := http.NewRequest("PUT", "https://api.example/", &sent)
	resp, _ := rt.RoundTrip(req)
	_ = resp.Body.Close()
	(&http.Client{Transport: rt}).CloseIdleConnections()
	if sent.closes != 1 || received.closes != 1 || network.closes != 1 {
		t.Errorf("closed the request %d times, the response %d, idle connections %d", sent.closes, received.closes, network.closes)
	}
	status = http.StatusSwitchingProtocols
	if resp, _ = rt.RoundTrip(req); resp.Body != &received {
		t.Errorf("the upgraded connection became a %T", resp.Body)
	}
}
