package access

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/respond"
)

// Require returns middleware that lets through only those who have one of these roles.
func (g *Guard) Require(need Role) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		if g.open&need != 0 {
			return g.certified(next)
		}
		return g.certified(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if g.admits(w, req, need) {
				next.ServeHTTP(w, req)
			}
		}))
	}
}

func (g *Guard) certified(next http.Handler) http.Handler {
	if g.opts.TLSClientCA == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if g.trust.Load().vouchesFor(req.TLS) {
			next.ServeHTTP(w, req)
			return
		}
		g.denials.note(noCertificate, "from", req.RemoteAddr)
		w.Header().Set("Connection", "close") // only a new handshake can bring another certificate
		respond.Error(w, http.StatusForbidden, "this server needs a current client certificate from an authority in its --tls-client-ca")
	})
}

// admits has answered the request if it returns false.
func (g *Guard) admits(w http.ResponseWriter, req *http.Request, need Role) bool {
	var has Role
	text := bearer(req)
	if text != "" {
		if has = g.rolesOf(text); has&need != 0 {
			return true
		}
	} else if need&Read != 0 && g.hasSession(req, time.Now()) {
		w.Header().Set(sessionHeader, "1")
		w.Header().Set("Cache-Control", "private") // shared caches heed Authorization, but not a cookie
		return true
	}
	if req.URL.Path == "/" && strings.Contains(req.Header.Get("Accept"), "text/html") {
		redirect(w, req, "sign-in")
		return false
	}
	status, message := g.refuse(w, req, need, text != "", has)
	respond.Error(w, status, message)
	return false
}

// refuse counts a refusal, sets its headers, and returns the rest of it.
func (g *Guard) refuse(w http.ResponseWriter, req *http.Request, need Role, presented bool, has Role) (status int, message string) {
	status, why, challenge := http.StatusUnauthorized, noToken, `Bearer realm="hicam"`
	switch {
	case !presented:
		message = fmt.Sprintf("this needs a %s token, in the header Authorization: Bearer", need)
	case has == 0:
		why, challenge = unknownToken, challenge+`, error="invalid_token"`
		message = fmt.Sprintf("the server does not know this token; this needs a %s token", need)
	default:
		status, why, challenge = http.StatusForbidden, wrongRole, challenge+`, error="insufficient_scope"`
		message = fmt.Sprintf("this needs a %s token, and not a %s token", need, has)
	}
	if g.closed&need == need {
		message += "; the server has no " + need.flag()
	}
	// The pattern is ours. A path or a query could hold a token.
	g.denials.note(why, "route", req.Pattern, "from", req.RemoteAddr)
	w.Header().Set("WWW-Authenticate", challenge)
	return status, message
}

func bearer(req *http.Request) string {
	scheme, text, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(text)
}
