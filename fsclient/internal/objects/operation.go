// Package objects tells what an HTTP request does in S3, Google Cloud Storage or OCI Object
// Storage, and which bytes of its bodies are an object's. It only looks: it changes no request or
// response, and keeps nothing of a URL but the bucket and the key.
package objects

import (
	"net/http"
	"net/url"
	"sync/atomic"
)

// The schemes under which the stores are known, as Hadoop names them.
const (
	S3  = "s3a"
	GCS = "gs"
	OCI = "oci"
)

// Call is the file-system call that a request stands for. It is empty for those that stand for
// none, such as a change of access rules.
type Call string

// The calls. Open is every download; Create an upload in one request, a copy, or the start of an
// upload in parts; Write a part; Close the request that joins the parts.
const (
	Open   Call = "open"
	Create Call = "create"
	Append Call = "append"
	Write  Call = "write"
	Close  Call = "close"
	Stat   Call = "stat"
	List   Call = "list"
	Delete Call = "delete"
	Rename Call = "rename"
	Mkdir  Call = "mkdir"
)

// Operation is what a request does. It is zero for a request to anything but a store.
type Operation struct {
	Scheme string
	// Bucket is bucket@namespace in OCI.
	Bucket string
	Call   Call
	// Uploads says that the request's body has bytes of the object.
	Uploads bool

	key     string // empty if the URL does not name the object
	framing framing
	// named is for a name in the body, which may still be under way when the response arrives.
	named *atomic.Pointer[string]
}

// Key returns the object's name, unescaped. It is final once a [Body] has counted a byte.
func (op Operation) Key() string {
	if op.key == "" && op.named != nil {
		if name := op.named.Load(); name != nil {
			return *name
		}
	}
	return op.key
}

// Stores recognises the public hosts of the three stores, and the endpoints added to it. The zero
// value is ready. Once the endpoints are added, it is safe for concurrent use.
type Stores struct {
	endpoints []endpoint
	sessions  sessions
}

// request is what the parsers see of an http.Request.
type request struct {
	method string
	path   string // escaped, without the endpoint's own path or the leading slash
	query  url.Values
	header http.Header
}

// Classify returns what req does. It does not touch the body.
func (s *Stores) Classify(req *http.Request) Operation {
	u := req.URL
	if u.Opaque != "" { // how older SDKs keep their escaping
		var err error
		if u, err = url.ParseRequestURI(u.RequestURI()); err != nil {
			return Operation{}
		}
	}
	at, path, ok := s.locate(req.Host, u.EscapedPath())
	if !ok && req.URL.Host != req.Host {
		at, path, ok = s.locate(req.URL.Host, u.EscapedPath())
	}
	if !ok {
		return Operation{}
	}
	r := request{req.Method, path, u.Query(), req.Header}
	if r.method == "" {
		r.method = http.MethodGet
	}
	switch {
	// Read as /bucket/key, a pre-authenticated URL would have its token taken for a directory.
	case at.api == ociAPI || at.bucket == "" && preauthenticated.MatchString(path):
		return parseOCI(r)
	case at.api == jsonAPI || at.scheme == GCS && at.bucket == "" && jsonRoute.MatchString(path):
		return s.parseJSON(r)
	}
	return parseXML(r, at)
}

// Failed says whether an answer with this status is the call's failure.
func (op Operation) Failed(status int) bool {
	const cancelled = 499 // how GCS confirms that a resumable upload is given up
	switch {
	case op.Call == Open && status == http.StatusRequestedRangeNotSatisfiable: // end of file
		return false
	case op.Call == Delete && status == cancelled:
		return false
	}
	return status >= http.StatusBadRequest
}

// unescape is for pieces of url.URL.EscapedPath, which is always well formed.
func unescape(escaped string) string {
	text, _ := url.PathUnescape(escaped)
	return text
}
