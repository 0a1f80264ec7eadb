// Package respond gives every route of the server the same manners.
package respond

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/hicam/hicam/wire"
)

// JSON answers with body.
func JSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client is gone
}

// Error answers with {"error": message}.
func Error(w http.ResponseWriter, status int, message string) {
	JSON(w, status, wire.ErrorReply{Error: message})
}

// NewRouter returns a router that answers HEAD, and whose errors are JSON.
func NewRouter() chi.Router {
	router := chi.NewRouter()
	router.Use(middleware.GetHead)
	router.NotFound(func(w http.ResponseWriter, req *http.Request) {
		Error(w, http.StatusNotFound, fmt.Sprintf("this server has no route %.80q", req.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, req *http.Request) {
		allowed := http.MethodGet
		if router.Match(chi.NewRouteContext(), http.MethodPost, req.URL.Path) {
			allowed = http.MethodPost
		}
		w.Header().Set("Allow", allowed)
		Error(w, http.StatusMethodNotAllowed, fmt.Sprintf("this route takes %s, not %s", allowed, req.Method))
	})
	return router
}

// SameOrigin guards a route that changes data. Any web page may post plain text
// to a server on loopback, and such routes do not insist on a content type.
func SameOrigin(next http.Handler) http.Handler {
	guard := http.NewCrossOriginProtection()
	guard.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		Error(w, http.StatusForbidden, "a page of another origin may not send data")
	}))
	return guard.Handler(next)
}
