package access

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/wire"
)

// Require returns middleware that lets through only those who have one of these roles.
func (g *Guard) Require(need Role) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		if g.open&need != 0 {
			return g.certified(g.ownHost(next))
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
		turnAway(w, req, http.StatusForbidden, "this server needs a current client certificate from an authority in its --tls-client-ca")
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
	turnAway(w, req, status, message)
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

// turnAway first discards as much as a batch can be. Closing on a sender that is still
// writing resets the connection, and it would never learn what was wrong.
func turnAway(w http.ResponseWriter, req *http.Request, status int, message string) {
	if req.ContentLength <= wire.MaxBodyBytes && req.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, req.Body, wire.MaxBodyBytes) // the read timeout bounds this
	}
	respond.Error(w, status, message)
}

func bearer(req *http.Request) string {
	scheme, text, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(text)
}
