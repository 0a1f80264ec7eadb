package objects

import (
	"net/http"
	"regexp"
	"strings"
)

var (
	// preauthenticated matches a path that starts with a token, which is a credential.
	preauthenticated = regexp.MustCompile(`^/*p/[^/]+/n/[^/]+/b/`)
	ociRoute         = regexp.MustCompile(`^/*(p/[^/]+/)?n/([^/]+)/b/([^/]+)(?:/([^/]*)(?:/(.*))?)?$`)
)

// parseOCI reads the native API of OCI Object Storage.
func parseOCI(r request) Operation {
	op := Operation{Scheme: OCI}
	m := ociRoute.FindStringSubmatch(r.path)
	if m == nil {
		return op
	}
	hasToken, collection, name := m[1] != "", m[4], m[5]
	op.Bucket = unescape(m[3]) + "@" + unescape(m[2])
	switch {
	case collection == "":
		op.Call = resourceCalls[r.method]
	case collection == "actions":
		op.Call = ociActions[name]
	case name == "" && r.method == http.MethodGet && (collection == "o" || collection == "u" || collection == "objectversions"):
		op.Call = List
	case name == "" && r.method == http.MethodPost && collection == "u":
		op.Call = Create
	case name == "":
	case collection == "u":
		if hasToken { // .../u/<key>/id/<upload>/<part>
			name = name[:max(0, strings.LastIndex(name, "/id/"))]
		}
		op.key, op.Call, op.Uploads = unescape(name), ociPartCalls[r.method], r.method == http.MethodPut
	case collection == "o":
		op.key, op.Call = unescape(name), resourceCalls[r.method]
		switch r.method {
		case http.MethodGet:
			op.Call = Open
		case http.MethodPut:
			op.Call, op.Uploads = creation(op.key), true
		}
	}
	return op
}

var (
	ociActions   = map[string]Call{"copyObject": Create, "renameObject": Rename, "batchDeleteObjects": Delete}
	ociPartCalls = map[string]Call{http.MethodPut: Write, http.MethodPost: Close, http.MethodGet: List, http.MethodDelete: Delete}
)
