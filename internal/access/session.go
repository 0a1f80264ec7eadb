package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/internal/respond"
)

// A session is the cookie "1.<end, in Unix seconds>.<HMAC of that, keyed by a read token>".
// Servers keep nothing: whichever has the token honours it, and none does once the token is gone.
const (
	sessionCookie   = "hicam_session"
	sessionVersion  = "1."
	sessionLifetime = 7 * 24 * time.Hour

	// sessionHeader tells the dashboard, which cannot see the cookie, to offer a way out.
	sessionHeader = "Hicam-Session"
)

func session(token string, end int64) string {
	claim := sessionVersion + strconv.FormatInt(end, 10) + "."
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(sessionCookie + "=" + claim))
	return claim + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (g *Guard) hasSession(req *http.Request, now time.Time) bool {
	// Servers under several prefixes of one host each set their own.
	cookies := req.CookiesNamed(sessionCookie)
	for _, cookie := range cookies[:min(len(cookies), 4)] {
		digits, _, _ := strings.Cut(strings.TrimPrefix(cookie.Value, sessionVersion), ".")
		end, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || end <= now.Unix() {
			continue
		}
		for _, t := range *g.tokens[Read].Load() {
			if hmac.Equal([]byte(cookie.Value), []byte(session(t.text, end))) {
				return true
			}
		}
	}
	return false
}

// A Page answers with a form that posts the field "token" to its own address.
// The problem, if any, is what was wrong with the last try.
type Page func(w http.ResponseWriter, req *http.Request, status int, problem string)

// MountSignIn adds the routes by which a browser trades a read token for a session, and ends it.
func (g *Guard) MountSignIn(router chi.Router, page Page) {
	router = router.With(g.certified, respond.SameOrigin)
	router.Get("/sign-in", func(w http.ResponseWriter, req *http.Request) {
		if g.open&Read != 0 {
			redirect(w, req, "./")
			return
		}
		page(w, req, http.StatusOK, "")
	})
	router.Post("/sign-in", func(w http.ResponseWriter, req *http.Request) {
		req.Body = http.MaxBytesReader(w, req.Body, 4*maxTokenLength)
		text := strings.TrimSpace(req.PostFormValue("token"))
		has := g.rolesOf(text)
		if has&Read == 0 {
			status, _ := g.refuse(w, req, Read, text != "", has)
			page(w, req, status, g.signInProblem(has))
			return
		}
		setSession(w, req, session(text, time.Now().Add(sessionLifetime).Unix()), sessionLifetime)
		redirect(w, req, "./")
	})
	router.Post("/sign-out", func(w http.ResponseWriter, req *http.Request) {
		setSession(w, req, "", -time.Second)
		w.WriteHeader(http.StatusNoContent)
	})
}

func (g *Guard) signInProblem(has Role) string {
	switch {
	case g.opts.ReadTokens == "":
		return "Nobody can sign in: this server was started without --read-tokens."
	case has != 0:
		return "That is a " + has.String() + " token. The dashboard needs a read token."
	}
	return "This server does not know that token."
}

// setSession names no path, so that the browser keeps the cookie to a proxy's prefix.
func setSession(w http.ResponseWriter, req *http.Request, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, MaxAge: int(lifetime.Seconds()), HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // a link in an alert must open signed in
		// The origin tells of TLS that a proxy has ended.
		Secure: req.TLS != nil || strings.HasPrefix(req.Header.Get("Origin"), "https://"),
	})
}

// redirect carries over the query, which is all of the dashboard's state. A request
// has no say in the place, so it cannot lead elsewhere. The place stays relative,
// for a proxy's prefix; http.Redirect would resolve it.
func redirect(w http.ResponseWriter, req *http.Request, place string) {
	if query := req.URL.Query().Encode(); query != "" {
		place += "?" + query
	}
	w.Header().Set("Location", place)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusSeeOther)
}
