package objects

import (
	"net/http"
	"slices"
	"strings"
)

// objectSettings are the query parameters that address something about an object, not its bytes.
var objectSettings = []string{"acl", "annotation", "attributes", "encryption", "legal-hold", "restore", "retention", "select", "tagging", "torrent"}

// parseXML reads the API of S3, with what GCS has added to it.
func parseXML(r request, at site) Operation {
	op, key := Operation{Scheme: at.scheme, Bucket: at.bucket}, r.path
	if op.Bucket == "" {
		op.Bucket, key, _ = strings.Cut(r.path, "/")
	}
	if op.Bucket == "" {
		return op
	}
	if op.Bucket, op.key = unescape(op.Bucket), unescape(key); at.namespace != "" {
		op.Bucket += "@" + at.namespace
	}
	switch {
	case op.key == "":
		op.Call = xmlBucketCall(r)
	case !slices.ContainsFunc(objectSettings, r.query.Has):
		op.Call, op.Uploads = xmlObjectCall(r, op.key)
	}
	if op.Uploads && isAWSChunked(r.header) {
		op.framing = awsChunked
	}
	return op
}

func xmlBucketCall(r request) Call {
	switch {
	case r.method == http.MethodHead:
		return Stat
	case r.method == http.MethodPost && r.query.Has("delete"):
		return Delete
	case r.method == http.MethodGet && (r.query.Has("versions") || r.query.Has("uploads")):
		return List
	case addressesSetting(r):
		return ""
	case r.method == http.MethodGet:
		return List
	case r.method == http.MethodPut:
		return Mkdir
	case r.method == http.MethodDelete:
		return Delete
	}
	return ""
}

// addressesSetting spots ?policy, ?cors and the dozens like them by their lack of a value.
func addressesSetting(r request) bool {
	for name, values := range r.query {
		if values[0] == "" && !slices.Contains(listingParameters, name) {
			return true
		}
	}
	return false
}

var listingParameters = []string{"prefix", "delimiter", "marker", "start-after", "continuation-token"}

func xmlObjectCall(r request, key string) (call Call, uploads bool) {
	inParts := r.query.Has("uploadId") || r.query.Has("upload_id")
	switch r.method {
	case http.MethodHead:
		return Stat, false
	case http.MethodDelete:
		return Delete, false
	case http.MethodGet:
		if inParts {
			return List, false
		}
		return Open, false
	case http.MethodPost:
		switch {
		case r.query.Has("upload_id"):
			return Write, true
		case inParts:
			return Close, false
		case r.query.Has("uploads") || r.header.Get("X-Goog-Resumable") != "":
			return Create, false
		}
	case http.MethodPut:
		// A copy needs no case of its own: it has no body, so nothing is counted.
		switch {
		case inParts:
			return Write, true
		case r.query.Has("compose"):
			return Create, false
		case r.query.Has("renameObject"):
			return Rename, false
		case r.header.Get("X-Amz-Write-Offset-Bytes") != "":
			return Append, true
		}
		return creation(key), true
	}
	return "", false
}

// creation knows the marker objects that stand for directories.
func creation(key string) Call {
	if strings.HasSuffix(key, "/") {
		return Mkdir
	}
	return Create
}

// isAWSChunked asks both headers: some clients frame the body and leave Content-Encoding out.
func isAWSChunked(header http.Header) bool {
	return strings.HasPrefix(header.Get("X-Amz-Content-Sha256"), "STREAMING-") ||
		strings.Contains(strings.Join(header.Values("Content-Encoding"), ","), "aws-chunked")
}
