package fsclient

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

// roundTripFunc stands in for the network, so requests that name real hosts go nowhere.
type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// answering reads each request to its end, and answers with status and body.
func answering(status int, body string) roundTripFunc {
	return func(req *http.Request) (*http.Response, error) {
		if req.Body != nil {
			_, _ = io.Copy(io.Discard, req.Body)
			_ = req.Body.Close()
		}
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: req}, nil
	}
}

func meteredTransport(t testing.TB, m *Meter, next http.RoundTripper, options TransportOptions) http.RoundTripper {
	t.Helper()
	rt, err := m.Transport(next, options)
	if err != nil {
		t.Fatal(err)
	}
	return rt
}

func httpRequest(t testing.TB, method, url, body string) *http.Request {
	t.Helper()
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	return req
}

// roundTrip returns the whole body of the response.
func roundTrip(t testing.TB, rt http.RoundTripper, req *http.Request) string {
	t.Helper()
	resp, err := rt.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(resp.Body)
	if err = errors.Join(err, resp.Body.Close()); err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTransportTellsObjectsFromOtherBodies(t *testing.T) {
	m, got := newRig(t)
	const oracle = "https://objectstorage.us-phoenix-1.oraclecloud.com"
	for _, c := range []struct {
		method, url, sent string
		status            int
		received          string
	}{
		{"PUT", "https://key:SECRET@lake.s3.amazonaws.com/t/_temporary/0/dt%3D1/a?X-Amz-Signature=SECRET", "12345", 200, ""},
		{"GET", "https://lake.s3.amazonaws.com/t/dt=1/a", "", 206, "123"},
		{"GET", "https://lake.s3.amazonaws.com/t/dt=1/a", "", 416, "eof"},
		{"GET", "https://lake.s3.amazonaws.com/t/dt=1/a", "", 304, ""},
		{"GET", "https://lake.s3.amazonaws.com/missing/a", "", 404, "<Error/>"},
		{"GET", "https://lake.s3.amazonaws.com/?list-type=2", "", 200, "<List/>"},
		{"PUT", "https://lake.s3.amazonaws.com/t/a?tagging", "<Tags/>", 200, ""},
		{"PUT", oracle + "/p/SECRET/n/ns/b/lake/u/t/a/id/SECRET/1", "1234", 200, ""},
		{"GET", "https://storage.googleapis.com/lake/%C3%A9/a", "", 200, "1"},
		{"POST", "https://key:SECRET@API.example:8443/SECRET?SECRET", "12", 500, "123456"},
	} {
		rt := meteredTransport(t, m, answering(c.status, c.received), TransportOptions{})
		if body := roundTrip(t, rt, httpRequest(t, c.method, c.url, c.sent)); body != c.received {
			t.Errorf("%s: got %q", c.url, body)
		}
	}
	got.expect(map[string]int64{"s3a://lake/t/dt=1": 5, "oci://lake@ns/t": 4}, "fs.bytes", "path", "op", "write")
	got.expect(map[string]int64{"s3a://lake/t/dt=1": 3, "gs://lake/é": 1}, "fs.bytes", "path", "op", "read")
	got.expect(map[string]int64{"lake.s3.amazonaws.com": 7, "api.example": 2}, "http.bytes", "remote", "op", "write")
	got.expect(map[string]int64{"lake.s3.amazonaws.com": 3 + 8 + 7, "api.example": 6}, "http.bytes", "remote", "op", "read")
	calls := map[string]int64{"create": 1, "open": 4, "list": 1}
	got.expect(calls, "fs.calls", "call", "scheme", "s3a")
	got.expect(calls, "fs.latency_seconds", "call", "scheme", "s3a")
	got.expect(map[string]int64{"open": 1}, "fs.errors", "call")
}

func TestTransportCountsAsBytesMove(t *testing.T) {
	m, got := newRig(t)
	rt := meteredTransport(t, m, roundTripFunc(func(req *http.Request) (*http.Response, error) {
		if req.Method == http.MethodGet {
			return answering(200, "0123456789")(req)
		}
		_, _ = io.ReadFull(req.Body, make([]byte, 4))
		if n := got.sum("fs.bytes", "op", "write"); n != 4 {
			t.Errorf("counted %d after 4 bytes were sent", n)
		}
		return nil, io.EOF
	}), TransportOptions{S3Scheme: "s3"})

	if _, err := rt.RoundTrip(httpRequest(t, "PUT", "https://lake.s3.amazonaws.com/a", "0123456789")); err != io.EOF {
		t.Errorf("the error became %v", err)
	}
	resp, _ := rt.RoundTrip(httpRequest(t, "GET", "https://lake.s3.amazonaws.com/a", ""))
	_, _ = io.ReadFull(resp.Body, make([]byte, 3))
	got.expect(map[string]int64{"write": 4, "read": 3}, "fs.bytes", "op", "path", "s3://lake")
	got.expect(map[string]int64{"create": 1}, "fs.errors", "call", "scheme", "s3")
}

func TestTransportCountsAnErrorInsideA200(t *testing.T) {
	m, got := newRig(t)
	start := `<?xml version="1.0" encoding="UTF-8"?>` + strings.Repeat(" \n", 500)
	for _, body := range []string{start + "<Error><Code>InternalError</Code></Error>", "<Error/>", start + "<Result><Key>Error</Key></Result>"} {
		rt := meteredTransport(t, m, roundTripFunc(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: 200, Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(body)))}, nil
		}), TransportOptions{})
		const object = "https://lake.s3.amazonaws.com/a"
		copying := httpRequest(t, "PUT", object, "")
		copying.Header.Set("X-Amz-Copy-Source", "lake/b")
		for _, req := range []*http.Request{copying, httpRequest(t, "POST", object+"?uploadId=1", ""), httpRequest(t, "GET", object, "")} {
			if read := roundTrip(t, rt, req); read != body {
				t.Errorf("the body became %q", read)
			}
		}
	}
	got.expect(map[string]int64{"create": 2, "close": 2}, "fs.errors", "call")
}

