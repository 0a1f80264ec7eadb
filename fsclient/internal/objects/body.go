package objects

import (
	"bytes"
	"mime"
	"net/http"
	"strconv"
)

// framing says what a request's body has besides the object's bytes.
type framing int

const (
	bare framing = iota
	awsChunked
	multipartRelated
	sessionStart // only metadata, which names the object of the chunks to come
)

// A Body follows one pass over the body of a request or a response. It takes the next bytes, and
// returns how many more bytes of the object have passed. That can be more than len(p), when earlier
// bytes turn out not to be framing.
type Body func(p []byte) int

func whole(p []byte) int { return len(p) }

// Sent returns a Body for the request, or nil if there is nothing to learn from it. Each attempt
// to send the request needs a new one.
func (op Operation) Sent(header http.Header) Body {
	switch op.framing {
	case awsChunked:
		return new(chunks).payload
	case sessionStart:
		return (&metadata{op: op}).payload
	case multipartRelated:
		if _, params, _ := mime.ParseMediaType(header.Get("Content-Type")); params["boundary"] != "" {
			return (&parts{op: op, boundary: params["boundary"]}).payload
		}
	}
	if op.Uploads {
		return whole
	}
	return nil
}

// Received returns a Body for the response, or nil if the response has no bytes of an object.
func (op Operation) Received(resp *http.Response) Body {
	if op.Call != Open || resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		return nil
	}
	if !resp.Uncompressed || resp.Header.Get("X-Goog-Stored-Content-Encoding") != "gzip" {
		return whole
	}
	// net/http unpacks gzip before we see it, but GCS tells how much there was to move.
	left, err := strconv.ParseUint(resp.Header.Get("X-Goog-Stored-Content-Length"), 10, 63)
	if err != nil {
		return whole
	}
	return func(p []byte) int {
		n := min(uint64(len(p)), left)
		left -= n
		return int(n)
	}
}

// LateFailure returns a function that takes the next bytes of a successful response, and reports
// whether they have shown it to be an error after all. It is nil for calls that cannot fail so.
//
// S3 answers a copy or a completion with 200 at once, and sends spaces until it knows the outcome.
func (op Operation) LateFailure() func(p []byte) bool {
	if op.Scheme == "" || op.Call != Create && op.Call != Write && op.Call != Close {
		return nil
	}
	head := make([]byte, 0, 128) // without spaces; enough for XML's declaration and the root's name
	return func(p []byte) bool {
		for i := 0; i < len(p) && len(head) < cap(head); i++ {
			if p[i] > ' ' {
				head = append(head, p[i])
			}
		}
		return bytes.HasPrefix(head, []byte("<Error")) || bytes.Contains(head, []byte("?><Error"))
	}
}
