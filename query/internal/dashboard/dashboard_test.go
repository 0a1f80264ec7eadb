package dashboard

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// What the pages do is tested in a browser, in e2e/.

func get(path, etag string) *httptest.ResponseRecorder {
	req, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	req.Header.Set("If-None-Match", etag)
	Handler().ServeHTTP(reply, req)
	return reply
}

func TestEveryAssetIsServedWithItsTypeAndThePolicy(t *testing.T) {
	paths := []string{"/", "/assets/frame.css", "/assets/icon.svg"}
	if err := fs.WalkDir(assets, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, "/"+name)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		reply := get(path, "")
		if h := reply.Header(); reply.Code != http.StatusOK || h.Get("Content-Type") == "" || !strings.Contains(h.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: %d %v", path, reply.Code, h)
		}
		if again := get(path, reply.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s, unchanged: %d", path, again.Code)
		}
	}
	for _, path := range []string{"/assets/", "/assets/pages", "/assets/none.js", "/assets/../dashboard.go"} {
		if reply := get(path, ""); reply.Code != http.StatusNotFound {
			t.Errorf("%s: %d", path, reply.Code)
		}
	}
}