func TestTransportCountsABrokenDownloadOnce(t *testing.T) {
	m, got := newRig(t)
	rt := meteredTransport(t, m, roundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: 200, Body: io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))}, nil
	}), TransportOptions{})
	for _, closed := range []bool{false, true} {
		resp, _ := rt.RoundTrip(httpRequest(t, "GET", "https://lake.s3.amazonaws.com/a", ""))
		if closed { // the caller gave up, which is no failure of the store
			_ = resp.Body.Close()
		}
		for range 2 {
			if _, err := resp.Body.Read(make([]byte, 1)); err != io.ErrUnexpectedEOF {
				t.Errorf("the error became %v", err)
			}
		}
	}
	got.expect(map[string]int64{"open": 1}, "fs.errors", "call")
}

func TestTransportFollowsABodyThatIsSentAgain(t *testing.T) {
	m, got := newRig(t)
	const uploads = "https://storage.googleapis.com/upload/storage/v1/b/lake/o?uploadType=resumable"
	rt := meteredTransport(t, m, roundTripFunc(func(req *http.Request) (*http.Response, error) {
		_, _ = io.ReadFull(req.Body, make([]byte, 5))
		again := *req
		again.Body, _ = req.GetBody()
		resp, err := answering(200, "")(&again)
		resp.Header.Set("Location", uploads+"&upload_id=SECRET")
		return resp, err
	}), TransportOptions{})

	framed := httpRequest(t, "PUT", "https://lake.s3.amazonaws.com/t/a", "a\r\n0123456789\r\n0\r\n\r\n")
	framed.Header.Set("Content-Encoding", "aws-chunked")
	roundTrip(t, rt, framed)
	roundTrip(t, rt, httpRequest(t, "POST", uploads, `{"name":"t/a"}`))
	roundTrip(t, rt, httpRequest(t, "PUT", uploads+"&upload_id=SECRET", "0123456789"))
	got.expect(map[string]int64{"s3a://lake/t": 2 + 10, "gs://lake/t": 5 + 10}, "fs.bytes", "path")
}

func TestTransportBoundsHosts(t *testing.T) {
	m, got := newRig(t)
	rt := meteredTransport(t, m, answering(200, "x"), TransportOptions{})
	for i := range maxRemotes + 50 {
		roundTrip(t, rt, httpRequest(t, "GET", fmt.Sprintf("https://h%d.example/", i), ""))
	}
	if hosts := got.by("http.bytes", "remote"); len(hosts) != maxRemotes+1 || hosts["(other)"] != 50 {
		t.Errorf("%d hosts, and %d bytes of others", len(hosts), hosts["(other)"])
	}
}

