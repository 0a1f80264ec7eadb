// Package signin is the page that asks a browser for a token.
package signin

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
)

// The dashboard's assets are only for those who have signed in, so the page carries its own style
// and icon. The dashboard takes them from here.
var (
	//go:embed signin.html
	signInHTML string
	//go:embed frame.css
	Style string
	//go:embed icon.svg
	Icon string

	signInPage = template.Must(template.New("").Parse(signInHTML))
)

// Page answers with the form that asks for a token, and what was wrong with the last one.
func Page(w http.ResponseWriter, req *http.Request, status int, problem string) {
	styleHash := sha256.Sum256([]byte(Style))
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(styleHash[:])+"'; "+
		"img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	// With no-referrer the form's Origin would be null, which over plain HTTP looks like another site's.
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	theme := req.URL.Query().Get("theme")
	if theme != "light" && theme != "dark" {
		theme = "system"
	}
	_ = signInPage.Execute(w, map[string]any{ // the client is gone
		"Problem": problem, "Theme": theme, "Style": template.CSS(Style),
		"Icon": template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(Icon))),
	})
}
