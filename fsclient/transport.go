package fsclient

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/hicam/hicam/fsclient/internal/objects"
	"github.com/hicam/hicam/reporter"
)

// TransportOptions names the stores that [Meter.Transport] cannot know by their hosts. The public
// endpoints of Amazon, Google and Oracle need none.
type TransportOptions struct {
	// Endpoints that speak the API of S3, of Google Cloud Storage, and of OCI Object Storage, each
	// written as for its SDK: "https://minio.example.com:9000". A subdomain of one is a bucket.
	S3, GCS, OCI []string

	// S3Scheme begins the paths of S3. It is "s3a" unless set, as in Hadoop's reports, so that one
	// dataset has one name.
	S3Scheme string

	_ struct{} // literals must name their fields, so that more can come
}

// Transport meters the requests that go through next, which is [http.DefaultTransport] if nil.
// The bytes of objects in S3, Google Cloud Storage and OCI Object Storage are counted as fs.bytes
// by bucket and directory, and all other bodies as http.bytes by host.
//
// Requests and responses pass unchanged, so signatures hold. Put it below whatever signs or
// retries. It fails only for bad options, whether or not metering is on.
func (m *Meter) Transport(next http.RoundTripper, options TransportOptions) (http.RoundTripper, error) {
	if next == nil {
		next = http.DefaultTransport
	}
	t := &transport{meter: m, next: next}
	if err := t.configure(options); err != nil {
		return nil, fmt.Errorf("fsclient: %w", err)
	}
	if m == nil {
		return next, nil
	}
	if inner, ok := next.(*transport); ok && inner.meter == m {
		t.next, t.inner = inner.next, inner // or every byte would count twice
	}
	return t, nil
}

type transport struct {
	meter    *Meter
	next     http.RoundTripper
	inner    *transport // one that this was put around, which may know other stores
	stores   objects.Stores
	s3Scheme string
}

var validScheme = regexp.MustCompile(`^[a-z][a-z0-9+.-]*$`)

func (t *transport) configure(o TransportOptions) error {
	if t.s3Scheme = cmp.Or(o.S3Scheme, objects.S3); !validScheme.MatchString(t.s3Scheme) {
		return fmt.Errorf(`S3Scheme: %q is not a scheme; write it in lower case and without "://", like "s3"`, o.S3Scheme)
	}
	add := func(option, scheme string, addresses []string) error {
		for i, address := range addresses {
			if err := t.stores.Add(scheme, address); err != nil {
				return fmt.Errorf("%s[%d]: %w", option, i, err)
			}
		}
		return nil
	}
	return errors.Join(add("S3", objects.S3, o.S3), add("GCS", objects.GCS, o.GCS), add("OCI", objects.OCI, o.OCI))
}

// errFailed is counted, and never returned. The transport's own error will not do: it can be io.EOF.
var errFailed = errors.New("the request was refused or not answered")

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil {
		return t.next.RoundTrip(req) // which says what is wrong
	}
	x := &exchange{transport: t, op: t.stores.Classify(req), host: req.URL.Host}
	if x.op.Scheme == "" && t.inner != nil {
		return t.inner.RoundTrip(req)
	}
	out := x.meterRequest(req)
	start := time.Now()
	resp, err := t.next.RoundTrip(out)
	answered := err == nil && resp != nil

	var failure error
	if !answered || x.op.Failed(resp.StatusCode) {
		failure = errFailed
	}
	calls := x.series()
	if calls != nil {
		calls.done(start, failure)
	}
	if !answered {
		return resp, err
	}
	if resp.Request == out {
		resp.Request = req
	}
	if failure != nil {
		calls = nil // a call fails only once
	}
	t.stores.Answered(x.op, resp)
	x.meterResponse(resp, calls)
	return resp, nil
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] through.
func (t *transport) CloseIdleConnections() {
	if next, ok := t.next.(interface{ CloseIdleConnections() }); ok {
		next.CloseIdleConnections()
	}
}

// exchange is one request and its response.
type exchange struct {
	*transport
	op   objects.Operation
	host string
}

func (x *exchange) scheme() string {
	if x.op.Scheme == objects.S3 {
		return x.s3Scheme
	}
	return x.op.Scheme
}

// series returns nil if the request stands for no call.
func (x *exchange) series() *callSeries {
	c := slices.Index(callNames[:], string(x.op.Call))
	if c < 0 {
		return nil
	}
	return &x.meter.calls(x.scheme())[c]
}

func (x *exchange) counter(ofObject bool, direction call) *reporter.Counter {
	if !ofObject {
		return x.meter.remoteBytes(objects.Host(x.host), direction)
	}
	return x.meter.fileBytes(x.scheme()+"://"+x.op.Bucket, x.op.Key(), direction)
}