func TestTransportCountsGzipAsStored(t *testing.T) {
	var packed bytes.Buffer
	text := strings.Repeat("text ", 10_000)
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("X-Goog-Stored-Content-Encoding", "gzip")
		w.Header().Set("X-Goog-Stored-Content-Length", strconv.Itoa(packed.Len()))
		_, _ = w.Write(packed.Bytes())
	}))
	defer store.Close()
	m, got := newRig(t)
	rt := meteredTransport(t, m, store.Client().Transport, TransportOptions{GCS: []string{store.URL}})
	if roundTrip(t, rt, httpRequest(t, "GET", store.URL+"/lake/a", "")) != text {
		t.Error("the text is not unpacked")
	}
	got.expect(map[string]int64{"gs://lake": int64(packed.Len())}, "fs.bytes", "path")
}

func TestTransportOptions(t *testing.T) {
	m, got := newRig(t)
	for want, options := range map[string]TransportOptions{
		"GCS[1]: not an HTTP address": {GCS: []string{"a.example", "gs://lake"}},
		`S3Scheme: "s3://"`:           {S3Scheme: "s3://"},
	} {
		for _, m := range []*Meter{m, nil} {
			if _, err := m.Transport(nil, options); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
	if meteredTransport(t, nil, nil, TransportOptions{}) != http.DefaultTransport {
		t.Error("a meter that is off wrapped the transport")
	}
	twice := meteredTransport(t, m, meteredTransport(t, m, answering(200, "123"), TransportOptions{}), TransportOptions{})
	roundTrip(t, twice, httpRequest(t, "GET", "https://api.example/", ""))
	if n := got.sum("http.bytes"); n != 3 {
		t.Errorf("wrapped twice, it counted %d of 3 bytes", n)
	}
}

func TestATransportAroundAnotherKeepsItsEndpoints(t *testing.T) {
	m, got := newRig(t)
	inner := meteredTransport(t, m, answering(200, "123"), TransportOptions{S3: []string{"a.example"}})
	outer := meteredTransport(t, m, inner, TransportOptions{GCS: []string{"b.example"}})
	for _, host := range []string{"a.example", "b.example", "s3.amazonaws.com"} {
		roundTrip(t, outer, httpRequest(t, "GET", "https://"+host+"/lake/f", ""))
	}
	got.expect(map[string]int64{"s3a://lake": 6, "gs://lake": 3}, "fs.bytes", "path")
	got.expect(nil, "http.bytes", "remote")
}

func TestABodyIsAsSafeForConcurrentReadsAsBefore(t *testing.T) {
	m, got := newRig(t)
	resp, _ := meteredTransport(t, m, roundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: 200, Body: io.NopCloser(endlessBody{})}, nil
	}), TransportOptions{}).RoundTrip(httpRequest(t, "GET", "https://lake.s3.amazonaws.com/a", ""))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { _, _ = resp.Body.Read(make([]byte, 5)) })
	}
	wg.Wait()
	got.expect(map[string]int64{"s3a://lake": 40}, "fs.bytes", "path")
}

func BenchmarkTransport(b *testing.B) {
	m, _ := newRig(b)
	network := answering(200, "x")
	for name, rt := range map[string]http.RoundTripper{"bare": network, "metered": meteredTransport(b, m, network, TransportOptions{})} {
		b.Run("request/"+name, func(b *testing.B) {
			req := httpRequest(b, "GET", "https://lake.s3.us-east-1.amazonaws.com/trips/day%3D2026-12-25/part-0?x-id=GetObject", "")
			b.ReportAllocs()
			for b.Loop() {
				resp, _ := rt.RoundTrip(req)
				_, _ = io.Copy(io.Discard, resp.Body)
			}
		})
	}
	b.Run("read", func(b *testing.B) {
		endless := roundTripFunc(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: 200, Body: io.NopCloser(endlessBody{})}, nil
		})
		resp, _ := meteredTransport(b, m, endless, TransportOptions{}).RoundTrip(httpRequest(b, "GET", "https://lake.s3.amazonaws.com/a", ""))
		p := make([]byte, 64<<10)
		b.ReportAllocs()
		for b.Loop() {
			_, _ = resp.Body.Read(p)
		}
	})
}

type endlessBody struct{}

func (endlessBody) Read(p []byte) (int, error) { return len(p), nil }
