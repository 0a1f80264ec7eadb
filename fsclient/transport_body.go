package fsclient

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/hicam/hicam/fsclient/internal/objects"
	"github.com/hicam/hicam/reporter"
)

// meterRequest returns what to send in place of req. The copy is shallow, since
// a caller may fill in the trailers while the body is read.
func (x *exchange) meterRequest(req *http.Request) *http.Request {
	if !hasBody(req.Body) {
		return req
	}
	out := *req
	out.Body = x.requestBody(req.Body, req.Header)
	if req.GetBody != nil {
		// net/http uses this to send the body again when a connection turns out to be dead.
		out.GetBody = func() (io.ReadCloser, error) {
			body, err := req.GetBody()
			if err != nil || !hasBody(body) {
				return body, err
			}
			return x.requestBody(body, req.Header), nil
		}
	}
	return &out
}

func (x *exchange) requestBody(body io.ReadCloser, header http.Header) *httpBody {
	return &httpBody{inner: body, exchange: x, direction: callWrite, follower: x.op.Sent(header), isObject: x.op.Uploads}
}

// meterResponse counts a body that breaks off, or that tells of a failure, as an error of calls, unless that is nil.
func (x *exchange) meterResponse(resp *http.Response, calls *callSeries) {
	// After a change of protocol the body is the connection, with more methods than a reader has.
	if !hasBody(resp.Body) || resp.StatusCode == http.StatusSwitchingProtocols {
		return
	}
	object := x.op.Received(resp)
	resp.Body = &httpBody{
		inner: resp.Body, exchange: x, direction: callRead, follower: object, isObject: object != nil,
		calls: calls, showsFailure: x.op.LateFailure(),
	}
}

// hasBody is false for the two values whose identity net/http depends on.
func hasBody(body io.ReadCloser) bool { return body != nil && body != http.NoBody }

// httpBody counts the body of a request or a response as it is read.
type httpBody struct {
	inner     io.ReadCloser
	exchange  *exchange
	direction call
	follower  objects.Body // may be nil unless isObject
	isObject  bool
	calls     *callSeries

	showsFailure func(p []byte) bool // may be nil

	// bytes is made for the first byte: the object's name can be in the body, and a request that
	// moves nothing should use up no path.
	bytes atomic.Pointer[reporter.Counter]
	over  atomic.Bool // it has failed or is closed, which may happen during a read
}

func (b *httpBody) Read(p []byte) (int, error) {
	n, err := b.inner.Read(p)
	failure := err
	if n > 0 && n <= len(p) {
		b.count(p[:n])
		if b.showsFailure != nil && b.showsFailure(p[:n]) {
			failure = errFailed
		}
	}
	if failure != nil && b.calls != nil && !b.over.Swap(true) {
		b.calls.failed(failure)
	}
	return n, err
}

func (b *httpBody) count(p []byte) {
	n := len(p)
	if b.follower != nil {
		if payload := b.follower(p); b.isObject {
			n = payload
		}
	}
	if n == 0 {
		return
	}
	bytes := b.bytes.Load()
	if bytes == nil {
		bytes = b.exchange.counter(b.isObject, b.direction)
		b.bytes.Store(bytes)
	}
	bytes.Add(int64(n))
}

func (b *httpBody) Close() error {
	b.over.Store(true)
	return b.inner.Close()
}
