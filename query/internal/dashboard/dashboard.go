// Package dashboard serves the built-in web pages. They are static: every figure
// on them is fetched from the native API by the modules in assets/.
package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/internal/signin"
)

//go:embed assets
var assets embed.FS

// policy lets the pages load from and speak to their own server only. Trusted types
// with no policy make every way of parsing a string as HTML throw, so a tag cannot
// become markup even by mistake.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The host's own table of types is not asked: browsers refuse a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Handler serves / and /assets/.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func read(name string) ([]byte, error) {
	switch name {
	case "assets/frame.css":
		return []byte(signin.Style), nil
	case "assets/icon.svg":
		return []byte(signin.Icon), nil
	}
	return assets.ReadFile(name)
}

func serve(w http.ResponseWriter, req *http.Request) {
	name := strings.TrimPrefix(req.URL.Path, "/")
	if name == "" {
		name = "assets/index.html"
	}
	content, err := read(name)
	if err != nil {
		respond.Error(w, http.StatusNotFound, fmt.Sprintf("the dashboard has no file %.80q", req.URL.Path))
		return
	}
	h := w.Header()
	h.Set("Content-Type", contentTypes[path.Ext(name)])
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	// Checked at each load, so that modules of two releases never meet.
	h.Set("Cache-Control", "no-cache")
	h.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(content))
}
