package objects

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
)

// jsonRoute has the front of every path of the JSON API.
var jsonRoute = regexp.MustCompile(`^(upload/|resumable/upload/|download/|batch/)?storage/v1(?:/|$)`)

// parseJSON reads the JSON API of GCS, in which an object's name is one escaped segment.
func (s *Stores) parseJSON(r request) Operation {
	route := jsonRoute.FindStringSubmatch(r.path)
	if route == nil {
		return Operation{}
	}
	op := Operation{Scheme: GCS}
	path, ok := strings.CutPrefix(r.path[len(route[0]):], "b/")
	if !ok {
		return op
	}
	bucket, path, _ := strings.Cut(path, "/")
	collection, path, _ := strings.Cut(path, "/")
	name, verb, _ := strings.Cut(path, "/")
	verb, _, _ = strings.Cut(verb, "/")
	if op.Bucket = unescape(bucket); op.Bucket == "" {
		return op
	}
	switch {
	case collection == "o" && strings.HasSuffix(route[1], "upload/"):
		s.parseUpload(r, &op)
	case collection == "o" && name != "" && r.method == http.MethodGet && r.query.Get("alt") == "media":
		op.key, op.Call = unescape(path), Open
	case collection == "":
		op.Call = resourceCalls[r.method]
	case collection != "o" && collection != "folders":
	case name == "" && r.method == http.MethodGet:
		op.Call = List
	case name == "" && r.method == http.MethodPost && collection == "folders":
		op.Call = Mkdir
	case verb == "":
		op.key, op.Call = unescape(name), resourceCalls[r.method]
	default:
		op.key, op.Call = unescape(name), verbCalls[verb]
	}
	return op
}

var (
	resourceCalls = map[string]Call{http.MethodGet: Stat, http.MethodHead: Stat, http.MethodDelete: Delete}
	verbCalls     = map[string]Call{"compose": Create, "copyTo": Create, "rewriteTo": Create, "moveTo": Rename, "renameTo": Rename}
)

func (s *Stores) parseUpload(r request, op *Operation) {
	op.key = r.query.Get("name")
	kind := r.query.Get("uploadType")
	if kind == "" {
		kind = r.header.Get("X-Goog-Upload-Protocol")
	}
	switch id := r.query.Get("upload_id"); {
	case r.method == http.MethodDelete:
		op.Call = Delete
	case id != "":
		op.Call, op.Uploads, op.key = Write, true, cmp.Or(s.sessions.key(id), op.key)
	case kind == "resumable":
		op.Call, op.framing, op.named = Create, sessionStart, new(atomic.Pointer[string])
	case kind == "multipart":
		op.Call, op.Uploads = creation(op.key), true
		op.framing, op.named = multipartRelated, new(atomic.Pointer[string])
	default:
		op.Call, op.Uploads = creation(op.key), true
	}
}
